set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
lead=true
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

# file: steps/validate-flags
# The target binaries read their flags before they act on --version, so they can validate a configuration
# without running it. This covers releases that no table knows.
need_staged bin/kubelet
# The kubelet step needs it, and by then the control plane has moved.
[ ! -s /etc/kubernetes/manifests/kube-apiserver.yaml ] || need_pgrep

reject() { fail "the target rejects a flag: $1 $version says: $(echo "$2" | grep -iE 'error|unknown|invalid|unrecognized' | head -n 1)"; }

unit=$(systemctl cat kubelet)
settings=$(echo "$unit"; echo "$unit" | sed -n 's/^EnvironmentFile=-\{0,1\}//p' | xargs -r cat 2>/dev/null || true)
set --
while read -r arg; do
	# A flag may have been repaired since the kubelet started, and kubeadm 1.35 removes this one by itself.
	case $arg in
	--pod-infra-container-image=*) grep -qF -e "$arg" /var/lib/kubelet/kubeadm-flags.env 2>/dev/null && continue ;;
	--feature-gates=*) continue ;;
	esac
	case $arg in --*=*) case $settings in *"${arg%%=*}="*) set -- "$@" "$arg" ;; esac ;; esac
done <<ARGS
$(kubelet_args)
ARGS
output=$("$dir/stage/bin/kubelet" "$@" --version 2>&1) || reject kubelet "$output"
echo "kubelet $version accepts its flags"

[ "$lead" = true ] || exit 0
manifests=$("$kubeadm" upgrade diff "$version" --context-lines 9999 2>/dev/null) || manifests=""
for component in kube-apiserver kube-controller-manager kube-scheduler; do
	manifest=$(echo "$manifests" | awk -v name="/$component.yaml" '/^--- / {on = index($0, name)} on && /^[ +]/ {print substr($0, 2)}')
	image=$(echo "$manifest" | sed -n 's/^ *image: //p' | head -n 1)
	if [ -z "$image" ] || ! containerd run --rm "$image" "kubehop-$$" $component --version >/dev/null 2>&1; then
		echo "note: $component $version was not asked about its flags: that needs a changed manifest, containerd and ctr"
		continue
	fi
	set --
	while read -r arg; do set -- "$@" "$arg"; done <<ARGS
$(echo "$manifest" | sed -n 's/^    - \(--.*\)/\1/p')
ARGS
	output=$(containerd run --rm "$image" "kubehop-$$" $component "$@" --version 2>&1) || reject $component "$output"
	echo "$component $version accepts its flags"
done
