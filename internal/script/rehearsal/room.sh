# uses: rehearsal/place lock/record
# inputs: root images_dir image_tool

# Only reads. Each line is a word, and its values.
disk() {
	place=$2
	until [ -e "$place" ]; do place=$(dirname "$place"); done
	df -Pk "$place" | awk -v name="$1" 'END {print name, $4, $2, $6}'
}

echo "memory $(spare_memory) $(awk '$1 == "MemTotal:" {print $2}' /proc/meminfo)"
disk staging "$root"
disk images "$images_dir"
for program in systemd-run unshare nsenter mount ip flock tar; do has $program || echo "lacks $program"; done
! has systemd-run || [ "$(systemd_version)" -ge 236 ] || echo "lacks systemd 236 or later"
for program in chroot "$image_tool"; do has "$program" || echo "lacks-for-copy $program"; done
has bash || has python3 || has socat || echo "lacks-for-copy bash"
! lock_is_live || echo locked
