set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
image_repository=registry.example
skip_images=coredns
patch_image=''
method=binaries
arch=amd64
bin_dir=/opt/bin
binary_source=https://binaries.example
exact=''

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

# file: methods/binaries
# offers FIRST LAST. A binary source cannot be listed: its markers name the newest patch of each minor.
offers() {
	for minor in $(seq "$1" "$2"); do
		if output=$(get_url --max-time 15 "$binary_source/stable-1.$minor.txt" 2>&1); then
			echo "offer $output"
		else
			case $output in *'error: 40'[34]*) ;; *) echo "fault $minor $output" ;; esac
		fi &
	done
	wait
}

# Prints where a program is installed. The one beside the kubelet wins over a stale copy earlier in PATH. A link to a program of
# another name, such as snap, does not count: that program must not be overwritten.
installed() {
	path=$(PATH=$bin_dir:$PATH command -v "$1") && path=$(readlink -f "$path") || return 1
	case ${path##*/} in "$1"*) echo "$path" ;; *) return 1 ;; esac
}

fetch() {
	for program in kubeadm kubelet kubectl; do
		[ $program != kubectl ] || installed kubectl >/dev/null || continue
		if [ -z "$binary_source" ]; then
			cp "$dir/bundle/bin/$program" "$dir/stage/bin" || fail "the bundle's $program $version has not been delivered"
			continue
		fi
		url=$binary_source/$(echo "$version" | sed 's/+/%2B/')/bin/linux/$arch/$program
		echo "downloading $program $version"
		get_url --retry 3 -o "$dir/stage/bin/$program" "$url" || fail "the binary source has no $program $version"
		sum=$(get_url --retry 3 "$url.sha256") || fail "the binary source has no checksum for $program $version"
		echo "${sum%% *}  $dir/stage/bin/$program" | sha256sum -c --quiet || fail "$program $version does not match its checksum"
	done
}

# A running program cannot be written to, so each is renamed into place. A package's own files are replaced too,
# until the next hop that has packages.
install_programs() {
	for staged in "$dir"/stage/bin/*; do
		target=$(installed "${staged##*/}") || target=$bin_dir/${staged##*/}
		install -m 755 "$staged" "$target.new"
		rename_over "$target.new" "$target"
		! command -v restorecon >/dev/null || restorecon "$target"
	done
}

# file: lib/stage
kubeadm=$dir/stage/bin/kubeadm

# Fetches the release, unless it was staged in the same way and the files below stage/$1 are whole: a power cut may have
# truncated them.
need_staged() {
	add_kubelet_to_path
	way=$(printf '%s\n' "$method" $exact)
	if [ "$(cat "$dir/stage/method" 2>/dev/null)" = "$way" ] &&
		grep -F "$dir/stage/$1" "$dir/stage.sha256" 2>/dev/null | sha256sum -c --status 2>/dev/null; then return; fi
	rm -rf "$dir/stage" "$dir/stage.sha256"
	mkdir -p "$dir/stage/bin"
	echo "$way" >"$dir/stage/method"
	fetch
	chmod 755 "$dir"/stage/bin/*
	found=$("$kubeadm" version -o short) || fail "the staged kubeadm does not run; see whether noexec or fapolicyd forbids programs in ${dir%/*}"
	[ "$found" = "$version" ] || [ -n "$exact" ] || fail "the staged kubeadm is $found, not $version"
	find "$dir/stage" -type f ! -name '*.bin' ! -name lock -exec sha256sum {} + >"$dir/stage.new"
	flush
	mv "$dir/stage.new" "$dir/stage.sha256"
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

# file: steps/stage
need_staged ""

skipped() { for name in $skip_images; do case $1 in *"/$name:"*) return 0 ;; esac; done; return 1; }

# Packs an image of the bundle as `docker save` would, under this cluster's name for it and no other, and loads that.
import_image() (
	cd "$dir/bundle/images" || exit
	blobs=${1##*/}
	[ -f "$blobs" ] || fail "the bundle lacks the image $1"
	has tar || fail "this node has no tar, which packs the bundle's images"
	trap 'rm -f manifest.json image.tar' EXIT
	printf '[{"Config":"%s","RepoTags":["%s"],"Layers":[%s]}]\n' \
		"$(head -n 1 "$blobs")" "$1" "$(sed '1d; s/.*/"&"/' "$blobs" | paste -sd , -)" >manifest.json &&
		sort -u "$blobs" | tar -cf image.tar manifest.json -T - || fail "failed to pack image $1"
	"load_$runtime" "$PWD/image.tar" "$1" >/dev/null || fail "failed to import image $1"
)

# The last resort without crictl. From 1.31 kubeadm has the runtime pull, but also the images that this node does not use.
pull_with_kubeadm() {
	! has crictl && [ $runtime != docker ] || return 1
	echo "pulling all images with kubeadm"
	output=$("$kubeadm" config images pull "$@" --cri-socket "$endpoint" 2>&1) && return 0
	echo "$output"
	skipped "$(echo "$output" | grep 'failed to pull image')"
}

get_image() {
	if has_image "$1"; then
		return 0
	elif [ -d "$dir/bundle/images" ]; then
		echo "importing $1"
		import_image "$1" || exit 1
	else
		echo "pulling $1"
		pull_image "$1"
	fi
}

set -- --kubernetes-version "$version" ${image_repository:+--image-repository "$image_repository"}
images=$("$kubeadm" config images list "$@")
for image in $images; do
	skipped "$image" || get_image "$image" || { pull_with_kubeadm "$@" && break; } || fail "failed to pull image $image"
done
[ -z "$patch_image" ] || get_image "$patch_image" || fail "failed to pull image $patch_image"
echo "staged $version"
