# uses: rehearsal/place lib/runtime

# systemd runs this when the unit has ended, however it did. The runtime may still have an image open for it. After a power cut
# containerd drops that within a day, and so does the next rehearsal, which passes the word images.
case $runtime in
containerd)
	for lease in $(containerd leases ls -q 2>/dev/null | grep "^$work/" || true); do
		containerd leases rm "$lease" || true
		containerd snapshots ${snapshotter:+--snapshotter "$snapshotter"} rm "$lease" || true
	done
	;;
*)
	[ $runtime = docker ] && tool=docker || tool=podman
	for container in $($tool ps -aq --filter label=kubehop.io/trial=rehearsal || true); do $tool rm "$container" || true; done
	;;
esac >/dev/null 2>&1
[ "${1:-}" = images ] || rm -rf --one-file-system $sandbox
