set -eu
dir=/var/lib/kubehop/v1.33.4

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

# file: lib/load-image
# Each of these loads the archive $1, which names the image $2.
load_containerd() {
	has ctr || fail "this node has no ctr, which imports the bundle's images into containerd"
	unpack_with_ctr import "$1"
}
load_crio() {
	if has skopeo; then
		skopeo copy "docker-archive:$1" "containers-storage:$2"
	else
		has podman || fail "this node has neither skopeo nor podman, one of which imports the bundle's images into CRI-O"
		podman load -i "$1"
	fi
}
load_docker() {
	has docker || fail "this node has no docker, which imports the bundle's images"
	docker load -i "$1"
}

# file: steps/import-images
# Every resume runs this, as it may bring a bundle with more images. With the same ones, the runtime is not even asked.
addons=$dir/bundle/addons
if [ ! -s "$addons/list" ] || [ "$(cat "$addons/list")" = "$(cat "$addons/imported" 2>/dev/null)" ]; then
	echo "there are no images to import"
	exit 0
fi

# Loads the image $2, which the directory $1 describes. Only containerd keeps the digest of an image in an archive.
import_image() (
	cd "$addons" || exit
	description=manifest.json
	case $2 in *@*) description="index.json oci-layout" ;; esac
	if [ "$description" != manifest.json ] && [ $runtime != containerd ]; then
		echo "$2 is named by its digest, so this node has to pull it"
		exit 0
	fi
	echo "importing $2"
	has tar || fail "this node has no tar, which packs the bundle's images"
	trap 'rm -f image.tar' EXIT
	tar -cf image.tar -T "$1/blobs" -C "$1" $description || fail "failed to pack image $2"
	"load_$runtime" "$PWD/image.tar" "$2" >/dev/null || fail "failed to import image $2"
)

while read -r number image; do
	{ has_image "$image" || import_image "$number" "$image"; } </dev/null || exit 1
done <"$addons/list"
flush
cp "$addons/list" "$addons/imported"
