set -eu
version=v1.33.4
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
endpoint="" snapshotter="" api_server="" api_port="" proxies="" etcd_manifest="" kubeadm_config="" next_images="" trial_dir="" admin_conf=""
next_etcd="" next_apiserver="" next_controller="" next_scheduler="" present_etcd="" present_apiserver="" present_controller="" present_scheduler=""
other_api_servers=false may_restart_kubelet=false
# shellcheck source=/dev/null
. "${0%/*}/input"
[ -n "$endpoint" ] || fail "the node's settings did not arrive"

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

# file: lib/put-in-place
# put_in_place FROM TO. A crash leaves the old file or the new, and a running program cannot be written to anyway.
put_in_place() {
	if ! { mkdir -p "${2%/*}" && cp -pP "$1" "$2.kubehop~" && same_label "$2" "$2.kubehop~" && flush_under "${2%/*}" && mv -T "$2.kubehop~" "$2"; }; then
		rm -f "$2.kubehop~"
		return 1
	fi
	! has restorecon || restorecon "$2" || true
}

# file: lib/guard
# A guard is a unit that undoes a change if its job dies. It waits for the job's lock, which it gets when the job ends or is
# killed, and at the boot after a power cut. It acts only while $kept/on-trial exists. $guard is the unit's name.

# start_guard DESCRIPTION COMMAND [FILE...] creates the files together with on-trial.
start_guard() {
	printf '%s\n' '[Unit]' "Description=$1" 'After=kubelet.service' '[Service]' "ExecStart=$2" \
		'[Install]' 'WantedBy=multi-user.target' >"/etc/systemd/system/$guard.service"
	shift 2
	systemctl enable -q $guard
	flush
	touch "$@" "$kept/on-trial"
	flush
	systemctl restart $guard
}

remove_guard() {
	flush
	rm -f "$kept/on-trial"
	flush
	systemctl disable -q $guard || true
	rm -f "/etc/systemd/system/$guard.service"
	systemctl daemon-reload
}

# file: lib/kubelet-unit
# Prints the files of the kubelet's unit, but for the one that is kubeadm's.
unit_files() {
	systemctl show -p FragmentPath -p DropInPaths -p EnvironmentFiles -p EnvironmentFile kubelet | cut -d= -f2- | tr ' ' '\n' |
		grep '^/' | grep -v '/kubeadm-flags\.env$' | while read -r file; do
		[ ! -f "$file" ] || readlink -f "$file"
	done
}

# Prints the files and directories from which the running kubelet has its settings.
kubelet_settings() {
	unit_files
	[ ! -e /var/lib/kubelet/kubeadm-flags.env ] || echo /var/lib/kubelet/kubeadm-flags.env
	kubelet_args | awk 'follows { print } { follows = /^--config(-dir)?$/ } sub(/^--config(-dir)?=/, "")'
}

# Succeeds if a restart would bring back just the kubelet that runs: nothing that it started from has changed since.
kubelet_is_unchanged() {
	program=$(readlink "/proc/$(main_pid kubelet)/exe")
	since=$(TZ=UTC systemctl show -p ExecMainStartTimestamp kubelet | cut -d= -f2)
	[ "${program##*/}" = kubelet ] && [ -n "$since" ] && since=$(date -d "$since" +%s) || return 1
	[ "$(systemctl show -p NeedDaemonReload kubelet)" = NeedDaemonReload=no ] || return 1
	# systemd gives whole seconds, and kubeadm writes its files in the second in which it starts a kubelet.
	# shellcheck disable=SC2046 # a path with a space is not found, and so counts as changed
	changed=$(find -L "$program" $(kubelet_settings) -newerct "@$((since + 1))") && [ -z "$changed" ]
}

# file: lib/kubelet-old
# The way back to the kubelet that ran before this hop.
kept=$dir/old-kubelet
guard=kubehop-put-back
last_flags=/run/systemd/system/kubelet.service.d/zz-kubehop-put-back.conf

# replace_file FROM TO takes the file that FROM leads to, if that is a link.
replace_file() { put_in_place "$(readlink -f "$1")" "$2"; }

keep_rejected() {
	install -d -m 700 "$dir/rejected"
	[ ! -f "$1" ] || cp -p "$1" "$dir/rejected/"
}

# With the receipts gone, kubeadm runs here again at a resume.
undo_kubeadm() {
	[ -e "$dir/kubelet.tar" ] || return 1
	for file in /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env; do keep_rejected "$file"; done
	rm -rf "$dir/jobs/upgrade-apply" "$dir/jobs/upgrade-node" "${dir%/*}/managed"
	tar -C / -xpf "$dir/kubelet.tar"
	flush
	echo "the kubelet has its configuration from before kubeadm again; kubeadm's is in $dir/rejected"
}

# The unit may have been edited since the old kubelet started, into something that no kubelet accepts.
use_last_flags() {
	[ -s "$kept/flags" ] || return 1
	mkdir -p "${last_flags%/*}"
	flags=$(sed -e 's/[\\"]/\\&/g' -e 's/[%$]/&&/g' -e 's/.*/"&"/' "$kept/flags" | paste -sd ' ' -)
	printf '%s\n' '[Service]' ExecStart= "ExecStart=$(cat "$kept/path") $flags" >"$last_flags"
	echo "the kubelet has the flags that it last ran with, from $last_flags, until a resume or a reboot"
}

restore_program_and_unit() {
	systemctl stop kubelet || true
	systemctl daemon-reload
	for file in $(unit_files); do
		[ ! -e "$kept/unit$file" ] || continue
		keep_rejected "$file"
		rm "$file"
	done
	find "$kept/unit" -type f | while read -r copy; do
		file=${copy#"$kept/unit"}
		! cmp -s "$copy" "$file" || continue
		keep_rejected "$file"
		replace_file "$copy" "$file"
	done
	kubelet=$(cat "$kept/path")
	if [ -f "$kept/kubelet" ] && ! cmp -s "$kept/kubelet" "$kubelet"; then
		rm -f "$kubelet" # the disk may have no room for both
		replace_file "$kept/kubelet" "$kubelet"
	fi
	flush
}

# Takes back no more than it must to get a working kubelet, and fails if nothing does.
start_old_kubelet() {
	for fallback in true undo_kubeadm use_last_flags; do
		$fallback || continue
		start_kubelet
		! kubelet_works 5 >/dev/null || return 0
	done
	rm -f "$last_flags"
	systemctl daemon-reload
	return 1
}

# file: steps/restart-kubelet
[ -e "$dir/unseen-pods" ] || ! kubelet_listens || note_unseen_pods
start_kubelet
! kubelet_works 5 || exit 0

# The node must not lose its pods over this.
if ! { undo_kubeadm && start_kubelet && kubelet_works 5 >/dev/null; }; then
	fail "the kubelet $problem after a restart: this node has no working kubelet"
fi
fail "the old kubelet does not start with what kubeadm $version has written"
