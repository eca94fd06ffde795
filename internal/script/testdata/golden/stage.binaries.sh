set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
image_repository=registry.example
skip_images=coredns
method=binaries
arch=amd64
bin_dir=/opt/bin
binary_source=https://binaries.example
exact=''

# file: lib/common
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin LC_ALL=C HOME=/root
umask 022

fail() { echo "error: $*" >&2; exit 1; }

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

# Prints where a program is installed. The one beside the kubelet wins over a stale copy earlier in PATH.
installed() {
	path=$(PATH=$bin_dir:$PATH command -v "$1") && readlink -f "$path"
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
		flush
		mv "$target.new" "$target"
		! command -v restorecon >/dev/null || restorecon "$target"
	done
}

# file: lib/stage
kubeadm=$dir/stage/bin/kubeadm

# Fetches the release, unless it was staged in the same way and the files below stage/$1 are whole: a power cut may have
# truncated them.
need_staged() {
	way=$(printf '%s\n' "$method" $exact)
	if [ "$(cat "$dir/stage/method" 2>/dev/null)" = "$way" ] &&
		grep -F "$dir/stage/$1" "$dir/stage.sha256" 2>/dev/null | sha256sum -c --status 2>/dev/null; then return; fi
	rm -rf "$dir/stage" "$dir/stage.sha256"
	mkdir -p "$dir/stage/bin"
	echo "$way" >"$dir/stage/method"
	fetch
	chmod 755 "$dir"/stage/bin/*
	found=$("$kubeadm" version -o short)
	[ "$found" = "$version" ] || [ -n "$exact" ] || fail "the staged kubeadm is $found, not $version"
	find "$dir/stage" -type f ! -name '*.bin' ! -name lock -exec sha256sum {} + >"$dir/stage.new"
	flush
	mv "$dir/stage.new" "$dir/stage.sha256"
}

# file: lib/settings
# What the node's YAML and TOML files say. kubehop parses them just before it starts the job, and sends the values as the
# job's input, which is never shown: a proxy's URL may hold a password.
endpoint="" snapshotter="" api_server="" api_port="" proxies=""
# shellcheck source=/dev/null
. "${0%/*}/input"
[ -n "$endpoint" ] || fail "the node's settings did not arrive"

# file: lib/runtime
case $endpoint in
*dockershim* | *cri-docker*) runtime=docker ;;
*crio*) runtime=crio ;;
*) runtime=containerd ;;
esac

cri() { crictl -r "$endpoint" -i "$endpoint" "$@"; }
containerd() { ctr -a "${endpoint#unix://}" -n k8s.io "$@"; }

# file: steps/stage
need_staged ""

skipped() { for name in $skip_images; do case $1 in *"/$name:"*) return 0 ;; esac; done; return 1; }
has() { command -v "$1" >/dev/null; }
present() { has crictl && cri inspecti -q "$1" >/dev/null 2>&1; }

# Each of these loads the archive $1, which names the image $2.
load_containerd() {
	has ctr || fail "this node has no ctr, which imports the bundle's images into containerd"
	containerd images import ${snapshotter:+--snapshotter "$snapshotter"} "$1"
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

# Packs an image of the bundle as `docker save` would, under this cluster's name for it and no other, and loads that.
import_image() (
	cd "$dir/bundle/images" || exit
	blobs=${1##*/}
	[ -f "$blobs" ] || fail "the bundle lacks the image $1"
	has tar || fail "this node has no tar, which packs the bundle's images"
	trap 'rm -f manifest.json image.tar' EXIT
	printf '[{"Config":"%s","RepoTags":["%s"],"Layers":[%s]}]\n' \
		"$(head -n 1 "$blobs")" "$1" "$(sed '1d; s/.*/"&"/' "$blobs" | paste -sd , -)" >manifest.json
	sort -u "$blobs" | tar -cf image.tar manifest.json -T -
	"load_$runtime" "$PWD/image.tar" "$1" >/dev/null || fail "failed to import image $1"
)

set -- --kubernetes-version "$version" ${image_repository:+--image-repository "$image_repository"}
if [ -d "$dir/bundle/images" ] || has crictl; then
	images=$("$kubeadm" config images list "$@")
	for image in $images; do
		if skipped "$image" || present "$image"; then
			continue
		elif [ -d "$dir/bundle/images" ]; then
			echo "importing $image"
			import_image "$image"
		else
			echo "pulling $image"
			cri pull "$image" || fail "failed to pull image $image"
		fi
	done
elif ! output=$("$kubeadm" config images pull "$@" --cri-socket "$endpoint" 2>&1); then
	# Without crictl only kubeadm can pull, and it also asks for images that this cluster does not use.
	echo "$output"
	skipped "$(echo "$output" | grep 'failed to pull image')" || exit 1
fi
echo "staged $version"
