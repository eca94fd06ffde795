set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
skips_trial=false
runtime_unit=containerd
runtime_version=2.3.9
runtime_title='containerd 2.3.9'
runtime_origin=archive
runtime_dir=/usr/bin
runtime_archive=containerd-2.3.9-linux-amd64.tar.gz
runtime_source=https://containerd
runc_version=1.4.3
runc_file=runc.amd64
runc_source=https://runc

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

# file: lib/runtime-by-binaries
# containerd from upstream's archive, and runc from its release.

archive_drop_in=$drop_ins/zz-kubehop-archive.conf

# get_release_file TITLE URL_OF_THE_RELEASE FILE FILE_OF_CHECKSUMS
get_release_file() {
	echo "downloading $1"
	get_url --retry 3 -o "$staged/$3" "$2/$3" || fail "$1 cannot be downloaded from $2"
	sums=$(get_url --retry 3 "$2/$4") || fail "the checksum of $1 cannot be downloaded from $2"
	sum=$(echo "$sums" | awk -v file="$3" '{ sub(/^\*/, "", $2); sub(/.*\//, "", $2) } $2 == file { print $1; exit }')
	echo "$sum  $staged/$3" | sha256sum -c --status 2>/dev/null || fail "$1 does not match its checksum"
}

from_bundle() { cp "$dir/bundle/$1" "$2" || fail "the bundle's $1 has not been delivered"; }

fetch_runtime() {
	if [ -n "$runtime_source" ]; then
		get_release_file "$runtime_title" "$runtime_source/v$runtime_version" "$runtime_archive" "$runtime_archive.sha256sum"
	else
		from_bundle "$runtime_archive" "$staged/$runtime_archive"
	fi
	tar -xzf "$staged/$runtime_archive" -C "$staged/root" --no-same-owner
	rm "$staged/$runtime_archive"
	chmod 755 "$staged"/root/bin/*
	[ -n "$runc_version" ] || return 0
	if [ -n "$runc_source" ]; then
		get_release_file "runc $runc_version" "$runc_source/v$runc_version" "$runc_file" runc.sha256sum
	else
		from_bundle "runc-$runc_version" "$staged/$runc_file"
	fi
	chmod 755 "$staged/$runc_file"
	[ "$(version_of "$staged/$runc_file")" = "$runc_version" ] || fail "the staged runc does not run, or is not $runc_version"
}

# The databases know a file under /usr by either of its names.
is_packaged() { dpkg-query -S "$1" || dpkg-query -S "${1#/usr}" || rpm -qf "$1"; } >/dev/null 2>&1

# first_in SEARCH_PATH PROGRAM
first_in() { (PATH=$1 && command -v "$2") || true; }

# comes_before SEARCH_PATH DIRECTORY PROGRAM: a program of that name in the directory would be the one that is found.
comes_before() {
	for entry in $(echo "$1" | tr : ' '); do
		[ "$(readlink -m "$entry/$3")" != "$(readlink -m "$2/$3")" ] || return 0
		[ ! -x "$entry/$3" ] || return 1
	done
	return 1
}

unit_words() { sed -e 's/[\\"]/\\&/g' -e 's/[%$]/&&/g' -e 's/.*/"&"/' | paste -sd ' ' -; }

# A package's files stay the package's. The archive's go beside them, and a drop-in makes the unit take those.
plan_install() {
	search=$(service_path)
	runc=$(first_in "$search" runc)
	if [ -n "$runc" ] && ! is_packaged "$(readlink -f "$runc")"; then runc=$(readlink -f "$runc"); else runc=/usr/local/sbin/runc; fi
	ahead=""
	[ -z "$(first_in "$search" containerd-shim-runc-v2)" ] || comes_before "$search" "$runtime_dir" containerd-shim-runc-v2 || ahead=$runtime_dir:
	[ -z "$runc_version" ] || comes_before "$search" "${runc%/*}" runc || ahead=${runc%/*}:$ahead
	{
		[ -z "$ahead" ] || echo "Environment=$(echo "PATH=$ahead$search" | unit_words)"
		[ "$(running_runtime)" = "$runtime_dir/containerd" ] ||
			printf '%s\n' ExecStart= "ExecStart=$runtime_dir/containerd $(args_of containerd | unit_words)"
	} >"$kept/unit-settings"
	echo "$runc" >"$kept/runc"
	for program in "$staged"/root/bin/*; do echo "$runtime_dir/${program##*/}"; done
	[ -z "$runc_version" ] || echo "$runc"
	echo "$archive_drop_in"
}

await_installer() { true; }

# Programs that the new release no longer has, such as the first shims, stay: the configuration may name them.
install_runtime() {
	for program in "$staged"/root/bin/*; do put_in_place "$program" "$runtime_dir/${program##*/}"; done
	[ -z "$runc_version" ] || put_in_place "$staged/$runc_file" "$(cat "$kept/runc")"
	[ -s "$kept/unit-settings" ] || return 0
	{
		cat "$archive_drop_in" 2>/dev/null ||
			printf '%s\n' "# Written by kubehop: containerd comes from upstream's archive. Remove this file to run the package's again." '[Service]'
		cat "$kept/unit-settings"
	} >"$kept/drop-in"
	put_in_place "$kept/drop-in" "$archive_drop_in"
}

undo_install() { true; }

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
