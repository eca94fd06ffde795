set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
etcd_unit=etcd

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

# file: lib/kubelet-health
# Whether a kubelet works, checked on the node alone: the API may be away for just this reason.

# A kubelet opens its ports once it has accepted its settings and reached the runtime. Its unit may start it through a script.
kubelet_listens() {
	main=$(main_pid kubelet)
	sockets=$(for process in $main $(cat "/proc/$main/task/$main/children"); do ls -l "/proc/$process/fd"; done |
		sed -n 's/.*socket:\[\([0-9]*\)\]$/\1/p')
	cat /proc/net/tcp /proc/net/tcp6 | awk '$4 == "0A" {print $10}' | grep -qxF "$sockets"
} 2>/dev/null

static_pods() {
	for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
		[ ! -s "/etc/kubernetes/manifests/$component.yaml" ] || echo $component
	done
}

# A patch may start a component under another name. What cannot be found under a working kubelet says nothing about the next.
note_unseen_pods() {
	for component in $(static_pods); do component_pid "$component" >/dev/null || echo "$component"; done >"$dir/unseen-pods"
}

# Sets $problem to what the kubelet has yet to do, and $processes to those of its static pods.
check_kubelet() {
	problem="" processes=""
	kubelet_listens || { problem="opens no port"; return 0; }
	for component in $(static_pods); do
		! grep -qsx "$component" "$dir/unseen-pods" || continue
		if ! processes="$processes $(component_pid "$component")" || { [ "$component" = kube-apiserver ] && port_closed; }; then
			problem="does not bring up $component"
			return 0
		fi
	done
}

# stays_up SECONDS: succeeds once the kubelet and the same static pods have run for that long. It waits four minutes, as
# kubeadm does. It counts rounds and reads no clock, which may jump after a boot.
stays_up() {
	started=$(main_pid kubelet) before="" stable_seconds=0
	for _ in $(seq 240); do
		sleep 1
		if [ "${started:-0}" = 0 ] || [ "$(main_pid kubelet)" != "$started" ]; then
			problem=exits
			return 1
		fi
		check_kubelet
		if [ -z "$problem" ] && [ "$processes" = "$before" ]; then stable_seconds=$((stable_seconds + 1)); else stable_seconds=0; fi
		[ $stable_seconds -lt "$1" ] || return 0
		before=$processes
	done
	problem=${problem:-does not keep its static pods running}
	return 1
}

start_kubelet() {
	systemctl daemon-reload
	systemctl reset-failed kubelet 2>/dev/null || true
	systemctl restart kubelet || true # kubelet_works decides
}

# kubelet_works SECONDS checks a kubelet that has just been started, and prints its own errors if it does not work.
# One that exits gets two more starts, as the runtime may not be ready yet.
kubelet_works() {
	began=$(($(date +%s) - 2))
	for starts_left in 2 1 0; do
		! stays_up "$1" || return 0
		[ "$problem" = exits ] && [ $starts_left != 0 ] || break
		sleep 1
		start_kubelet
	done
	journalctl -u kubelet --since "@$began" --no-pager -o cat 2>/dev/null | grep -Ei '^([EF][0-9]{4} |error|panic)|Failed at step' |
		cut -c 1-600 | tail -n 3
	return 1
}

# file: lib/renewed
# A renewal notes here what holds an old certificate. A reboot empties it, and rightly: nothing is left running then.
#   programs  the names of those that read a renewed file
#   mounts    the device and inode of each replaced file, and of the directories above it
#   since     the moment after which a new process has the new files, in the ticks of /proc/PID/stat
renewed=/run/kubehop-renewed

# start_of PID. The clock is the kernel's own, which setting the time does not move.
start_of() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | cut -d' ' -f20; }

note_since() {
	start_of self >"$renewed/since.new"
	mv "$renewed/since.new" "$renewed/since"
}

# file: lib/old-copies
# Restarts the programs that hold a certificate from before a renewal. What has started since is left alone, so this can be
# repeated. A static pod's process is ended, and the kubelet starts it again: no manifest moves, so none can be lost.

need_pgrep
[ ! -d "$renewed" ] || [ -s "$renewed/since" ] || note_since

is_old() { [ -d "$renewed" ] && started_at=$(start_of "$1") && [ -n "$started_at" ] && [ "$started_at" -le "$(cat "$renewed/since")" ]; }
reads_renewed() { tr ' ' '\n' 2>/dev/null <"$renewed/programs" | grep -qx "$1"; }
has_pod() { [ -s "/etc/kubernetes/manifests/$1.yaml" ]; }
has_ended() { ! is_old "$1"; }

# old_pod COMPONENT and old_unit UNIT PROGRAM print the process that holds an old copy, or fail.
old_pod() { has_pod "$1" && reads_renewed "$1" && found=$(component_pid "$1") && is_old "$found" && echo "$found"; }
old_unit() { [ -n "$1" ] && reads_renewed "$2" && found=$(main_pid "$1") && is_old "$found" && echo "$found"; }

# A host that only runs etcd may have a kubelet that has joined no cluster.
is_node() { [ "${joined:-}" = true ]; }

kubelet_settles() {
	within 60 kubelet_listens || return 1
	settling=$(main_pid kubelet)
	sleep 3
	[ "$(main_pid kubelet)" = "$settling" ]
}

restart_the_kubelet() {
	echo "restarting the kubelet"
	began=$(($(date +%s) - 2))
	start_kubelet
	! kubelet_settles || return 0
	journalctl -u kubelet --since "@$began" --no-pager -o cat 2>/dev/null | grep -Ei '^([EF][0-9]{4} |error|panic)' | cut -c 1-600 | tail -n 3
	return 1
}

# end_process PID. The first process of a container ignores a SIGTERM for which it has no handler.
end_process() {
	kill "$1" 2>/dev/null || return 0
	within 30 has_ended "$1" || kill -9 "$1" 2>/dev/null || true
}

# Prints "PID NAME" for each container of a static pod. Every container mounts its termination log from its pod's directory,
# and only a static pod's UID has no hyphens. This needs no crictl, and is alike for all runtimes.
static_containers() {
	log='/pods/[0-9a-f]\{32\}/containers/\([^/ ]*\)/'
	processes=$(grep -s -m 1 -H "$log" /proc/[0-9]*/mountinfo | sed "s|^/proc/\([0-9]*\)/.*$log.*|\1 \2|")
	echo "$processes" | while read -r process name; do
		parent=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$process/status" 2>/dev/null) || continue
		echo "$processes" | grep -q "^$parent " || echo "$process $name"
	done
}

mounts_renewed() {
	awk -v root="/proc/$1/root" '{ print root $5 }' "/proc/$1/mountinfo" | tr '\n' '\0' | timeout 10 xargs -0 stat -L -c %d:%i |
		grep -qxFf "$renewed/mounts"
} 2>/dev/null

# kube-vip, for one, mounts admin.conf. It goes before the API server, so that it can hand the cluster's address over.
restart_other_pods() {
	[ -s "$renewed/mounts" ] || return 0
	static_containers | while read -r process name; do
		case $name in "" | etcd | kube-apiserver | kube-controller-manager | kube-scheduler) continue ;; esac
		if is_old "$process" && mounts_renewed "$process"; then
			echo "restarting $name, which mounts a renewed file"
			end_process "$process"
		fi
	done
}

# The unit may wait for a quorum. Whether the member is well is asked of etcd itself.
restart_etcd_unit() {
	echo "restarting $etcd_unit"
	stopping=$(main_pid "$etcd_unit")
	systemctl reset-failed "$etcd_unit" 2>/dev/null || true
	systemctl restart --no-block "$etcd_unit"
	within 180 has_ended "$stopping" || fail "the unit $etcd_unit does not stop"
}

# restart_servers API ETCD, each true or false. The API server first finishes its requests, for the reasons in lib/apiserver.
restart_servers() {
	server="" store=""
	! $1 || server=$(old_pod kube-apiserver) || true
	! $2 || store=$(old_pod etcd) || true
	if [ -n "$store" ] && [ -z "$server" ] && running=$(component_pid kube-apiserver) && is_old "$running"; then server=$running; fi
	if [ -n "$server" ]; then
		echo "restarting kube-apiserver"
		stop_api "$server" >/dev/null || true
	fi
	if [ -n "$store" ]; then
		echo "restarting etcd"
		end_process "$store"
		within 20 replaced etcd "$store" || true
	fi
	[ -z "$server" ] || has_ended "$server" || end_process "$server"
	if $2 && old_unit "$etcd_unit" etcd >/dev/null; then restart_etcd_unit; fi
}

restart_controllers() {
	for controller in kube-controller-manager kube-scheduler; do
		process=$(old_pod $controller) || continue
		echo "restarting $controller"
		end_process "$process"
	done
}

all_run() { for component; do component_pid "$component" || return 1; done; }

# file: steps/revive
# Starts what expired certificates have stopped, and waits for no server: those need the other hosts. The job's input
# says whether the API server and the member of etcd work as they are. They then keep running until this host's turn.
api=true member=true
[ "${spares_api:-}" != true ] || api=false
[ "${spares_etcd:-}" != true ] || member=false

if [ -n "$etcd_unit" ] && [ "$(main_pid "$etcd_unit")" = 0 ]; then restart_etcd_unit; fi

if is_node && { ! kubelet_listens || { $api && old_unit kubelet kubelet >/dev/null; }; } && ! restart_the_kubelet; then
	# The other hosts must not wait for this one. The step that waits for its health reports it.
	echo "the kubelet does not start, so no static pod is restarted"
	exit 0
fi

! $api || restart_other_pods
restart_servers $api $member
! $api || restart_controllers

# A new kubelet starts at once what the old one holds back for minutes, after so many failures.
# shellcheck disable=SC2046 # a word for each component
if $api && ! within 15 all_run $(static_pods); then restart_the_kubelet || true; fi
