# uses: rehearsal/find
# inputs: call script settings offline

# Runs a script in the sandbox as a job would be run, with its settings beside it. Its mounts are its own, and so is its network
# unless it downloads. The script is only there for a process that has the sandbox's mounts.
join_sandbox
mkdir -p "$inside/calls/$call"
printf %s "$script" >"$inside/calls/$call/script"
printf %s "$settings" >"$inside/calls/$call/input"
[ "$offline" = true ] && set -- --net || set --
trap '' HUP # the copy outlives this connection
exec nice -n 10 nsenter "--mount=/proc/$keeper/ns/mnt" unshare --mount --propagation slave "$@" sh "$work/calls/$call/script"
