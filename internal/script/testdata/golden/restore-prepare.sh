set -eu
dir=/var/lib/kubehop/v1.33.4
etcd_version=v3.5.21
etcd_program=/usr/bin/etcd
work=/var/lib/kubehop/restore
label=rollback-1
to_docker=false
runtime_copies=/root/restore/runtime
images='etcd:3 coredns:1'
member=cp1
peer_url=https://cp1:2380
peers=cp1=https://cp1:2380
data=/var/lib/etcd
etcd_image=etcd:3

# file: lib/common
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin LC_ALL=C HOME=/root
umask 022

fail() { echo "error: $*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }

# Only these file systems: a plain sync would wait for every volume of every pod. Before coreutils 8.24 there is no other.
flush_under() { sync -f "$@" 2>/dev/null || sync; }
flush() { flush_under /etc /usr/bin /var/lib; }

# Exports the proxy variables among the lines of standard input.
take_proxies() {
	while read -r line || [ -n "$line" ]; do
		line=${line#export }
		name=${line%%=*} value=${line#*=}
		case $name in
		"$line" | [0-9]* | *[!A-Za-z0-9_]*) ;; # a comment, or else no assignment
		*_proxy | *_PROXY) value=${value#[\"\']}; export "$name=${value%[\"\']}" ;;
		esac
	done
}

# Runs a download with the node's own proxy settings, which go no further.
download() (
	[ ! -r /etc/environment ] || take_proxies </etc/environment
	"$@"
)

get_url() { download curl -fsSL --netrc-optional --connect-timeout 15 --speed-limit 1 --speed-time 60 "$@"; }

main_pid() { systemctl show -p MainPID "$1" | cut -d= -f2; }

# Prints a running unit's arguments, one a line.
args_of() { tr '\0' '\n' 2>/dev/null <"/proc/$(main_pid "$1")/cmdline" | tail -n +2; }
kubelet_args() { args_of kubelet; }

take_proxies_of() {
	take_proxies <<ENVIRONMENT
$(tr '\0' '\n' 2>/dev/null <"/proc/$(main_pid "$1")/environ")
ENVIRONMENT
}

# Prints the kubelet that runs, or else the one that its unit would start, unless that is a wrapper.
real_kubelet() {
	{
		readlink "/proc/$(main_pid kubelet)/exe" | sed 's/ (deleted)$//'
		systemctl show -p ExecStart kubelet | sed -n 's/.*path=\([^ ;]*\).*/\1/p'
	} 2>/dev/null | awk '/\/kubelet$/ && !seen++'
}

# kubeadm looks in PATH for the kubelet, whose version it asks from 1.35, and for crictl, which often lies beside that.
# The directory comes first only if it must, to win over a stale kubelet.
add_kubelet_to_path() {
	set -- "$(real_kubelet)"
	[ -n "$1" ] || return 0
	if [ "$(readlink -f "$(command -v kubelet || echo "$1")")" = "$(readlink -f "$1")" ]; then PATH=$PATH:${1%/*}; else PATH=${1%/*}:$PATH; fi
}

# same_label OLD NEW gives a file the SELinux label of the one that it is about to replace, rather than its directory's.
same_label() { [ ! -e /sys/fs/selinux/enforce ] || [ ! -e "$1" ] || chcon --reference="$1" "$2" || echo "note: $1 loses its SELinux label"; }

# rename_over NEW FILE puts NEW, which lies beside FILE, in its place. A crash leaves the old file or the new.
rename_over() { same_label "$2" "$1" && flush && mv "$1" "$2"; }

# file: lib/components
# Prints the process of one of this node's own static pods. A guest cluster's has a network of its own.
component_pid() {
	for pid in $(pgrep -f "^(/usr/local/bin/)?$1 .*--"); do
		[ "$(readlink "/proc/$pid/ns/net")" != "$(readlink /proc/1/ns/net)" ] || { echo "$pid"; return 0; }
	done
	return 1
}

# Without pgrep every component seems to be gone.
need_pgrep() { command -v pgrep >/dev/null || fail "this node has no pgrep, which finds the control plane's processes; install procps"; }

gone() { ! component_pid "$1"; }

# replaced COMPONENT PID: another process of it runs.
replaced() { [ "$(component_pid "$1" || echo "$2")" != "$2" ]; }

# within SECONDS COMMAND...: succeeds as soon as the command does.
within() {
	deadline=$(($(date +%s) + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		[ "$(date +%s)" -lt $deadline ] || return 1
		sleep 0.2
	done
}

# file: lib/settings
# What the node's YAML and TOML files say. kubehop parses them just before it starts the job, and sends the values as the
# job's input, which is never shown: a proxy's URL may hold a password.
endpoint="" snapshotter="" api_server="" api_port="" proxies="" etcd_manifest="" kubeadm_config="" next_images="" trial_dir="" admin_conf=""
next_etcd="" next_apiserver="" next_controller="" next_scheduler="" present_etcd="" present_apiserver="" present_controller="" present_scheduler=""
other_api_servers=false may_restart_kubelet=false
# shellcheck source=/dev/null
. "${0%/*}/input"
[ -n "$endpoint" ] || fail "the node's settings did not arrive"

# file: lib/runtime
add_kubelet_to_path

case $endpoint in
*dockershim* | *cri-docker*) runtime=docker ;;
*crio*) runtime=crio ;;
*) runtime=containerd ;;
esac

cri() { crictl -r "$endpoint" -i "$endpoint" "$@"; }
containerd() { ctr -a "${endpoint#unix://}" -n k8s.io "$@"; }

# unpack_with_ctr pull|import ARGUMENT... From containerd 2, ctr leaves these to a service that can unpack only for
# overlayfs. --local keeps them in ctr, where they always were before 1.7 brought that flag.
unpack_with_ctr() (
	action=$1
	shift
	! containerd images "$action" --help 2>/dev/null | grep -q -e '--local' || set -- --local "$@"
	containerd images "$action" ${snapshotter:+--snapshotter "$snapshotter"} "$@"
)

# Prints an image's name with its registry in front.
full_name() {
	case $1 in */*) ;; *) set -- "library/$1" ;; esac
	case ${1%%/*} in *[.:]* | localhost) echo "$1" ;; *) echo "docker.io/$1" ;; esac
}

# Prints the name under which containerd has an image. One that is pinned by its digest is listed without its tag.
containerd_name() (
	full=$(full_name "$1")
	for name in $(containerd images ls -q 2>/dev/null); do
		case $name in "$1" | "$full" | *@"${1##*@}") echo "$name"; exit 0 ;; esac
	done
	exit 1
)

has_image() {
	case $runtime in
	docker) docker image inspect "$1" || cri inspecti -q "$1" ;;
	crio) cri inspecti -q "$1" || podman image exists "$1" || skopeo inspect --raw "containers-storage:$1" ;;
	containerd) cri inspecti -q "$1" || containerd_name "$1" ;;
	esac
} >/dev/null 2>&1

# Each of these pulls an image without crictl.
pull_docker() { fail "this node has neither docker nor a crictl that works, one of which pulls images"; }
pull_crio() {
	take_proxies_of crio
	if has podman; then
		podman pull "$1"
	else
		has skopeo || fail "this node has no podman, no skopeo and no crictl that works, one of which pulls images"
		skopeo copy "docker://$1" "containers-storage:$1"
	fi
}
pull_containerd() {
	has ctr || fail "this node has neither ctr nor a crictl that works, one of which pulls images"
	set -- "$(full_name "$1")"
	registry=${1%%/*}
	case " ${cri_only_registries:-} " in
	*" $registry "* | *" * "*) fail "containerd's configuration has mirrors or logins that ctr would bypass; install crictl" ;;
	esac
	for hosts in $(echo "${hosts_dirs:-/etc/containerd/certs.d}" | tr : ' '); do
		[ -d "$hosts/$registry" ] || [ -d "$hosts/${registry%:*}_${registry##*:}_" ] || [ -d "$hosts/_default" ] || continue
		set -- --hosts-dir "$hosts" "$1"
		break
	done
	take_proxies_of containerd
	unpack_with_ctr pull "$@"
}

# crictl has the runtime itself pull, with all its settings. But from 1.26 it speaks only version 1 of the CRI, which
# dockershim, older cri-dockerd and containerd before 1.6 do not.
pull_image() (
	if [ $runtime = docker ] && has docker; then
		docker pull "$1" >/dev/null
		exit
	fi
	if has crictl; then
		said=$(cri pull "$1" 2>&1) && exit 0
		echo "$said" >&2
		case $said in *'unknown service'*) ;; *) exit 1 ;; esac
	fi
	"pull_$runtime" "$1" >/dev/null
)

need_image() { has_image "$1" || pull_image "$1" || fail "failed to pull image $1"; }

# file: lib/restore
aside=/var/backups/kubehop-$label

# A unit that is held does not start, not even at a boot.
hold_file() { echo "/etc/systemd/system/$1.service.d/kubehop-rollback.conf"; }

hold() {
	mkdir -p "$(dirname "$(hold_file "$1")")"
	printf '%s\n' '# Held by `kubehop rollback`, which removes this file.' '[Unit]' 'ConditionPathExists=!/' >"$(hold_file "$1")"
	flush
	systemctl daemon-reload
	systemctl stop "$1"
}

release() {
	rm -f "$(hold_file "$1")"
	rmdir "$(dirname "$(hold_file "$1")")" 2>/dev/null || true
}

set_aside() {
	install -d -m 700 "$aside"
	mkdir -p "$aside${1%/*}"
	[ -e "$aside$1" ] || cp -p "$1" "$aside$1"
}

# restore_file COPY FILE. Links are written through.
restore_file() {
	mkdir -p "${2%/*}"
	real=$(readlink -f "$2")
	cp -p "$1" "${real%/*}/.kubehop-restoring" # the kubelet ignores hidden files
	same_label "$real" "${real%/*}/.kubehop-restoring"
	mv "${real%/*}/.kubehop-restoring" "$real"
	echo "restored $2"
}

# restore_files PATTERN puts back the backup's files whose paths match and that differ.
restore_files() {
	(cd "$work/files" && find . -type f ! -name '*.log') | cut -c2- | grep -E "$1" | while read -r file; do
		! cmp -s "$work/files$file" "$file" || continue
		[ ! -e "$file" ] || set_aside "$file"
		restore_file "$work/files$file" "$file"
	done
	# What kubeadm and kubehop may have added since.
	for file in /var/lib/kubelet/instance-config.yaml /etc/kubernetes/super-admin.conf /etc/kubernetes/patches/*_kubehop+*; do
		[ -f "$file" ] && [ ! -e "$work/files$file" ] && echo "$file" | grep -Eq "$1" || continue
		set_aside "$file"
		rm "$file"
	done
	flush
}

# Prints where the old version of one of an external etcd's programs lies, if it is here.
old_etcd() {
	for candidate in "${etcd_program%/*}/$1-$etcd_version" "${etcd_program%/*}/$1"; do
		[ -x "$candidate" ] || continue
		case $1 in etcd) output=$("$candidate" --version) ;; *) output=$(ETCDCTL_API=3 "$candidate" version) ;; esac
		! echo "$output" | head -n 1 | grep -q " ${etcd_version#v}\$" || { echo "$candidate"; return 0; }
	done
	return 1
}

# file: lib/shims
# The processes of containerd's pods. They are found without containerd, which may be down.

pids_in() { sed 's|^/proc/\([^/]*\)/.*|\1|'; }

# pod_shims SOCKET. Those of Docker, of a second containerd and of a cluster inside a pod are left out.
pod_shims() {
	for shim in $(grep -lsaE '^[[:graph:]]*containerd-shim[[:graph:]]*.-namespace.k8s\.io[^[:graph:]]' /proc/[0-9]*/cmdline | pids_in); do
		address=$(tr '\0' '\n' <"/proc/$shim/cmdline" | sed -n '/^-address$/{n;p;}')
		[ "$(readlink -m "$address")" = "$(readlink -m "$1")" ] || continue
		[ "$(readlink "/proc/$shim/ns/pid")" != "$(readlink /proc/1/ns/pid)" ] || echo "$shim"
	done
} 2>/dev/null

# Prints the first process of each container.
pod_processes() { for parent in $(pod_shims "$1"); do grep -lsx "PPid:.$parent" /proc/[0-9]*/status | pids_in; done; }

finds_none() { [ -z "$("$@")" ]; }

# end_pods SOCKET leaves the pods as a reboot would: the kubelet, which must be stopped, tears down their networks later.
end_pods() {
	for signal in TERM KILL; do
		for process in $(pod_processes "$1"); do kill -$signal "$process" 2>/dev/null || true; done
		within 20 finds_none pod_processes "$1" || true
	done
	# A containerd that runs ends each shim itself. One that is down cleans up after them when it starts.
	within 10 finds_none pod_shims "$1" || for process in $(pod_shims "$1"); do kill -KILL "$process" 2>/dev/null || true; done
	within 10 finds_none pod_shims "$1"
}

# file: lib/restore-runtime
# A rollback leaves containerd or CRI-O as it is, and takes a node back only to Docker, which the old kubelet's flags name.

# The backup's copy of the runtime's configuration, which is not restored.
old_runtime_files=$work/runtime

# uses_systemd_driver ROOT. containerd's default is cgroupfs, and CRI-O's is systemd.
uses_systemd_driver() {
	if [ -d "$old_runtime_files/etc/crio" ]; then
		! grep -RqsE '^[^#]*cgroup_manager *= *"cgroupfs"' "$1/etc/crio"
	else
		grep -RqsE --include '*.toml' '^[^#]*SystemdCgroup *= *true' "$1/etc/containerd"
	fi
}

# both_use_systemd_driver RUNTIME succeeds if that runtime and the kubelet both have it now.
both_use_systemd_driver() {
	grep -qsE '^[[:space:]]*"?cgroupDriver"?:.*systemd' /var/lib/kubelet/config.yaml || return 1
	case $1 in
	docker) [ "$(docker info -f '{{.CgroupDriver}}' 2>/dev/null)" = systemd ] ;;
	crio) ! grep -RqsE '^[^#]*cgroup_manager *= *"cgroupfs"' /etc/crio ;;
	containerd) uses_systemd_driver "" ;;
	esac
}

# prepare_for_runtime RUNTIME makes the unpacked backup fit the runtime that the node has now.
prepare_for_runtime() {
	rm -rf "$old_runtime_files"
	[ "$to_docker" = false ] || has dockerd || has docker || fail "this node ran Docker at the backup, and no longer has it; install it again"
	if [ -d "$work/files$runtime_copies" ]; then
		mv "$work/files$runtime_copies" "$old_runtime_files"
		uses_systemd_driver "" && ! uses_systemd_driver "$old_runtime_files" || return 0
	else
		# No backup holds Docker's files, and one by an earlier release of kubehop holds no runtime's.
		[ "$to_docker" = false ] && both_use_systemd_driver "$1" || return 0
		! grep -qsE '^[[:space:]]*"?cgroupDriver"?:.*systemd' "$work/files/var/lib/kubelet/config.yaml" || return 0
	fi
	echo "the runtime has had the systemd cgroup driver since the backup, so the kubelet keeps that too"
	find "$work/files" -type f -path '*kubelet*' -exec sed -i -E 's/(--cgroup-driver[= ]"?)cgroupfs/\1systemd/' {} +
	config=$work/files/var/lib/kubelet/config.yaml
	[ -f "$config" ] || return 0
	sed -i -E 's/^(cgroupDriver:|[[:space:]]*"cgroupDriver":).*cgroupfs"?/\1 "systemd"/' "$config"
	grep -q 'cgroupDriver"\?:' "$config" || sed -i '/^kind:/a cgroupDriver: systemd' "$config"
}

# It comes before the kubelet's files, by which a resumed rollback tells that the node has yet to go back.
return_to_docker() {
	[ "$to_docker" = true ] || return 0
	systemctl stop kubelet
	end_pods /run/containerd/containerd.sock || fail "containerd's pods do not stop"
	for unit in docker.socket docker.service cri-docker.socket cri-docker.service; do
		! systemctl cat $unit >/dev/null 2>&1 || systemctl enable -q --now $unit
	done
	echo "Docker runs again"
}

# file: steps/restore-prepare
# Everything that could fail for want of something is done here, beside the running cluster.
[ -z "$member" ] || need_pgrep
case $images in *kube-apiserver*) need_pgrep ;; esac
# What another rollback has prepared goes, and its receipt with it.
find "$dir/jobs" -maxdepth 1 -name 'restore-prepare.*' ! -name "restore-prepare.$label" -exec rm -rf {} +
rm -rf "$work/files" "$work/etcd"
mkdir -m 700 "$work/files"
tar -C "$work/files" -xzpf "$work/archive.tar.gz"
prepare_for_runtime "$runtime"

for image in $images; do need_image "$image"; done
[ -n "$member" ] || exit 0

# The container needs no network, and a node's Docker or podman often has none to give. Neither SELinux nor a remapped root
# may keep it from the files.
in_etcd_image() {
	case $runtime in
	docker) docker run --rm --network none --userns host --security-opt label=disable -v "$work:$work" "$etcd_image" "$@" ;;
	crio) podman run --rm --network none --privileged -v "$work:$work" "$etcd_image" "$@" ;;
	containerd)
		containerd run --rm ${snapshotter:+--snapshotter "$snapshotter"} --mount "type=bind,src=$work,dst=$work,options=rbind:rw" \
			"$(containerd_name "$etcd_image")" "kubehop-$$" "$@"
		;;
	esac
}
case $runtime in docker) runner=docker ;; crio) runner=podman ;; containerd) runner=ctr ;; esac

# The data is restored by the etcd that will run on it. Older ones have no etcdutl, and newer ones no restore in etcdctl.
if [ -n "$etcd_program" ]; then
	old_etcd etcd >/dev/null || fail "etcd $etcd_version is not here; put it at $etcd_program-$etcd_version"
	tool=$(old_etcd etcdutl || old_etcd etcdctl) || fail "neither etcdutl nor etcdctl $etcd_version lies beside $etcd_program"
	set -- env ETCDCTL_API=3 "$tool"
elif ! has "$runner"; then
	fail "this node has no $runner, which restores the snapshot with etcd's own image; install it"
elif in_etcd_image etcdutl version >/dev/null 2>&1; then
	set -- in_etcd_image etcdutl
else
	set -- in_etcd_image etcdctl
fi
output=$("$@" snapshot restore "$work/etcd.db" --data-dir "$work/etcd" --name "$member" --initial-advertise-peer-urls "$peer_url" \
	--initial-cluster "$peers" --initial-cluster-token "$label" 2>&1) || fail "the snapshot cannot be restored: $(echo "$output" | tail -n 3)"
[ "$(df -Pk "$data" | awk 'END {print $4}')" -gt "$(du -sk "$work/etcd" | cut -f1)" ] || fail "no space left on device for a second copy of $data"
echo "the snapshot is restored beside the running etcd"
