set -eu
dir=/var/lib/kubehop/v1.33.4
etcd_version=v3.5.21
etcd_unit=etcd
arch=amd64
binary_source=https://binaries.example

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

# file: steps/stage-etcd
name=etcd-$etcd_version-linux-$arch
staged=$dir/etcd/$etcd_version

# Fetches the release, unless it is here and whole: a power cut may have truncated it.
need_etcd() {
	sha256sum -c --status "$staged.sha256" 2>/dev/null && return
	rm -rf "$staged" "$staged.sha256"
	mkdir -p "$staged"
	archive=$dir/bundle/$name.tar.gz
	if [ -n "$binary_source" ]; then
		archive=$staged/$name.tar.gz
		echo "downloading etcd $etcd_version"
		get_url --retry 3 -o "$archive" "$binary_source/$etcd_version/$name.tar.gz" || fail "the binary source has no etcd $etcd_version"
		get_url --retry 3 "$binary_source/$etcd_version/SHA256SUMS" | grep " $name.tar.gz\$" | (cd "$staged" && sha256sum -c --quiet) ||
			fail "etcd $etcd_version does not match its checksum"
	fi
	tar -xzf "$archive" -C "$staged" --no-same-owner --strip-components=1
	rm -f "$staged/$name.tar.gz"
	"$staged/etcd" --version | grep -qx "etcd Version: ${etcd_version#v}" || fail "the staged etcd is not $etcd_version"
	sha256sum "$staged"/etcd* >"$staged.new"
	flush
	mv "$staged.new" "$staged.sha256"
}

need_etcd
# etcd reads its flags before it acts on --version. Unknown variables it only warns of.
output=$(args_of "$etcd_unit" | tr '\n' '\0' | xargs -0 sh -c '"$0" "$@" --version' "$staged/etcd" 2>&1) ||
	fail "the target rejects a flag: etcd $etcd_version says: $(echo "$output" | head -n 1)"
