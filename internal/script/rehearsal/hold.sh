# uses: rehearsal/find lib/components lock/record
# inputs: token memory bandwidth keep_script clean_script settings root images_dir

# Starts the sandbox, and holds it for as long as kubehop sends empty lines. Each gets the sandbox's state for an answer.

is_over() { case $(systemctl is-active $sandbox_unit) in inactive | failed | unknown) ;; *) return 1 ;; esac; }

close_sandbox() {
	[ "$(cat $sandbox/owner 2>/dev/null)" != "$token" ] || systemctl stop $sandbox_unit || true
	[ "$(cat $sandbox/owner 2>/dev/null)" != "$token" ] || sh $sandbox/clean # the unit never started
} >/dev/null 2>&1

# launch PLACE... caps the traffic of the disks on which those lie.
launch() {
	places=$*
	set -- -p KillSignal=SIGKILL -p CollectMode=inactive-or-failed -p "ExecStopPost=/bin/sh $sandbox/clean" -p TasksMax=2000
	# Otherwise the whole unit ends with a program that has reached the cap, and nothing could say so.
	[ "$(systemd_version)" -lt 243 ] || set -- "$@" -p OOMPolicy=continue
	if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
		set -- "$@" -p "MemoryMax=$memory" -p MemorySwapMax=0 -p CPUWeight=20
		limits="IOReadBandwidthMax IOWriteBandwidthMax"
	else
		set -- "$@" -p "MemoryLimit=$memory" -p CPUShares=200
		limits="BlockIOReadBandwidth BlockIOWriteBandwidth"
	fi
	for place in $places; do
		until [ -e "$place" ]; do place=$(dirname "$place"); done
		for limit in $limits; do set -- "$@" -p "$limit=$place $bandwidth"; done
	done
	systemd-run --unit $sandbox_unit --description "kubehop rehearse" "$@" "$(command -v unshare)" --mount --propagation slave /bin/sh $sandbox/keep
}

open_sandbox() {
	flock 9
	within 5 is_over || fail "another rehearsal is running here"
	umask 077
	mkdir -p $work
	echo "$token" >$sandbox/owner
	printf %s "$settings" >$sandbox/input
	printf %s "$keep_script" >$sandbox/keep
	printf %s "$clean_script" >$sandbox/clean
	sh $sandbox/clean images
	# An old systemd takes only devices for the cap on disk traffic, and says so before it starts anything.
	launch "$root" "$images_dir" >/dev/null 2>&1 9<&- || said=$(launch 2>&1 9<&-) || fail "systemd does not start the sandbox: $said"
}

state() {
	[ "$(cat "$inside/token")" = "$token" ] || return 0
	true >"$inside/heard"
	cgroup_files memory.stat memory.events memory.oom_control | awk '
		$1 ~ /^(anon|rss|shmem)$/ {used += $2}
		$1 == "oom_kill" {kills += $2}
		END {printf "%.0f %d ", used, kills}'
	printf '%s ' "$(spare_memory)"
	if lock_is_live; then printf 'locked '; else printf 'free '; fi
	head -n 1 "$inside/copy/ended" | tr -d '\n'
} 2>/dev/null

trap close_sandbox EXIT
trap exit HUP PIPE TERM
open_sandbox 9</run
within 20 find_sandbox || fail "the sandbox did not start; see journalctl -u $sandbox_unit"
# The kernel rounds the cap down to a page.
cgroup_files memory.max memory.limit_in_bytes | awk -v cap="$memory" '$1 ~ /^[0-9]+$/ && $1 <= cap + 0 {found = 1} END {exit !found}' ||
	fail "systemd has not put the cap on memory in force; the kernel's memory controller may be turned off"
for cgroup in $cgroups; do [ ! -e "$cgroup/memory.swappiness" ] || echo 0 >"$cgroup/memory.swappiness"; done
printf %s "${signal:?}" # which the SSH layer sets
if cgroup_files io.max blkio.throttle.read_bps_device | grep -q .; then echo throttled; else echo unthrottled; fi
while read -r line && [ -z "$line" ]; do printf '%s\n' "$(state || true)"; done
