set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
skips_trial=false
method=apt
packages='kubeadm kubelet'
exact=''
source_file=/etc/kubernetes.source
move_to=https://new.example
mirror=https://mirror.example
key=KEY
keyring=/etc/apt/keyrings/kubernetes-apt-keyring.gpg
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

# file: lib/apt-source
# apt's sources, in one line or as deb822 stanzas, and their keyrings.

deb822() { [ "${1##*.}" = sources ]; }

# Prints the entries of the source file that match $1.
entries() {
	if deb822 "$source_file"; then
		grep -v '^#' "$source_file" | pattern=$1 awk -v RS= -v ORS='\n\n' '$0 ~ ENVIRON["pattern"] && !/cri-o|Enabled: *no/'
	else
		grep -Ev "$not_ours" "$source_file" | grep -E "$1" | retarget 0 | sort -u
	fi
}

own_source() {
	for pattern in "$per_minor" 'kubernetes|k8s'; do
		[ -z "$(entries "$pattern")" ] || { entries "$pattern"; return; }
	done
}

moved_source() {
	if deb822 "$source_file"; then
		printf '%s\n' 'Types: deb' "URIs: $(moved_url "$1" deb)" 'Suites: /' "Signed-By: $keyring"
	else
		echo "deb [signed-by=$keyring] $(moved_url "$1" deb) /"
	fi
}

# Comments out the legacy entries of text in the format of file $1.
without_legacy() {
	if deb822 "$1"; then
		legacy=$legacy awk -v RS= '
			{ live = "\n" $0; gsub(/\n#[^\n]*/, "", live) }
			live ~ ENVIRON["legacy"] { gsub(/\n/, "\n# "); $0 = "# " $0 }
			{ print (NR > 1 ? "\n" : "") $0 }'
	else
		legacy=$legacy awk '!/^[ \t]*#/ && $0 ~ ENVIRON["legacy"] { $0 = "# " $0 } 1'
	fi
}

with_moved_source() {
	without_legacy "$source_file" | retarget "$(minor_of_version)"
	[ -z "$(entries "$per_minor")" ] || return 0
	! deb822 "$source_file" || echo
	moved_source "$(minor_of_version)"
}

move_source() {
	rewrite "$source_file" with_moved_source
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
		! grep -Eqs "^[^#]*($legacy)" "$file" || rewrite "$file" without_legacy "$file"
	done
}

trusted_keys() {
	named=$(own_source | sed -n -e 's/.*signed-by=\([^] ,]*\).*/\1/p' -e 's/^Signed-By: *\([^ ,]*\).*/\1/p' | head -n 1)
	case $kind in closed | legacy) named=$keyring ;; esac # the one that the moved source will name
	if [ -n "$named" ]; then
		case $named in /*) echo "keyring $(cat "$named" 2>/dev/null | encoded) $named" ;; esac
	elif ! own_source | grep -q ^Signed-By:; then
		for file in /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d/*; do
			case ${file##*/} in debian-* | ubuntu-*) continue ;; esac
			[ ! -f "$file" ] || echo "shared $(encoded <"$file") $file"
		done
	fi
}

key_url() { source_for "$1" | grep -Eo '(https?|file):/[^ ]*' | head -n 1 | sed 's|/*$|/Release.key|'; }

# apt's own downloader knows its proxies and logins, but takes URLs only as arguments.
get_keys() {
	list=$(cat)
	case $list in *@*) echo "$list" | curl_each; return ;; esac
	set --
	while read -r url file; do set -- "$@" "$url" "$file" ""; done <<LIST
$list
LIST
	timeout 20 /usr/lib/apt/apt-helper -o Acquire::Retries=0 download-file "$@"
}

# $key also holds the other keys that the keyring had.
trust_key() {
	mkdir -p "${keyring%/*}"
	[ -e "$keyring" ] || install -m 644 /dev/null "$keyring"
	rewrite "$keyring" key_as_stored
}

key_as_stored() {
	case $keyring in
	*.asc) echo "$key" ;;
	*) echo "$key" | sed -e '1,/^$/d' -e '/^[=-]/d' | base64 -d ;;
	esac
}

# file: methods/apt
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1

# apt with a source list and cache of its own under $private. That list lacks the node's default release.
private_apt() {
	program=$1
	shift
	download "$program" -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$private/sources" \
		-o "Dir::State::Lists=$private/lists" -o "Dir::Cache=$private/cache" -o "Dir::Cache::Archives=$private/cache/archives" \
		-o DPkg::Lock::Timeout=600 -o Acquire::Languages=none -o Dpkg::Use-Pty=0 -o APT::Default-Release= "$@"
}

# The node's hooks are for its own lists, and may change anything. No option empties a list, so that takes a file.
private_update() {
	printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success Post-Invoke-Stats >"$private/no-hooks.conf"
	private_apt apt-get update -c "$private/no-hooks.conf" "$@"
}

# private_source DIRECTORY MINOR...
private_source() {
	private=$1
	shift
	mkdir -p "$private/lists/partial" "$private/cache/archives/partial"
	install -d -m 700 "$private/sources"
	for minor; do source_for "$minor" >"$private/sources/$minor.${source_file##*.}"; done
}

list_offers() {
	private_source "$scratch" $(seq "$first" "$last")
	if [ -n "$key" ]; then
		echo "$key" >"$scratch/key.asc"
		sed -i -E -e 's/signed-by=[^] ]*//' -e 's/^([[:space:]]*deb) +([^[ ])/\1 [] \2/' -e "s|^([[:space:]]*deb) +\[|\1 [signed-by=$scratch/key.asc |" \
			-e '/^Signed-By:/d' -e "s|^URIs:|Signed-By: $scratch/key.asc\n&|" "$scratch"/sources/*
	fi
	private_update -o Acquire::Retries=0 -o Acquire::http::Timeout=15 -o Acquire::https::Timeout=15 2>&1 |
		awk -v minor="$first" -v first="$first" -v last="$last" '
			/^Err:/ {
				asked = 1
				if (match($2, /\/v1\.[0-9]+\//)) minor = substr($2, RSTART + 4, RLENGTH - 5)
				getline
				if ($1 != 404 && $1 != 403) print "fault", minor, $0
			}
			/^E:/ && !asked { asked = 1; for (minor = first; minor <= last; minor++) print "fault", minor, $0 }'
	available kubeadm | sed -e 's/-[^-]*$//' -e 's/^/offer /'
}

available() { private_apt apt-cache madison "$1" | awk '{print $3}'; }
installed_version() { dpkg-query -W -f '${Version}' "$1" 2>/dev/null || true; }
newer() { dpkg --compare-versions "$1" gt "$2"; }

# Prints the installed version of a package that has not been removed.
present_version() { dpkg-query -W -f '${Status} ${Version}\n' "$1" 2>/dev/null | awk '$3 != "config-files" {print $4}'; }

# with_dependencies NAME=VERSION...: adds cri-tools and kubernetes-cni, if these packages need later ones than the node has.
# Left to itself, apt does not move a dependency that is pinned, and from 3.1 not one that is held.
with_dependencies() {
	[ $# != 0 ] || return 0
	echo "$@"
	private_apt apt-cache show "$@" | sed -n 's/^\(Pre-\)\{0,1\}Depends://p' | tr , '\n' | sed 's/([<=>]*/ & /' | tr -d '()' |
		while read -r name relation least; do
			case $name in cri-tools | kubernetes-cni) ;; *) continue ;; esac
			have=$(present_version "$name")
			[ -z "$have" ] || { [ -n "$least" ] && ! dpkg --compare-versions "$have" "$relation" "$least"; } || continue
			available "$name" | sort -V | tail -n 1 | sed "s/^/$name=/"
		done | sort -u
}

apt_install() {
	private_apt apt-get install -y --reinstall --no-remove --no-install-recommends --ignore-hold ${exact:+--allow-downgrades} \
		--allow-change-held-packages -o APT::Get::AutomaticRemove=false -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

# It takes no lock, as the hop before may be installing.
fetch() {
	private_source "$dir/stage/apt" $(wanted_minors)
	private_update || [ -n "$exact" ] # which may name a minor that has no repository
	wanted=$(wanted_packages)
	apt_install --download-only -o Debug::NoLocking=true $(with_dependencies $wanted)
	for program in kubeadm kubelet; do
		full=$(full_version $program)
		ls "$private/cache/archives/${program}_"*.deb >/dev/null 2>&1 ||
			(cd "$private/cache/archives" && private_apt apt-get download "$program=$full")
		dpkg-deb --fsys-tarfile "$private/cache/archives/${program}_"*.deb | tar -xO "./usr/bin/$program" >"$dir/stage/bin/$program"
	done
}

# when_unlocked COMMAND...: neither dpkg nor apt-mark waits for another package run.
when_unlocked() {
	waited=0
	until output=$("$@" 2>&1); do
		case $output in *'locked by'* | *'Could not get lock'*) ;; *) echo "$output"; return 1 ;; esac
		[ $waited -gt 0 ] || echo "waiting for another package run"
		[ $((waited += 2)) -le 600 ] || fail "Could not get lock of dpkg"
		sleep 2
	done
}

# apt refuses to work after an interrupted dpkg, whose journal is then left in this directory, and cannot reinstall a
# package that is only unpacked. If dpkg cannot finish, apt may still, or else says why.
finish_dpkg() {
	[ -n "$(find /var/lib/dpkg/updates -name '[0-9]*'; dpkg --audit 2>&1 || true)" ] || return 0
	when_unlocked dpkg --force-confdef --force-confold --configure -a || true
}

# Installing a held package clears its hold. The list outlives a crash, and stays until the holds are back.
save_holds() {
	on_hold=$(apt-mark showhold)
	{ cat "$holds" 2>/dev/null || true; echo "$on_hold"; } | grep -Ex 'kubeadm|kubelet|kubectl|cri-tools|kubernetes-cni' | sort -u >"$holds.new"
	flush
	mv "$holds.new" "$holds"
	flush
}

restore_holds() {
	[ ! -s "$holds" ] || when_unlocked apt-mark hold $(cat "$holds")
	flush
	rm -f "$holds"
}

install_programs() {
	private=$dir/stage/apt holds=${dir%/*}/holds
	wanted=$(wanted_packages)
	save_holds
	note_enabled
	trap 'keep_enabled || true; restore_holds' EXIT
	finish_dpkg
	apt_install $(with_dependencies $wanted)
	keep_enabled
	restore_holds
	trap - EXIT
	# From 1.32 kubeadm does not depend on cri-tools, and the next autoremove would take crictl away.
	[ -z "$(private_apt apt-mark showauto cri-tools 2>/dev/null)" ] || private_apt apt-mark manual cri-tools
	retarget_own_source
}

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

# file: lib/runtime-by-apt
runtime_sources() { ls /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources 2>/dev/null || true; }
describe_package() { dpkg-deb -W --showformat '${Package} ${Version}\n' "$1"; }
files_of() { dpkg-query -L "$1"; }
is_edited() { dpkg --verify "$runtime_package" 2>/dev/null | grep -q "^..5.* \(/usr\)\?${1#/usr}\$"; }

# Prints runc=VERSION if runc is a package of its own, and apt would update it. A distribution's containerd accepts
# almost any runc, so apt would leave the old one.
later_runc() {
	have=$(present_version runc)
	[ "$runtime_unit" = containerd ] && [ -n "$have" ] || return 0
	candidate=$(private_apt apt-cache policy runc | awk '$1 == "Candidate:" && $2 != "(none)" {print $2}')
	[ -z "$candidate" ] || ! newer "$candidate" "$have" || echo "runc=$candidate"
}

fetch_runtime() {
	private=$staged/apt
	mkdir -p "$private/lists/partial" "$private/cache/archives/partial" "$staged/new" "$staged/old"
	copy_sources "$private/sources"
	echo "downloading $runtime_title"
	private_update -qq || true # a source that has nothing to do with the runtime may be broken
	build=${runtime_package_version:-$(available "$runtime_package" | newest_build)}
	available "$runtime_package" | grep -qxF "${build:-none}" || lacks_runtime
	runc=$(later_runc)
	if [ -n "$runc" ] && ! apt_install --simulate --allow-downgrades "$runc" "$runtime_package=$build" >/dev/null 2>&1; then
		echo "warning: runc stays as it is, as apt cannot install $runc with $runtime_title"
		runc=""
	fi
	apt_install --download-only --allow-downgrades -o Debug::NoLocking=true $runc "$runtime_package=$build"
	# apt copies nothing from a source that is a directory, so each package is asked for by name.
	apt_install --simulate --allow-downgrades $runc "$runtime_package=$build" | sed -n 's/^Inst \([^ ]*\) [^(]*(\([^ ]*\) .*/\1=\2/p' >"$private/wanted"
	find "$private/cache/archives" -maxdepth 1 -name '*.deb' -exec mv {} "$staged/new" \;
	(cd "$staged/new" && private_apt apt-get download -qq -o APT::Sandbox::User=root $(cat "$private/wanted"))
	for file in "$staged"/new/*.deb; do
		! is_runtime_package "$(describe_package "$file" | cut -d' ' -f1)" || dpkg-deb -x "$file" "$staged/root"
	done
	for name in $(replaced_packages); do
		have=$(installed_version "$name")
		! available "$name" | grep -qxF "$have" || (cd "$staged/old" && private_apt apt-get download -o APT::Sandbox::User=root "$name=$have")
	done
	rm -rf "$private"
}

# repack NAME FILE builds a package from its installed files, as Debian and Ubuntu drop a version once it is superseded.
repack() (
	tree=$kept/repack
	mkdir -p "$tree/DEBIAN"
	dpkg-query -s "$1" | awk '/^[^ ]/ { skip = /^(Status|Conffiles|Config-Version):/ } !skip' >"$tree/DEBIAN/control"
	for part in preinst postinst prerm postrm triggers md5sums conffiles; do
		[ ! -f "/var/lib/dpkg/info/$1.$part" ] || cp -p "/var/lib/dpkg/info/$1.$part" "$tree/DEBIAN/$part"
	done
	files_of "$1" | grep '^/' | while read -r file; do
		if [ -d "$file" ]; then mkdir -p "$tree$file"; elif is_there "$file"; then cp -pP "$file" "$tree$file"; fi
	done
	# With the operator's text in here, dpkg would take that for the packager's, and replace it at a later update.
	grep -s '^/' "$tree/DEBIAN/conffiles" | while read -r file; do
		rm -f "$tree$file"
		mkdir -p "$tree${file%/*}"
		echo "# $1" >"$tree$file"
	done
	dpkg-deb -Znone --build "$tree" "$2" >/dev/null
	rm -rf "$tree"
)

plan_install() {
	mkdir "$kept/packages"
	apt-mark showhold >"$kept/all-holds"
	for file in $(packages_to_install); do describe_package "$file" | cut -d' ' -f1; done | grep -xFf "$kept/all-holds" >"$kept/holds" || true
	for name in $(replaced_packages); do
		if copy=$(staged_copy_of "$name"); then cp "$copy" "$kept/packages/$name.deb"; else repack "$name" "$kept/packages/$name.deb"; fi
	done
	plan_package_install
}

await_installer() { when_unlocked dpkg --force-confdef --force-confold --configure -a || fail "dpkg cannot finish an earlier package run"; }

# dpkg itself installs the files, so that it takes no network and runs none of apt's hooks. It clears a package's hold.
install_debs() {
	installed=0
	when_unlocked dpkg --force-confdef --force-confold --install "$@" || installed=$?
	[ ! -s "$kept/holds" ] || when_unlocked apt-mark hold $(cat "$kept/holds")
	return $installed
}

install_runtime() {
	install_debs $(packages_to_install)
	finish_package_install
}

undo_install() {
	finish_dpkg
	install_debs "$kept"/packages/*.deb
}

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
