# uses: rehearsal/find

# Runs the SSH layer's relay in the network of the copy. That is opened first and then compared, so it can be no other.
join_sandbox
network=$(cat "$inside/copy/network")
for member in $(cgroup_files cgroup.procs); do
	[ "$(readlink "/proc/$member/ns/net")" = "$network" ] || continue
	exec 7<"/proc/$member/ns/net"
	[ "$(readlink /proc/self/fd/7)" != "$network" ] || exec nsenter --net=/proc/self/fd/7 sh -c "${relay:?}"
done
fail "the copy does not run"
