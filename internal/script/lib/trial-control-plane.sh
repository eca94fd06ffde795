# uses: lib/common lib/settings lib/components lib/runtime lib/own-api lib/isolation lib/trial

# Starts a control plane from its images' files, in isolation and on empty data. It sees the node's files that its static
# pods would see, but cannot write to them. A container would outlive a job that is killed; these processes cannot.

trial_roots=$trial/images

can_open_images() {
	case $runtime in
	containerd) has ctr ;;
	crio) has podman ;;
	docker) has docker ;;
	esac
}

# open_image IMAGE DIRECTORY makes the image's files appear there.
open_image() {
	mkdir -p "$2"
	case $runtime in
	containerd) containerd images mount --rw ${snapshotter:+--snapshotter "$snapshotter"} "$(containerd_name "$1")" "$2" ;;
	crio) export_image podman "$1" "$2" ;;
	docker) export_image docker "$1" "$2" ;;
	esac >/dev/null
}

export_image() {
	container=$("$1" create --network none --label "kubehop.io/trial=${trial_dir:+rehearsal}" "$2" none)
	"$1" export "$container" | tar -xf - -C "$3"
	"$1" rm "$container"
}

# The mounts have ended with the namespace. containerd still keeps a snapshot for each, which it would use again.
close_images() {
	for root in "$trial_roots"/*; do
		[ "$runtime" != containerd ] || [ ! -d "$root" ] ||
			containerd images unmount --rm ${snapshotter:+--snapshotter "$snapshotter"} "$root" >/dev/null 2>&1 || true
	done
	rm -rf "$trial_roots"
}

# share SOURCE TARGET. As for the kubelet, a source that is missing counts as an empty directory.
share() {
	if [ -e "$1" ] && [ ! -d "$1" ]; then
		mkdir -p "${2%/*}"
		[ -e "$2" ] || : >"$2"
	else
		mkdir -p "$2"
	fi
	[ ! -e "$1" ] || read_only "$1" "$2"
}

# cover_sockets SOURCE TARGET. A socket works on a read-only mount too, and would lead out, as to konnectivity's tunnels.
cover_sockets() {
	[ -e "$1" ] || return 0
	find -H "$1" -xdev -type s | while IFS= read -r socket; do mount --bind /dev/null "$2${socket#"$1"}"; done
}

# enter_image ROOT [env NAME=VALUE]... -- COMMAND...
enter_image() {
	new_root=$1 chroot=$(command -v chroot)
	shift
	while [ "$1" = env ]; do
		export "${2?}"
		shift 2
	done
	shift
	exec "$chroot" "$new_root" "$@"
}

# start_program NAME WORDS, where the words are quoted and the image may be empty:
# IMAGE [mount SOURCE TARGET]... [write DIRECTORY TARGET]... [env NAME=VALUE]... -- COMMAND...
start_program() {
	program=$1 root=$trial_roots/$1
	eval "set -- $2"
	[ -z "$1" ] || open_image "$1" "$root"
	shift
	for place in /proc /dev /etc/hosts; do share "$place" "$root$place"; done
	while [ "$1" = mount ]; do
		share "$2" "$root$3"
		cover_sockets "$2" "$root$3"
		shift 3
	done
	while [ "$1" = write ]; do
		mkdir -p "$root$3"
		mount --bind "$2" "$root$3"
		shift 3
	done
	mkdir -p "$scratch/$program/files" "$root/scratch"
	mount --bind "$scratch/$program/files" "$root/scratch"
	in_background "$program" enter_image "$root" "$@"
}

has_logged() { grep -rqs -e "$2" "$scratch/$1"; }

# start_control_plane ETCD API_SERVER CONTROLLER_MANAGER SCHEDULER, each as start_program takes it. An external etcd is empty.
start_control_plane() {
	loop_back_all_addresses
	if [ -n "$1" ]; then
		start_program etcd "$1"
		await_start etcd test -d "$scratch/etcd/files/data-dir/member/snap"
	fi
	start_program kube-apiserver "$2"
	if [ -n "$1" ]; then
		await_start kube-apiserver has_logged kube-apiserver 'Serving securely on'
	else # it turns to etcd only once it has loaded all its settings
		await_start kube-apiserver has_logged kube-apiserver 'addrConn.createTransport failed'
	fi
	# Without a network it may never be ready, as with a key service elsewhere. The controllers then stay behind their lease.
	lease=""
	if [ -n "$1" ] && within 20 ended_or kube-apiserver own_api get --raw /readyz; then lease=--leader-elect=false; fi
	[ -z "$1" ] || still_runs kube-apiserver
	start_program kube-controller-manager "$3 $lease"
	start_program kube-scheduler "$4"
	for program in kube-controller-manager kube-scheduler; do await_start $program has_logged $program 'Serving securely on'; done
	[ -n "$1" ] || return 0
	# The garbage collector begins once every controller has been set up.
	[ -z "$lease" ] || within 10 ended_or kube-controller-manager has_logged kube-controller-manager 'Proceeding to collect garbage' || true
	for program in etcd kube-apiserver kube-controller-manager kube-scheduler; do still_runs $program; done
}

# parse_flags ETCD API_SERVER CONTROLLER_MANAGER SCHEDULER. Each reads its flags before it acts on --version.
parse_flags() {
	for program in etcd kube-apiserver kube-controller-manager kube-scheduler; do
		if [ -n "$1" ]; then
			start_program $program "$1 --version"
			within 60 ended $program
			[ "$(cat "$scratch/$program/exit")" = 0 ] || still_runs $program
		fi
		shift
	done
}
