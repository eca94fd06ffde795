set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
runtime_unit=containerd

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

# file: lib/containerd-logins
# The logins in containerd's files never leave the node. Package containerd has the same pattern.
login_field='([Pp]assword|[Aa]uth|[Tt]oken|[Aa]uthorization)["'\'']? *= *\[? *'
login_value='""".*"""|'\'\'\''.*'\'\'\''|"([^"\\]|\\.)*"|'\''[^'\'']*'\'

without_logins() { sed -E "s/($login_field)($login_value)/\\1\"\"/g"; }

# file: lib/containerd-edit
# kubehop has seen these files only with their logins blanked. Its new text has the same blanked lines in the same order,
# and each is replaced here by the real one.

blanked_digest() { cat "$1" 2>/dev/null | without_logins | sha256sum | cut -d' ' -f1; }
login_lines() { cat "$1" 2>/dev/null | grep -anE "$login_field($login_value)" | cut -d: -f1 | paste -sd ' ' -; }

# with_logins REAL BLANKED prints the second file with the logins of the first.
with_logins() {
	real=$1 awk -v from="$(login_lines "$1")" -v to="$(login_lines "$2")" '
		BEGIN {
			count = split(from, source, " ")
			if (split(to, target, " ") != count) exit 1
			while (count > 0 && (getline line <ENVIRON["real"]) > 0) lines[++number] = line
			for (i = 1; i <= count; i++) login[target[i]] = lines[source[i]]
		}
		{ print (FNR in login) ? login[FNR] : $0 }' "$2"
}

# rewrite_file PATH BEFORE AFTER TEXT_FILE, with the digests of the blanked texts. It is harmless to repeat.
rewrite_file() (
	[ "$(blanked_digest "$1")" != "$3" ] || exit 0
	[ "$(blanked_digest "$1")" = "$2" ] || fail "$1 has changed since its edit was planned"
	mkdir -p "${1%/*}" || exit
	file=$(readlink -f "$1")
	new=${file%/*}/.kubehop-new
	trap 'rm -f "$new"' EXIT
	if [ -f "$file" ]; then cp -p "$file" "$new"; else install -m 644 /dev/null "$new"; fi || exit
	with_logins "$file" "$4" >"$new" && [ "$(blanked_digest "$new")" = "$3" ] || fail "the new text of $1 could not be written whole"
	rename_over "$new" "$file" || exit
	echo "wrote $1"
)

# file: lib/file-edits
# Edits that are part of a larger step, and can be undone. The job's input defines each_edit, which calls its argument for
# each file with the path, the two digests and the new text.

# keep_file DIRECTORY PATH keeps a file for undo_edits, or the fact that there is none. The first copy stays.
keep_file() {
	[ ! -e "$1/files$2" ] && ! grep -qsxF "$2" "$1/absent" || return 0
	install -d -m 700 "$1" || return
	if [ -e "$2" ]; then
		mkdir -p "$1/files${2%/*}" && cp -p "$2" "$1/copy" && flush && mv "$1/copy" "$1/files$2" || return
	else
		echo "$2" >>"$1/absent" || return
	fi
	flush
}

make_edit() {
	keep_file "$originals" "$1" && printf %s "$4" >"$originals/text" && rewrite_file "$1" "$2" "$3" "$originals/text"
}

# make_edits DIRECTORY, in which the files are kept as they were.
make_edits() {
	originals=$1
	each_edit make_edit
}

# undo_edits DIRECTORY is harmless to repeat.
undo_edits() {
	[ ! -f "$1/absent" ] || while read -r added; do rm -f "$added"; done <"$1/absent"
	[ ! -d "$1/files" ] || find "$1/files" -type f | while read -r copy; do
		edited=$(readlink -f "${copy#"$1/files"}")
		! cmp -s "$copy" "$edited" || continue
		cp -p "$copy" "${edited%/*}/.kubehop-new" && rename_over "${edited%/*}/.kubehop-new" "$edited" || exit 1
	done || return
	flush
	rm -rf "$1"
}

# file: lib/docker-back
# The way back to Docker. In $kept, `changed` says that there is something to undo, and `on-trial` that nobody has seen
# the node work since.
kept=$dir/docker
guard=kubehop-docker-back

lock_move() {
	install -d -m 700 "$kept"
	exec 9>"$kept/lock"
	flock 9
}

arm_guard() {
	start_guard 'Put Docker back if kubehop did not see containerd work' "/bin/sh $kept/put-back" "$kept/changed"
}

# Whatever fails on the way, Docker and the kubelet are started.
back_to_docker() {
	echo "putting Docker back"
	touch "$kept/on-trial"
	systemctl stop kubelet || true
	stop_pods || true
	! has crictl || cri rmp -af >/dev/null 2>&1 || true # this takes them out of the network
	for container in $(containerd containers ls -q 2>/dev/null); do containerd containers rm "$container" >/dev/null 2>&1 || true; done
	undone=true
	undo_edits "$kept/files" || undone=false
	rm -f "$runtime_hold"
	systemctl daemon-reload
	systemctl reset-failed containerd docker 2>/dev/null || true
	systemctl restart containerd || true
	xargs -r systemctl enable -q <"$kept/enabled" || undone=false
	xargs -r -n 1 systemctl start <"$kept/active" || true
	start_kubelet
	kubelet_works 5 && $undone && rm "$kept/changed" && status=0 || status=1
	remove_guard
	return $status
}

# file: steps/docker-back
# kubehop runs this when the node has not proven itself on containerd. The guard does when the move has died, and sets $guarding.
lock_move
[ -e "$kept/changed" ] || exit 0
[ -z "${guarding:-}" ] || [ -e "$kept/on-trial" ] || exit 0
# Halfway back, the kubelet wants a Docker that is still disabled, and a control plane has no API for a resume.
[ -n "${guarding:-}" ] || arm_guard
back_to_docker || fail "the kubelet does not work with Docker either: this node has no working kubelet"
echo "Docker is back"
