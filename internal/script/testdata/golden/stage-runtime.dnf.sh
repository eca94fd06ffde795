set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
skips_trial=false
method=dnf
packages='kubeadm kubelet'
exact=''
source_file=/etc/kubernetes.source
move_to=https://new.example
mirror=https://mirror.example
key=KEY
fingerprint=F1
runtime_unit=containerd
runtime_version=2.3.9
runtime_title='containerd 2.3.9'
runtime_origin=containerd.io
runtime_package=containerd.io
runtime_package_version=2.3.9-1
runtime_source=''
runc_version=''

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

# file: lib/api-refusal
# Refuses new connections to an API server that is about to stop, where another can take them.
#
# An API server that is told to stop answers 503 on each connection that it has accepted but not yet read a request from.
# A connection that is refused loses nothing, as a balancer or a client tries the next server. So the refusals begin a
# second before the port closes. The rule holds the time at which it ends, so it does no harm if the job is killed, or if
# somebody saves the firewall meanwhile.

refusal_mark=kubehop-api-stops
case $api_server in "["*) firewall=ip6tables ;; *) firewall=iptables ;; esac

# shuts_down_its_own_way PID: the operator has given the API server flags for its shutdown, which nothing here cuts short.
shuts_down_its_own_way() { grep -qsa -e --shutdown- "/proc/$1/cmdline"; }

# A balancer on this node may have the same port on another address. The rule would shut out all of its clients.
port_is_shared() { [ "$(cat /proc/net/tcp /proc/net/tcp6 | grep -ci ":$(printf %04x "$api_port") 0*:0000 0A")" -gt 1 ]; }

# refuse_connections PID
refuse_connections() {
	[ "$other_api_servers" = true ] && has $firewall && ! shuts_down_its_own_way "$1" && ! port_is_shared || return 0
	ends=$(date -u -d "@$(($(date +%s) + 30))" +%Y-%m-%dT%H:%M:%S) || return 0
	! timeout 3 $firewall -w -I INPUT -p tcp --dport "$api_port" --syn -m time --datestop "$ends" \
		-m comment --comment $refusal_mark -j REJECT --reject-with tcp-reset || sleep 1
} >/dev/null 2>&1

# It also removes the rules that have ended, which a killed job has left.
accept_connections() {
	[ "$other_api_servers" = true ] && has $firewall || return 0
	timeout 3 $firewall -w -S INPUT | sed -n "/ --comment $refusal_mark /s/^-A/-D/p" | xargs -r -L 1 timeout 3 $firewall -w || true
} >/dev/null 2>&1

# file: lib/apiserver
port_closed() { ! grep -qsi ":$(printf %04x "$api_port") 0*:0000 0A" /proc/net/tcp /proc/net/tcp6; }

# stop_api PID. An API server needs its etcd to shut down: without it, it keeps its port open and lets requests hang.
stop_api() {
	refuse_connections "$1"
	kill "$1" || { accept_connections; return 1; }
	echo "[kubehop] the API server finishes its requests before its etcd restarts"
	within 20 port_closed || true
	accept_connections
	sleep 1
}

# end_api_watches PID. Once it has finished its requests, only watches are left. A second SIGTERM ends the wait for those.
end_api_watches() { [ "$(component_pid kube-apiserver)" != "$1" ] || kill "$1"; }

running_kubelet() { "/proc/$(main_pid kubelet)/exe" --version 2>/dev/null || true; }

# restart_kubelet VERSION_THAT_RAN. A kubelet of another minor takes the static pods for new ones, and kills them in no
# order. That loses requests, and the new etcd then waits half a minute for a call to an API server which waits for it.
# The new scheduler and controller manager find their ports taken, and back off. So all are stopped in order first.
restart_kubelet() {
	if [ "${1%.*}" != "Kubernetes ${version%.*}" ] && [ -f /etc/kubernetes/manifests/etcd.yaml ] &&
		server=$(component_pid kube-apiserver) && store=$(component_pid etcd); then
		systemctl stop kubelet
		for client in kube-controller-manager kube-scheduler; do
			! process=$(component_pid $client) || kill "$process" || true
		done
		# etcd waits for the API server's own watches to end.
		stop_api "$server" && sleep 2 && end_api_watches "$server" && kill "$store" && within 30 gone etcd && within 5 gone kube-apiserver || true
	fi
	systemctl restart kubelet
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

# file: lib/runtime-service
# Stops, starts and questions the unit of containerd or CRI-O.

# On a node that has yet to leave Docker, it is the containerd beneath that.
[ $runtime != docker ] || endpoint=unix:///run/containerd/containerd.sock
runtime_hold=/run/systemd/system/$runtime_unit.service.d/zz-kubehop-hold.conf

unit_value() { systemctl show -p "$1" "$runtime_unit" | sed -n "s/^$1=//p"; }
version_of() { "$1" --version 2>/dev/null | grep -Eo '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1; }
running_runtime() { readlink "/proc/$(main_pid "$runtime_unit")/exe" | sed 's/ (deleted)$//'; }
running_version() { version_of "/proc/$(main_pid "$runtime_unit")/exe"; }

# Prints the PATH in which the runtime looks for shims and for runc.
service_path() { tr '\0' '\n' <"/proc/$(main_pid "$runtime_unit")/environ" | sed -n 's/^PATH=//p'; }

need_cri_client() {
	has crictl || { [ "$runtime_unit" = containerd ] && has ctr; } ||
		fail "this node has no crictl, which asks the new runtime whether it works; install the package cri-tools"
}

# containerd runs on when its CRI plugin fails to load, so an active unit proves nothing. Where crictl is missing, or
# speaks another version of the CRI, ctr tells whether the plugin has loaded.
cri_answers() {
	if has crictl; then
		answer=$(cri info 2>&1) && return 0
		case $answer in *'unknown service'*) ;; *) return 1 ;; esac
	fi
	[ "$runtime_unit" = containerd ] && has ctr || return 1
	timeout 10 ctr -a "${endpoint#unix://}" plugins ls 2>/dev/null | grep -Eq '^io\.containerd\.grpc\.v1 +cri +[^ ]+ +ok'
}

# Prints the lines of a runtime's log that may say why it does not work. Plugins that few nodes can load are no reason.
runtime_complaints() {
	grep -Ei 'failed to load plugin.*[."]cri([. \"]|$)|level=fatal|^containerd:|^panic|Failed at step|Control process exited' |
		sed 's/^time="[^"]*" //' | cut -c 1-600 | awk '!seen[$0]++' | head -n 3
}

# Stops the pods that a drain leaves: static ones, and those of DaemonSets. The API server needs its etcd to shut down.
stop_pods() {
	echo "stopping the pods that are left on this node"
	if server=$(component_pid kube-apiserver); then stop_api "$server" || true; fi
	if has crictl; then
		# Only the runtime knows the signal with which each image wants to be stopped.
		for container in $(cri ps -q 2>/dev/null); do cri stop --timeout 20 "$container" >/dev/null 2>&1 & done
		wait
	fi
	if [ "$runtime_unit" = containerd ]; then
		end_pods "${endpoint#unix://}"
	else
		for pod in $(cri pods -q --state ready 2>/dev/null); do cri --timeout 20s stopp "$pod" >/dev/null 2>&1 & done
		wait
	fi
}

# While the unit is held, a package's scripts cannot start it. The hold does not outlive a boot.
hold_runtime() {
	mkdir -p "${runtime_hold%/*}"
	printf '%s\n' '[Unit]' 'ConditionPathExists=!/' >"$runtime_hold"
	systemctl daemon-reload
	systemctl stop "$runtime_unit"
}

# Succeeds once the runtime answers, and otherwise prints its errors. It counts rounds, as the clock may jump after a boot.
start_runtime() {
	rm -f "$runtime_hold"
	systemctl daemon-reload
	systemctl reset-failed "$runtime_unit" 2>/dev/null || true
	since=$(($(date +%s) - 2)) rounds_down=0
	systemctl start --no-block "$runtime_unit" || true # CRI-O's unit would wait for ever
	for _ in $(seq 120); do
		! cri_answers || return 0
		case $(unit_value SubState) in auto-restart* | failed | dead) rounds_down=$((rounds_down + 1)) ;; esac
		[ $rounds_down -lt 12 ] || break
		sleep 1
	done
	journalctl -u "$runtime_unit" --since "@$since" --no-pager -o cat 2>/dev/null | runtime_complaints
	return 1
}

# file: lib/packages
# What all package managers share. Releases are listed and fetched through a private source. The node's own stays on the
# old minor until its kubelet moves, so that a routine update cannot put a kubelet ahead of the API server.

# A repository for one minor, at pkgs.k8s.io or a mirror of it. CRI-O's are laid out alike, and are not ours to move.
per_minor='(core|k8s|kube).*/v1\.[0-9]+/'
not_ours='^[[:space:]]*#|cri-o'
public='https?://(pkgs\.k8s|pkgs\.kubernetes|packages\.kubernetes)\.io'
closed='(apt|yum)\.kubernetes\.io|packages\.cloud\.google\.com'
legacy='(apt|yum)\.kubernetes\.io|kubernetes-(xenial|el7)'

retarget() { sed -E -e "/$not_ours/b" -e "\@$per_minor@ s@/v1\.[0-9]+/@/v1.$1/@g"; }
minor_of_version() { echo "$version" | cut -d. -f2; }
moved_url() { echo "$move_to/core:/stable:/v1.$1/$2/"; }

# Prints the Kubernetes source alone, for minor $1.
source_for() {
	[ -f "$source_file" ] || fail "no $method source offers kubeadm"
	if [ -n "$move_to" ]; then moved_source "$1"; else own_source | retarget "$1"; fi | mirror=$mirror public=$public awk '
		ENVIRON["mirror"] != "" && match($0, ENVIRON["public"]) { $0 = substr($0, 1, RSTART - 1) ENVIRON["mirror"] substr($0, RSTART + RLENGTH) } 1'
}

# rewrite FILE COMMAND...: passes a file through a command. A crash leaves the old text or the new.
rewrite() {
	real=$(readlink -f "$1")
	shift
	cp -p "$real" "$real.kubehop~" # a suffix that package managers ignore
	"$@" <"$real" >"$real.kubehop~"
	flush
	if cmp -s "$real" "$real.kubehop~"; then rm "$real.kubehop~"; else mv "$real.kubehop~" "$real"; fi
	flush
}

retarget_own_source() { rewrite "$source_file" retarget "$(minor_of_version)"; }

source_kind() {
	own=$(own_source)
	if echo "$own" | grep -Eq "$public"; then echo public
	elif echo "$own" | grep -Eq "$per_minor"; then echo other
	elif echo "$own" | grep -v ^gpgkey | grep -Eq "$closed"; then echo closed
	elif echo "$own" | grep -Eq "$legacy"; then echo legacy
	else echo other
	fi
}

# begin_listing FIRST LAST makes a scratch directory, and narrows the minors to one where a single repository holds them all.
begin_listing() {
	first=$1 last=$2
	[ -f "$source_file" ] || fail "no $method source offers kubeadm"
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	chmod 755 "$scratch"
	[ "$(source_for 1)" != "$(source_for 2)" ] || last=$first
}

encoded() { base64 | tr -d '\n'; }

offers() {
	begin_listing "$@"
	kind=$(source_kind)
	echo "source $kind"
	trusted_keys
	[ "$kind" = closed ] && [ -z "$move_to" ] || list_offers
}

served_keys() {
	begin_listing "$@"
	for minor in $(seq "$last" -1 "$first"); do echo "$(key_url "$minor") $scratch/$minor.key"; done | download get_keys >/dev/null 2>&1 || true
	for file in "$scratch"/*.key; do
		[ ! -s "$file" ] || echo "key $(head -c 65536 "$file" | encoded)"
	done
}

# Downloads each line's URL to its FILE. A URL may hold a password, so it stays off the command line.
curl_each() {
	sed -e 's/["\\]/\\&/g' -e 's/^\(.*\) \(.*\)/url = "\1"\noutput = "\2"/' |
		timeout 20 curl -gfsL -K - --netrc-optional --connect-timeout 3 --max-time 5
}

wanted_minors() {
	{
		minor_of_version
		printf '%s\n' $exact | sed -n 's/.*=1\.\([0-9]*\)\..*/\1/p'
	} | sort -u
}

exact_version() { printf '%s\n' $exact | sed -n "s/^$1=//p"; }

# Prints a package's full version. The revision differs from release to release.
full_version() {
	want=$(exact_version "$1")
	available "$1" | awk -v exact="$want" -v release="${version#v}-" '
		!found && (exact == "" ? index($0, release) == 1 : $0 == exact) {print; found = 1}' | grep . ||
		fail "the package source has no $1 ${want:-${version#v}}"
}

# Prints NAME=VERSION for each package. A kubectl that is ahead, or that a rollback finds unchanged, may be from elsewhere.
wanted_packages() {
	for package in $packages; do
		have=$(installed_version "$package")
		[ -z "$exact" ] || [ "$package" != kubectl ] || [ "$have" != "$(exact_version kubectl)" ] || available kubectl | grep -qxF "$have" || continue
		full=$(full_version "$package") || exit
		[ -z "$exact" ] && newer "$have" "$full" || echo "$package=$full"
	done
}

# The kubelet's package applies systemd's presets when it is installed, and those may disable every unit that they do not
# name. The note outlives a crash.
note_enabled() {
	[ "$(systemctl is-enabled kubelet 2>/dev/null)" = enabled ] || return 0
	touch "$dir/kubelet-enabled"
	flush
}

keep_enabled() {
	[ -e "$dir/kubelet-enabled" ] || return 0
	[ "$(systemctl is-enabled kubelet 2>/dev/null)" = enabled ] || systemctl enable -q kubelet
}

# file: lib/rpm-source
# The .repo files of dnf, yum and zypper, and the keys that rpm trusts.

# Prints the settings of the section whose URL matches $1, an enabled one if there is one. Each takes one line.
section() {
	pattern=$1 awk '
		function end() { if (ours && (best == "" || bestOff && !off)) { best = text; bestOff = off } }
		/^[ \t]*([#;]|$)/ { next }
		/^\[/ { end(); text = ""; ours = off = 0; next }
		/^[ \t]/ { text = text $0; next }
		{ sub(/[ \t]*=[ \t]*/, "="); text = text (text == "" ? "" : "\n") $0 }
		/^baseurl=/ && $0 ~ ENVIRON["pattern"] && !/cri-o/ { ours = 1 }
		/^enabled=(0|[Ff]alse|no)/ { off = 1 }
		END { end(); if (best != "") print best }' "$source_file"
}

own_source() { section "$per_minor" | grep . || section 'kubernetes|k8s'; }

# The proxy and the like stay.
moved_source() {
	echo "baseurl=$(moved_url "$1" rpm)"
	own_source | grep -Ev '^(baseurl|username|password)=' || true
}

# write_repositories DIRECTORY MINOR...: they check signatures, against the keys that the node trusts or is about to.
write_repositories() {
	repositories=$1
	shift
	install -d -m 700 "$repositories"
	{ [ -z "$key" ] && stored_keys '' || echo "$key"; } >"$private/key.asc"
	for minor; do
		settings=$(source_for "$minor")
		{
			printf '%s\n' "[kubehop-$minor]" "name=kubehop-$minor" enabled=1 gpgcheck=1 "gpgkey=file://$private/key.asc" skip_if_unavailable=1
			echo "$settings" | grep -Ev '^(name|enabled|gpgcheck|pkg_gpgcheck|gpgkey|skip_if_unavailable|exclude|excludepkgs|autorefresh|service)='
		} >"$repositories/$minor.repo"
	done
}

with_moved_source() {
	url=$(moved_url "$(minor_of_version)" rpm) legacy=$legacy awk '
		function end(  i, dead) {
			for (i = 1; i <= count; i++) {
				if (held[i] !~ /^[ \t]+[^ \t]/) dead = old && held[i] ~ /^(baseurl|gpgkey|gpgcheck|username|password)[ \t]*=/
				print (dead ? "# " : "") held[i]
				if (old && i == 1) printf "baseurl=%s\ngpgcheck=1\ngpgkey=%srepodata/repomd.xml.key\n", ENVIRON["url"], ENVIRON["url"]
			}
			count = old = 0
		}
		/^\[/ { end() }
		/^baseurl/ && $0 ~ ENVIRON["legacy"] { old = 1 }
		{ held[++count] = $0 }
		END { end() }' | retarget "$(minor_of_version)"
}

move_source() { rewrite "$source_file" with_moved_source; }

# Prints rpm's names for the keys whose ID ends in $1.
key_packages() { rpm -q gpg-pubkey --qf '%{NAME}-%{VERSION}-%{RELEASE}\n' | grep -Ei "^gpg-pubkey-[0-9a-f]*$1-" || true; }
stored_keys() { for name in $(key_packages "$1"); do rpm -q "$name" --qf '%{DESCRIPTION}\n'; done; }

# The source's own key is the one that signed the kubelet.
trusted_keys() {
	signer=$(rpm -qi kubelet | sed -n 's/.*Key ID [0-9a-f]*\([0-9a-f]\{8\}\).*/\1/p' | head -n 1)
	for name in $(key_packages ''); do
		case $name in *"${signer:-none}"-*) role=keyring ;; *) role=shared ;; esac
		echo "$role $(rpm -q "$name" --qf '%{DESCRIPTION}\n' | encoded) $name"
	done
	# Only rpm's debug output has its verdict on an installed package's signature.
	rpm -qvv kubelet 2>&1 | sed -En 's/.*(Header .*[Ss]ignature.*: (NOTTRUSTED|BAD)).*/refused \1/p'
}

key_url() { source_for "$1" | sed -n 's/^baseurl=\([^ ,?]*\).*/\1/p' | sed -e "s/\$basearch/$(uname -m)/" -e 's|/*$|/repodata/repomd.xml.key|'; }

get_keys() {
	proxy=$({ own_source; cat /etc/dnf/dnf.conf /etc/yum.conf || true; } | sed -n 's/^proxy *= *//p' | head -n 1)
	[ -n "$proxy" ] || ! grep -qs '^PROXY_ENABLED="*yes' /etc/sysconfig/proxy || proxy=$(sed -n 's/^HTTPS_PROXY=//p' /etc/sysconfig/proxy | tr -d '"')
	case $proxy in *://*) export http_proxy="$proxy" https_proxy="$proxy" ;; esac
	curl_each
}

# rpm ignores a newer copy of a key that it has, so the old one goes first, once an empty database has taken the new.
trust_key() {
	mkdir -p "$dir"
	echo "$key" >"$dir/key.asc"
	rm -rf "$dir/key-trial"
	rpm_when_unlocked --dbpath "$dir/key-trial" --import "$dir/key.asc"
	for name in $(key_packages "$(echo "$fingerprint" | tail -c 9)"); do rpm_when_unlocked -e --allmatches "$name"; done
	rpm_when_unlocked --import "$dir/key.asc"
	flush
}

# file: lib/rpm
# What dnf, yum and zypper share. Each defines private_source, list_kubeadm, available and get_packages, and downloads with
# the node's settings. rpm itself installs the staged files, so no exclude or lock is lifted, and a crash can lose none.

installed_version() { rpm -q "$1" --qf '%{VERSION}-%{RELEASE}\n' | grep '^[0-9]' | sort -V | tail -n 1; }
newer() { [ "$1" != "$2" ] && [ "$(printf '%s\n' "$1" "$2" | sort -V | tail -n 1)" = "$1" ]; }

list_offers() {
	private_source "$scratch" $(seq "$first" "$last")
	list_kubeadm 2>"$scratch/output" >"$scratch/listed" || true
	sed -e 's/-[^-]*$//' -e 's/^/offer /' "$scratch/listed"
	# pkgs.k8s.io answers 403 for a minor that does not exist.
	for minor in $(seq "$first" "$last"); do
		! grep -q "^1\.$minor\." "$scratch/listed" || continue
		output=$(grep -E "kubehop-$minor([^0-9]|\$)|/v1\.$minor/" "$scratch/output") || continue
		echo "$output" | grep -Eqi '(code:|error:?) 40[34]|repomd.xml. not found|type can.t be determined|permission to access .* denied' ||
			echo "fault $minor $({ echo "$output" | grep -Ei 'signature|curl error|failed' || echo "$output"; } | head -n 1)"
	done
}

package_run_is_live() {
	for file in /run/zypp.pid /run/yum.pid /var/lib/dnf/rpmdb_lock.pid; do
		pid=$(cat "$file" 2>/dev/null) || continue
		! grep -Eqsi 'zypp|yast|yum|dnf|packagekit|python' "/proc/${pid:-0}/cmdline" || return 0
	done
	return 1
}

# rpm waits for its lock only at a terminal. It also names the lock when its database is read-only.
rpm_when_unlocked() {
	waited=0
	while :; do
		if ! package_run_is_live; then
			output=$(rpm "$@" 2>&1) && break
			case $output in *'transaction lock'*'temporarily unavailable'*) ;; *) echo "$output"; fail "rpm did not finish" ;; esac
		fi
		[ $waited -gt 0 ] || echo "waiting for another package run"
		[ $((waited += 2)) -le 600 ] || fail "Could not get lock of rpm"
		sleep 2
	done
	[ -z "$output" ] || echo "$output"
}

# rpm -K passes a package that has no signature at all.
verify() {
	output=$(rpm -Kv "$1" 2>&1) && echo "$output" | grep -Eqi 'signature, key (ID|fingerprint).*: OK$' ||
		{ echo "$output"; fail "${1##*/} is not signed by a key that the node trusts"; }
}

# Moves what has been downloaded to stage/rpm/NAME.rpm.
collect() {
	find "$private" -type f -name '*.rpm' | while read -r file; do
		verify "$file"
		mv "$file" "$dir/stage/rpm/$(rpm -qp "$file" --qf '%{NAME}').rpm"
	done
}

extract() {
	if command -v cpio >/dev/null; then
		rpm2cpio "$dir/stage/rpm/$1.rpm" | cpio -i --quiet --to-stdout "./usr/bin/$1"
	else
		rpm2archive - <"$dir/stage/rpm/$1.rpm" | tar -xzO "./usr/bin/$1"
	fi
}

fetch() {
	private_source "$dir/stage/source" $(wanted_minors)
	mkdir "$dir/stage/rpm"
	list_kubeadm >/dev/null || true # says why, if a repository cannot be read
	wanted=$(wanted_packages)
	echo "$wanted" >"$dir/stage/wanted"
	for program in kubeadm kubelet; do
		echo "$wanted" | grep -q "^$program=" || wanted="$wanted $program=$(full_version $program)"
	done
	get_packages $wanted
	collect
	rm -rf "$private"
	for program in kubeadm kubelet; do extract $program >"$dir/stage/bin/$program"; done
}

staged_files() { sed "s|\(.*\)=.*|$dir/stage/rpm/\1.rpm|" "$dir/stage/wanted"; }

# Prints the packages that these files need, and that the node lacks or has too old.
unmet() { rpm -U --test --replacepkgs --oldpackage "$@" 2>&1 | awk '/ is needed by / {print $1}' | sort -u; }

# The flags make a second run finish a transaction that was interrupted, which leaves two versions installed.
install_programs() {
	set -- $(staged_files)
	needed=" $(unmet "$@" | tr '\n' ' ')"
	for file in "$dir"/stage/rpm/*.rpm; do
		name=$(basename "$file" .rpm)
		case $name in kubeadm | kubelet | kubectl) continue ;; esac
		case $needed in *" $name "*) ;; *) [ "$(rpm -q "$name" | wc -l)" -gt 1 ] || continue ;; esac
		set -- "$@" "$file"
	done
	note_enabled
	trap keep_enabled EXIT
	rpm_when_unlocked -Uv --replacepkgs ${exact:+--oldpackage} "$@"
	keep_enabled
	trap - EXIT
	move_locks $(for file; do basename "$file" .rpm; done)
	retarget_own_source
}

# move_locks PACKAGE...: version locks follow the installed version. zypper's locks are by name, and stay as they are.
move_locks() {
	lists=$(sed -n 's/^locklist *= *//p' /etc/dnf/plugins/versionlock.conf /etc/yum/pluginconf.d/versionlock.conf 2>/dev/null || true)
	for package; do
		now=$(installed_version "$package")
		for list in $lists; do
			[ ! -f "$list" ] || rewrite "$list" sed -E "s/^(([0-9]+:)?$package-([0-9]+:)?)[0-9].*/\1$now.*/"
		done
		[ ! -f /etc/dnf/versionlock.toml ] || rewrite /etc/dnf/versionlock.toml awk -v name="\"$package\"" -v now="$now" '
			$1 == "name" { ours = $3 == name }
			$1 == "key" || $1 == "comparator" { last[$1] = $3 }
			ours && $1 == "value" && last["key"] == "\"evr\"" && last["comparator"] == "\"=\"" { $0 = "value = \"" now "\"" } 1'
	done
}

# file: lib/yum-family
# What dnf and yum share. Each defines private_manager and download_only.

private_source() {
	private=$1
	shift
	write_repositories "$private/repos" "$@"
}

# A line that is too long is folded, so the listing is read as words.
listed() {
	private_manager list --showduplicates "$1" | tr -s ' \t' '\n' | awk -v name="$1." '
		index(package, name) == 1 && package !~ /\.src$/ && /^kubehop-/ { sub(/^0:/, "", version); print version }
		{ package = version; version = $0 }' | sort -urV
}

list_kubeadm() { listed kubeadm; }
available() { listed "$1" 2>/dev/null; }

get_packages() {
	for action in install reinstall downgrade; do
		names=""
		for package; do
			have=$(installed_version "${package%=*}") needs=install
			[ "$have" != "${package#*=}" ] || needs=reinstall
			! newer "$have" "${package#*=}" || needs=downgrade
			[ $needs != $action ] || names="$names ${package%=*}-${package#*=}"
		done
		[ -z "$names" ] || { download_only $action $names; collect; }
	done
}

# file: methods/dnf
# dnf 4 or 5 with repositories, cache, logs and locks of its own under $private.
private_manager() {
	case $(readlink -f "$(command -v dnf)") in
	*dnf5) set -- '--setopt=disable_excludes=*' "--setopt=system_cachedir=$private/cache" "$@" ;;
	*) set -- --disableexcludes=all "--setopt=persistdir=$private/state" "$@" ;;
	esac
	download dnf -y --noplugins "--setopt=reposdir=$private/repos" "--setopt=cachedir=$private/cache" "--setopt=logdir=$private/log" \
		--setopt=install_weak_deps=0 --setopt=keepcache=1 --setopt=timeout=15 "$@"
}

download_only() { private_manager "--setopt=destdir=$private/downloads" "$@" --downloadonly; }

# file: lib/put-in-place
# put_in_place FROM TO. A crash leaves the old file or the new, and a running program cannot be written to anyway.
put_in_place() {
	if ! { mkdir -p "${2%/*}" && cp -pP "$1" "$2.kubehop~" && same_label "$2" "$2.kubehop~" && flush_under "${2%/*}" && mv -T "$2.kubehop~" "$2"; }; then
		rm -f "$2.kubehop~"
		return 1
	fi
	! has restorecon || restorecon "$2" || true
}

# file: lib/runtime-files
drop_ins=/etc/systemd/system/$runtime_unit.service.d

is_there() { [ -f "$1" ] || [ -L "$1" ]; }

same_file() {
	if [ -L "$1" ] || [ -L "$2" ]; then [ "$(readlink "$1")" = "$(readlink "$2")" ]; else cmp -s "$1" "$2"; fi
}

# keep_files DIRECTORY copies the files that standard input names, and what those that are links lead to. It also notes
# the ones that do not exist.
keep_files() {
	while read -r file; do
		[ ! -d "$file" ] || continue
		echo "$file"
		[ ! -L "$file" ] || [ ! -f "$file" ] || readlink -f "$file"
	done | sort -u >"$1/list"
	while read -r file; do
		is_there "$file" || continue
		mkdir -p "$1/files${file%/*}"
		cp -pP "$file" "$1/files$file"
	done <"$1/list"
}

# bring_back DIRECTORY PATTERN makes the kept files whose paths match what they were. One failure does not stop the rest.
bring_back() {
	grep -E "$2" "$1/list" | {
		failed=0
		while read -r file; do
			if ! is_there "$1/files$file"; then
				rm -f "$file" || failed=1
			elif ! same_file "$1/files$file" "$file"; then
				# The disk may have no room for both.
				put_in_place "$1/files$file" "$file" || { rm -f "$file" && put_in_place "$1/files$file" "$file"; } || failed=1
			fi
		done
		return $failed
	}
}

# file: lib/runtime-packages
# What all package managers share for the runtime. Each defines, beside what a method must:
#
#   runtime_sources          prints the files of the node's package sources
#   describe_package FILE    prints NAME VERSION
#   files_of NAME            prints an installed package's files
#   is_edited FILE           says whether a package's file differs from what was installed
#
# The new packages are staged in $staged/new, and those that they replace in $staged/old.

# These go back with the runtime. A library that it needed does not.
is_runtime_package() { case $1 in "$runtime_package" | containerd* | runc | crun | conmon | cri-o*) ;; *) return 1 ;; esac; }

crio_source='cri-o.*/v1\.[0-9]+/'

# CRI-O has a repository for each minor.
with_next_crio() {
	if [ "$runtime_unit" = crio ]; then sed -E "/^[[:space:]]*#/b; \@$crio_source@ s@/v1\.[0-9]+/@/v$runtime_version/@g"; else cat; fi
}

# copy_sources DIRECTORY. Only these copies name a mirror.
copy_sources() {
	install -d -m 700 "$1"
	for file in $(runtime_sources); do
		with_next_crio <"$file" | instead=$runtime_source awk '
			ENVIRON["instead"] != "" && match($0, /https?:\/\/download\.opensuse\.org\/repositories\/isv:\/cri-o:\/stable:/) {
				$0 = substr($0, 1, RSTART - 1) ENVIRON["instead"] substr($0, RSTART + RLENGTH)
			} 1' >"$1/$(echo "${file#/}" | tr / -)"
	done
}

crio_source_files() { [ "$runtime_unit" != crio ] || for file in $(runtime_sources); do grep -El "^[^#]*$crio_source" "$file" || true; done; }

# Prints the newest of the versions on standard input that is a build of the wanted release.
newest_build() { grep -E "^([0-9]+:)?$(echo "$runtime_version" | sed 's/\./\\./g')([^0-9]|\$)" | sort -V | tail -n 1; }

lacks_runtime() {
	[ "$runtime_unit" != crio ] || fail "the package source has no $runtime_package $runtime_version; it must be CRI-O's own, with the minor in its address"
	fail "the package source has no $runtime_package $runtime_version"
}

# Prints the staged packages that the node does not have yet.
packages_to_install() {
	for file in "$staged"/new/*; do
		set -- $(describe_package "$file")
		have=$(installed_version "$1")
		[ "$1" != "$runtime_package" ] && [ -n "$have" ] && ! newer "$2" "$have" || echo "$file"
	done
}

# Prints the installed packages of the runtime that the staged ones replace.
replaced_packages() {
	for file in $(packages_to_install); do
		set -- $(describe_package "$file")
		! is_runtime_package "$1" || [ -z "$(installed_version "$1")" ] || echo "$1"
	done
}

# Prints the file of an installed package, if it is here. An earlier step of this hop may have installed it.
staged_copy_of() {
	for file in "$dir"/runtime/*/staged/old/* "$dir"/runtime/*/staged/new/*; do
		[ ! -f "$file" ] || [ "$(describe_package "$file")" != "$1 $(installed_version "$1")" ] || { echo "$file"; return 0; }
	done
	return 1
}

# A package replaces its unit, whatever has been written into it. Such a unit goes on under /etc.
plan_package_install() {
	unit_file=$(unit_value FragmentPath)
	case $unit_file in /etc/*) ;; *) ! is_edited "$unit_file" || cp -p "$unit_file" "$kept/edited-unit" ;; esac
	echo "/etc/systemd/system/$runtime_unit.service"
	crio_source_files
	{
		for name in $(replaced_packages); do files_of "$name"; done
		(cd "$staged/root" && find . ! -type d | cut -c 2-)
	} | grep '^/' | grep -Ev '^/usr/share/(doc|man|licenses)/|/\.build-id/'
}

finish_package_install() {
	if [ -e "$kept/edited-unit" ]; then
		put_in_place "$kept/edited-unit" "/etc/systemd/system/$runtime_unit.service"
		echo "the package's unit had been edited, and is now /etc/systemd/system/$runtime_unit.service"
	fi
	for file in $(crio_source_files); do rewrite "$file" with_next_crio; done
}

# file: lib/runtime-rpm
# What dnf, yum and zypper share for the runtime. Each defines open_sources, builds_of and download_build. Their own check
# of signatures is off, as it would import keys. Each file is checked against the keys that the node trusts instead.

describe_package() { rpm -qp "$1" --qf '%{NAME} %{VERSION}-%{RELEASE}\n'; }
files_of() { rpm -ql "$1"; }
is_edited() { rpm -V "$runtime_package" 2>/dev/null | grep -q "^..5.* \(/usr\)\?${1#/usr}\$"; }

# gather DIRECTORY moves there what has been downloaded.
gather() {
	find "$private" -type f -name '*.rpm' | while read -r file; do
		verify "$file"
		mv "$file" "$1"
	done
}

unpack_rpm() {
	if has cpio; then rpm2cpio "$1" | (cd "$staged/root" && cpio -idu --quiet); else rpm2archive - <"$1" | tar -xzf - -C "$staged/root"; fi
}

fetch_runtime() {
	private=$staged/source
	mkdir -p "$private" "$staged/new" "$staged/old"
	echo "downloading $runtime_title"
	open_sources
	build=${runtime_package_version:-$(builds_of "$runtime_package" | newest_build)}
	builds_of "$runtime_package" | sed 's/^[0-9]*://' | grep -qxF "${build#*:}" && [ -n "$build" ] || lacks_runtime
	download_build "$runtime_package" "${build#*:}"
	gather "$staged/new"
	for name in $(unmet "$staged"/new/*.rpm); do
		needed=$(builds_of "$name" | sort -V | tail -n 1)
		[ -n "$needed" ] || fail "Unmet dependencies: $name"
		download_build "$name" "${needed#*:}"
		gather "$staged/new"
	done
	for file in "$staged"/new/*.rpm; do
		! is_runtime_package "$(describe_package "$file" | cut -d' ' -f1)" || unpack_rpm "$file"
	done
	for name in $(replaced_packages); do
		have=$(installed_version "$name")
		if builds_of "$name" | sed 's/^[0-9]*://' | grep -qxF "$have"; then
			download_build "$name" "$have"
			gather "$staged/old"
		else
			echo "warning: the package source no longer has $name $have, so only its files could be put back, and rpm would go on listing the new version"
		fi
	done
	rm -rf "$private"
}

plan_install() {
	mkdir "$kept/packages"
	for name in $(replaced_packages); do
		if copy=$(staged_copy_of "$name"); then cp "$copy" "$kept/packages/$name.rpm"; else touch "$kept/lacks-packages"; fi
	done
	plan_package_install
}

await_installer() { rpm_when_unlocked -U --test --replacepkgs --oldpackage $(packages_to_install); }

install_rpms() {
	rpm_when_unlocked -Uv --replacepkgs --oldpackage "$@"
	move_locks $(for file; do describe_package "$file" | cut -d' ' -f1; done)
}

install_runtime() {
	install_rpms $(packages_to_install)
	finish_package_install
}

undo_install() { [ ! -e "$kept/lacks-packages" ] && install_rpms "$kept"/packages/*.rpm; }

# file: lib/runtime-yum-family
# What dnf and yum share for the runtime. Each defines runtime_sources.

open_sources() { copy_sources "$private/repos"; }

# A line that is too long is folded, so the listing is read as words.
builds_of() {
	private_manager --nogpgcheck '--setopt=*.skip_if_unavailable=1' list --showduplicates "$1" 2>/dev/null | tr -s ' \t' '\n' | awk -v name="$1" '
		/^Available/ { available = 1 }
		/^Installed/ { available = 0 }
		{ bare = package; sub(/\.[^.]*$/, "", bare) }
		available && bare == name && package !~ /\.src$/ { print build }
		{ package = build; build = $0 }'
}

# download_build NAME VERSION
download_build() {
	have=$(installed_version "$1") action=install
	[ "$have" != "$2" ] || action=reinstall
	! newer "$have" "$2" || action=downgrade
	download_only --nogpgcheck '--setopt=*.skip_if_unavailable=1' $action "$1-$2"
}

# file: lib/runtime-by-dnf
runtime_sources() { ls /etc/yum.repos.d/*.repo /etc/distro.repos.d/*.repo 2>/dev/null || true; }

# file: lib/runtime-stage
# A runtime's method is one of the files lib/runtime-by-*. Each defines:
#
#   fetch_runtime       downloads and verifies, and unpacks the release under $staged/root
#   plan_install        prints every file that the install may write or remove, and keeps what undo_install needs
#   await_installer     waits for whatever would delay the install
#   install_runtime     installs, while the unit is held
#   undo_install        takes back what copying the old files does not

staged=$dir/runtime/$runtime_version/staged
kept=$dir/runtime/$runtime_version/kept

staged_runtime() { find "$staged/root" -type f -path "*bin/$runtime_unit" | head -n 1; }

# For CRI-O, the version is only a minor.
is_target() { case $1. in "$runtime_version".*) ;; *) return 1 ;; esac; }

# Fetches the release, unless it was staged in the same way and is whole: a power cut may have truncated it.
need_runtime() {
	need_cri_client
	has tar || fail "this node has no tar, which unpacks $runtime_title"
	way="$runtime_origin $runc_version"
	[ "$(cat "$staged/way" 2>/dev/null)" != "$way" ] || ! sha256sum -c --status "$staged.sha256" 2>/dev/null || return 0
	rm -rf "$staged" "$staged.sha256"
	mkdir -p "$staged/root"
	echo "$way" >"$staged/way"
	fetch_runtime
	fetched=$(staged_runtime)
	[ -n "$fetched" ] || fail "the download of $runtime_title has no program $runtime_unit"
	said=$("$fetched" --version 2>&1) ||
		fail "the staged $runtime_title does not run: $(echo "$said" | head -n 1); it may need newer libraries, or noexec may forbid programs in ${dir%/*}"
	is_target "$(version_of "$fetched")" || fail "the staged $runtime_unit is $(version_of "$fetched"), not $runtime_version"
	find "$staged" -type f -exec sha256sum {} + >"$staged.new"
	flush
	mv "$staged.new" "$staged.sha256"
}

# file: lib/runtime-trial
# Whether a new runtime accepts the node's configuration, asked beside the one that runs.

runtime_args=${0%/*}/args

# A containerd that started on empty state would remove the sockets that its configuration names, and collect as garbage
# all that a snapshotter of the node holds. So it gets a root of its own, with the node's programs and a copy of /etc.
# make_trial_root DIRECTORY_OF_PROGRAMS
make_trial_root() {
	jail=$scratch/root
	mkdir -p "$jail"
	mount -t tmpfs -o mode=755 tmpfs "$jail" # snapshotters look for the mount that they are on
	for place in dev proc sys/fs/cgroup run tmp var/lib trial; do mkdir -p "$jail/$place"; done
	ln -s ../run "$jail/var/run"
	for place in /usr /bin /sbin /lib /lib64; do
		[ ! -d $place ] || { mkdir "$jail$place" && read_only $place "$jail$place"; }
	done
	read_only "$1" "$jail/trial"
	read_only /sys/fs/cgroup "$jail/sys/fs/cgroup"
	mount -t proc proc "$jail/proc"
	for place in /dev/null /dev/urandom; do touch "$jail$place" && mount --bind $place "$jail$place"; done
	cp -ax /etc "$jail"
	# The configuration may lie elsewhere, or be a link that leaves /etc. Nothing is written through a link, which leads to the node.
	named=$(tr '\0' '\n' <"$runtime_args" | sed -En -e 's/^--?(c|config)=//p' -e '/^--?(c|config)$/{n;p;}')
	named=${named:-/etc/containerd/config.toml}
	for place in /etc/containerd "$named" $(find /etc/containerd/ -type l -xtype f 2>/dev/null); do
		real=$(readlink -e "$place") || continue
		[ -e "$jail$real" ] || { mkdir -p "$jail${real%/*}" && cp -a "$real" "$jail$real"; }
	done
	# Without its file, containerd would start on its defaults.
	[ ! -e "$named" ] || chroot "$jail" test -e "$named" || fail "$named cannot be reached from a root of its own"
}

trial_is_decided() { cri_answers || grep -q 'failed to load plugin.*io\.containerd\.grpc\.v1\.cri' "$scratch/containerd/output"; }

# start_on_empty_state PROGRAM
start_on_empty_state() {
	loop_back_all_addresses
	make_trial_root "${1%/*}"
	# The path of a socket must be short. This also hides the node's own from the client.
	mount -t tmpfs -o mode=700 tmpfs /run
	ln -s "$jail" /run/trial
	endpoint=unix:///run/trial${endpoint#unix://}
	in_background containerd xargs -0 -a "$runtime_args" env "PATH=/trial:$PATH" chroot "$jail" "/trial/${1##*/}"
	within 60 ended_or containerd trial_is_decided || true
	! cri_answers || return 0
	runtime_complaints <"$scratch/containerd/output" | grep . || last_words "$scratch/containerd/output"
	return 1
}

# parses_configuration PROGRAM
parses_configuration() {
	case $runtime_unit in containerd) words='config dump' ;; *) words=config ;; esac
	said=$(xargs -0 -a "$runtime_args" sh -c "\"\$0\" \"\$@\" $words" "$1" 2>&1 >/dev/null)
}

# try_runtime PROGRAM
try_runtime() {
	present=$(running_runtime)
	[ -n "$present" ] || fail "$runtime_unit does not run, so its settings are unknown; see \`systemctl status $runtime_unit\`"
	(umask 077 && args_of "$runtime_unit" | tr '\n' '\0' >"$runtime_args")
	if [ "$runtime_unit" = containerd ]; then
		if can_isolate && has chroot; then
			said=$(isolated start_on_empty_state "$1" 2>&1) && return 0
			# If the present one fails too, the cause is the want of a device or a socket, as with devmapper or zfs.
			! isolated start_on_empty_state "$present" >/dev/null 2>&1 || fail "the target rejects a setting: $runtime_title says: $said"
			echo "warning: $runtime_title only had its configuration parsed, as even the present one does not start alone: $(echo "$said" | head -n 1)"
		else
			echo "warning: $runtime_title only had its configuration parsed, as this node cannot start it in namespaces of its own"
		fi
	fi
	parses_configuration "$1" || fail "the target rejects a setting: $runtime_title says: $(echo "$said" | tail -n 1 | cut -c 1-600)"
}

# file: steps/stage-runtime
run_if_isolated "$@"

need_runtime
# Beneath Docker, containerd has yet to get its configuration for Kubernetes.
[ "$skips_trial" = true ] || [ $runtime = docker ] || try_runtime "$(staged_runtime)"
echo "staged $runtime_title"
