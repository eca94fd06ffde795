set -eu
dir=/var/lib/kubehop/v1.33.4
etcd_version=v3.5.21
etcd_unit=etcd
etcd_program=/usr/bin/etcd
etcd_data=/var/lib/etcd
etcd_wal=''
skips_trial=false
arch=amd64
binary_source=https://binaries.example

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

# file: lib/isolation
# Starts a program where it cannot affect the node or the cluster: with no network, in mounts of its own, and among
# processes that all end with the script.

# Unmounts on the node still reach the new mounts, so that no pod's volume is kept busy.
in_namespaces() { unshare --mount --propagation slave --net --ipc --pid --fork --mount-proc "$@"; }

can_isolate() { has mount && has ip && in_namespaces true 2>/dev/null; }

# isolated FUNCTION ARGUMENT... runs this script again in new namespaces, where run_if_isolated calls the function.
isolated() { in_namespaces sh "$0" --isolated "$@"; }

# run_if_isolated "$@" comes after the script's functions, and before anything that it does outside.
run_if_isolated() {
	[ "${1:-}" = --isolated ] || return 0
	shift
	echo 1000 >/proc/self/oom_score_adj # if memory runs out, these go first
	scratch=$(cd "${0%/*}" && pwd)/scratch
	mkdir -p "$scratch"
	mount -t tmpfs -o mode=700 tmpfs "$scratch"
	"$@"
	exit
}

# Makes every address a local one. A program can then listen where it would on the node, and whatever it calls refuses at once.
loop_back_all_addresses() {
	ip link set lo up
	ip route add local 0.0.0.0/0 dev lo
	if [ -e /proc/sys/net/ipv6/ip_nonlocal_bind ] && ip -6 route add local ::/0 dev lo 2>/dev/null; then
		echo 1 >/proc/sys/net/ipv6/ip_nonlocal_bind
	fi
}

# read_only SOURCE TARGET. What is mounted below the source is left out, as it would stay writable.
read_only() {
	mount --bind "$1" "$2"
	mount -o remount,bind,ro "$2"
}

# in_background NAME COMMAND... keeps the command's output, process and exit status under its name.
in_background() {
	record=$scratch/$1
	shift
	mkdir -p "$record"
	{
		"$@" >"$record/output" 2>&1 &
		echo $! >"$record/pid"
		wait $! && echo 0 >"$record/exit" || echo $? >"$record/exit"
	} >/dev/null 2>&1 &
}

ended() { [ -s "$scratch/$1/exit" ]; }

ended_or() {
	ended "$1" && return
	shift
	"$@"
}

# Prints the line in which a program says why it gave up. Some follow it with pages of usage or of stack.
last_words() {
	{
		grep -m 1 -E '^(Error|error|panic|F[0-9]{4})[: ]|"command failed"|"level":"(fatal|panic)"|^flag provided|^invalid |failed to verify flags' "$1" ||
			tail -n 1 "$1"
	} | sed 's/,"stacktrace".*//' | cut -c 1-600
}

# still_runs NAME prints why the program has ended, and fails, if it has.
still_runs() {
	ended "$1" || return 0
	echo "$1 says: $(last_words "$scratch/$1/output")"
	return 1
}

# await_start NAME COMMAND... waits until the command shows that the program has started.
await_start() {
	within 60 ended_or "$@" || { echo "$1 has not started within a minute; its last words: $(last_words "$scratch/$1/output")"; return 1; }
	still_runs "$1"
}

# file: lib/etcd-release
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

# file: steps/stage-etcd
# start_on_empty_data PROGRAM starts an etcd with the member's own flags and variables, and an empty directory over
# its data. It makes member/snap once it has validated its settings and opened its ports.
start_on_empty_data() {
	loop_back_all_addresses
	for place in "$etcd_data" "$etcd_wal"; do [ -z "$place" ] || mount -t tmpfs -o mode=700 tmpfs "$place"; done
	in_background etcd xargs -0 -a "${0%/*}/args" sh -c 'set -a; . "$0"; exec "$@"' "${0%/*}/variables" "$1"
	within 60 ended_or etcd test -d "$etcd_data/member/snap" || true
	[ -d "$etcd_data/member/snap" ] || { echo "etcd says: $(last_words "$scratch/etcd/output")"; return 1; }
}
run_if_isolated "$@"

# An empty directory protects the data only where it is known, and a second etcd would take over a socket that is a file.
can_start_beside() {
	can_isolate && cat "${0%/*}/args" "${0%/*}/variables" | grep -aq . && [ -d "$etcd_data/member" ] && [ "${etcd_data#/}" != "$etcd_data" ] &&
		! grep -aqE 'unixs?:' "${0%/*}/args" "${0%/*}/variables"
}

need_etcd
umask 077
args_of "$etcd_unit" | tr '\n' '\0' >"${0%/*}/args"
tr '\0' '\n' 2>/dev/null <"/proc/$(main_pid "$etcd_unit")/environ" | sed -n "s/'/'\\\\''/g; s/^\(ETCD_[A-Z0-9_]*\)=\(.*\)/\1='\2'/p" >"${0%/*}/variables"
umask 022
if [ "$skips_trial" = false ] && can_start_beside && ! said=$(isolated start_on_empty_data "$staged/etcd" 2>&1); then
	# If the present one fails too, the cause is the want of data or of a network, as with --discovery-srv.
	! isolated start_on_empty_data "$etcd_program" >/dev/null 2>&1 || fail "the target rejects a setting: in etcd $etcd_version, $said"
	echo "warning: etcd $etcd_version only had its flags parsed, as even the present one does not start alone: $said"
fi
# It reads its flags before it acts on --version.
said=$(xargs -0 -a "${0%/*}/args" sh -c '"$0" "$@" --version' "$staged/etcd" 2>&1) ||
	fail "the target rejects a setting: in etcd $etcd_version, etcd says: $(echo "$said" | head -n 1)"

# file: steps/etcd
# The programs that are replaced stay beside the new ones, under their version: a rollback needs them.
old=$("$etcd_program" --version 2>/dev/null | sed -n 's/^etcd Version: /v/p')
for name in etcdctl etcdutl etcd; do
	target=${etcd_program%/*}/$name
	[ -f "$staged/$name" ] || continue
	[ ! -f "$target" ] || [ -z "$old" ] || [ "$old" = "$etcd_version" ] || [ -e "$target-$old" ] || ln "$target" "$target-$old"
	install -m 755 "$staged/$name" "$target.new"
	rename_over "$target.new" "$target"
done
flush
# The unit may wait for a quorum. Whether the member is well is asked of etcd itself.
systemctl restart --no-block "$etcd_unit"
echo "etcd $etcd_version started"
