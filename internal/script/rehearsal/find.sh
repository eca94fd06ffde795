# uses: rehearsal/place
# inputs: token

# Fails unless the unit runs, and is this rehearsal's. It leaves the unit's process, its files as seen from outside, and
# its directory in each hierarchy of cgroups.
find_sandbox() {
	keeper=$(main_pid $sandbox_unit)
	inside=/proc/$keeper/root$work
	[ "$(cat "$inside/token" 2>/dev/null)" = "$token" ] || return 1
	cgroups=$(while IFS=: read -r _ controllers group; do
		hierarchy=/sys/fs/cgroup/${controllers#name=}
		[ -n "$controllers" ] || [ ! -d /sys/fs/cgroup/unified ] || hierarchy=/sys/fs/cgroup/unified
		case $group in */$sandbox_unit.service) [ ! -d "$hierarchy$group" ] || echo "$hierarchy$group" ;; esac
	done <"/proc/$keeper/cgroup")
	[ -n "$cgroups" ]
}

# cgroup_files NAME... prints the contents of those that the unit has.
cgroup_files() {
	for cgroup in $cgroups; do
		for file; do cat "$cgroup/$file" 2>/dev/null || true; done
	done
}

# Puts this shell under the unit's caps, and among the processes that end with it.
join_sandbox() {
	find_sandbox || fail "the sandbox has ended"
	for cgroup in $cgroups; do echo 0 >"$cgroup/cgroup.procs" || fail "cannot join $cgroup"; done
	echo 1000 >/proc/self/oom_score_adj # if the host's memory runs out, these go first
}
