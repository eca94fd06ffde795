# uses: lib/common lib/settings lib/isolation lib/trial
# inputs: dropped_flags added_flags

# Lets a kubelet load its flags and its configuration, and go no further. A kubelet with --lock-file waits for that lock
# once it has validated both, and before it touches a cgroup, a pod or the runtime. The lock is never released.

# Prints the arguments that the kubelet will have at its next start, one a line. They are those that it has now, but a repair
# may have changed or removed some in its files since.
next_kubelet_args() {
	unit=$(systemctl cat kubelet)
	settings=$({ echo "$unit"; echo "$unit" | sed -n 's/^EnvironmentFile=-\{0,1\}//p' | xargs -r cat 2>/dev/null || true; } | grep -v '^[[:space:]]*#')
	kept=true
	kubelet_args | while IFS= read -r arg; do
		case $arg in
		--config | --config=*) kept=true ;;
		--pod-infra-container-image=*) # kubeadm 1.35 removes it from its own file
			! grep -qF -e "$arg" /var/lib/kubelet/kubeadm-flags.env 2>/dev/null || continue
			arg=$(as_in_settings "$arg") || continue
			;;
		-*) arg=$(as_in_settings "$arg") && kept=true || kept=false ;;
		esac
		[ $kept = false ] || printf '%s\n' "$arg"
	done
}

# Filters those arguments for a kubelet that will have left dockershim by then.
without_dockershim() {
	awk -v dropped=" $dropped_flags " -v added="$added_flags" '
		/^-/ { name = $0; sub(/^-+/, "", name); sub(/=.*/, "", name); gone = index(dropped, " " name " ") }
		!gone
		END { count = split(added, flags, " "); for (i = 1; NR && i <= count; i++) print flags[i] }'
}

# Prints a flag as the unit's files have it, and fails if they no longer do.
as_in_settings() {
	written=$(echo "$settings" | grep -oE -e "(^|[[:space:]\"'=])${1%%=*}([=[:space:]\"']|\$)[^[:space:]\"']*" | tail -n 1 | sed 's/^[^-]//')
	case $written in
	"") return 1 ;;
	*=*[\$%]* | *=) echo "$1" ;; # systemd fills in its value, or that is quoted
	"${1%%=*}"=*) case $settings in *"$1"*) echo "$1" ;; *) echo "$written" ;; esac ;;
	*) echo "$1" ;;
	esac
}

waits_for_lock() { find "/proc/$(cat "$scratch/kubelet/pid")/fd" -lname '*/scratch/lock' | grep -q .; }

# load_kubelet PROGRAM ARGUMENTS, with one argument a line.
load_kubelet() {
	program=$1 lines=$2
	set --
	while IFS= read -r arg; do set -- "$@" "$arg"; done <<ARGS
$lines
ARGS
	# Should a kubelet ever ignore the lock, it finds no runtime and can write to none of its files.
	for socket in "${endpoint#unix://}" /var/run/docker.sock /run/containerd/containerd.sock; do [ ! -S "$socket" ] || mount --bind /dev/null "$socket"; done
	for place in /proc /var/lib/kubelet /etc/kubernetes; do read_only $place $place; done
	show_repaired
	next_config=$trial/files/var/lib/kubelet/config.yaml
	[ ! -f "$next_config" ] || [ ! -f /var/lib/kubelet/config.yaml ] || read_only "$next_config" /var/lib/kubelet/config.yaml

	exec 8>"$scratch/held"
	flock 8
	ln "$scratch/held" "$scratch/lock" # under another name, the kubelet's own descriptor can be told from this one
	in_background kubelet "$program" "$@" "--lock-file=$scratch/lock"
	await_start kubelet waits_for_lock
}
