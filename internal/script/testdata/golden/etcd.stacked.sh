set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
node=cp1
etcd_version=v3.5.21
patch_image=etcd:3.5.32-0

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

# file: lib/own-api
# Calls this node's own API server, not the cluster's address. A node that has no kubectl may have a staged one.
own_api() {
	PATH=$PATH:$dir/stage/bin kubectl --kubeconfig "${admin_conf:-/etc/kubernetes/admin.conf}" --server "https://$api_server" \
		--request-timeout 3s -n kube-system "$@"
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

# file: lib/mirror-pods
# kubeadm learns that a static pod has been replaced only from its mirror pod, which the kubelet is slow to bring up to date:
# - A new static pod finds the old one still there, and is tried again only after 10 to 15 s.
# - A mirror pod that could not be replaced while the API was away is tried again only after 60 to 90 s.
# - A kubelet that has lost its API server doubles its pause before each new watch, up to 30 to 60 s. Until it watches
#   again, it does not see the new mirror pod, and gives it no status.
# Any change to the old mirror pod ends the first two waits. Only a restart of the kubelet ends the third.

# mirror_uid COMPONENT
mirror_uid() { own_api get pod "$1-$node" -o 'jsonpath={.metadata.uid}'; }

# touch_mirror COMPONENT OLD_UID fails once that pod has gone, so that its successor is never changed.
touch_mirror() {
	own_api patch pod "$1-$node" --type merge \
		-p "{\"metadata\": {\"uid\": \"$2\", \"annotations\": {\"kubehop.io/outdated\": \"$(date +%s)\"}}}" >/dev/null
}

# is_reported COMPONENT OLD_UID
is_reported() {
	case $(own_api get pod "$1-$node" -o 'jsonpath={.metadata.uid} {.status.phase}') in
	"$2 "*) return 1 ;;
	*" Running") return 0 ;;
	*) return 1 ;;
	esac
}

api_is_ready() { ! port_closed && own_api get --raw /readyz; }

# hasten_start COMPONENT OLD_UID follows a change to the manifest of a component that the API can do without.
hasten_start() {
	for _ in $(seq 15); do
		sleep 1
		touch_mirror "$@" || ! is_reported "$@" || return 0
	done
}

# hasten_report COMPONENT OLD_UID follows a restart of the API server.
hasten_report() {
	within 90 api_is_ready || return 0
	touch_mirror "$@" || true
	[ "$may_restart_kubelet" = true ] && ! within 2 is_reported "$@" && kubelet_is_unchanged || return 0
	echo "[kubehop] $1 runs, but the kubelet has not reconnected to report it; restarting the kubelet, which leaves its pods running"
	systemctl restart kubelet
}

# await_api_after_etcd OLD_ETCD OLD_SERVER OLD_UID follows a change to etcd's manifest. It ends the API server that was
# stopped for it once the new etcd runs, so that the kubelet starts another.
await_api_after_etcd() {
	within 45 replaced etcd "$1" || return 0
	[ -z "$2" ] || end_api_watches "$2"
	hasten_report etcd "$3"
}

# await_next_api OLD_SERVER OLD_UID follows a change to the API server's manifest. The old server closes its port, finishes
# its requests, and would then keep its watches open until it is killed, 30 s later. It is ended in time for the kubelet's
# next try at the new pod.
await_next_api() {
	within 20 port_closed || true
	accept_connections
	if [ -n "$1" ] && ! shuts_down_its_own_way "$1"; then
		sleep 7
		! port_closed || end_api_watches "$1"
	fi
	within 90 replaced kube-apiserver "$1" || return 0
	hasten_report kube-apiserver "$2"
}

# file: steps/stacked-etcd
# Takes a stacked member to a later patch of its minor. Only the image in its manifest changes, so kubeadm-config needs no
# pin, and the hop's kubeadm writes the manifest anew afterwards.
manifest=/etc/kubernetes/manifests/etcd.yaml
before=$dir/etcd-before-$etcd_version.yaml
need_pgrep
[ -n "$etcd_manifest" ] || fail "$manifest cannot be read as a pod with an image; correct it, and resume"

# swap_manifest FILE. The API server beside etcd finishes its requests first, for the reasons in lib/kubeadm-watch.
swap_manifest() {
	old_etcd=$(component_pid etcd) || old_etcd=""
	server=$(component_pid kube-apiserver) || server=""
	old_mirror=$(mirror_uid etcd 2>/dev/null) || old_mirror=""
	cp -p "$manifest" "${manifest%/*}/.kubehop-new" # the kubelet ignores hidden files
	cat "$1" >"${manifest%/*}/.kubehop-new"
	same_label "$manifest" "${manifest%/*}/.kubehop-new"
	flush
	[ -z "$server" ] || stop_api "$server" || true
	mv "${manifest%/*}/.kubehop-new" "$manifest"
	flush
	await_api_after_etcd "$old_etcd" "$server" "$old_mirror" 2>/dev/null || true
}

printf %s "$etcd_manifest" >"${0%/*}/etcd.yaml"
if ! cmp -s "${0%/*}/etcd.yaml" "$manifest"; then
	need_image "$patch_image" # the kubelet may have removed it as unused
	within 60 own_api get --raw /readyz || fail "kubectl cannot tell whether etcd serves: $(own_api get --raw /readyz 2>&1 | tail -n 1)"
	cp -p "$manifest" "$before"
	swap_manifest "${0%/*}/etcd.yaml"
fi
# The API server is ready only once this member serves. A large database takes minutes to open.
if within 300 own_api get --raw /readyz; then
	echo "etcd $etcd_version started"
	exit 0
fi
[ -f "$before" ] || fail "etcd $etcd_version does not serve"
swap_manifest "$before" # the patches of a minor share their format on disk
fail "etcd $etcd_version did not serve within five minutes, so its old manifest is back"
