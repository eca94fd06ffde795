set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
etcd_version=v3.5.21
etcd_program=/usr/bin/etcd
method=binaries
arch=amd64
bin_dir=/opt/bin
binary_source=https://binaries.example
exact=''
work=/var/lib/kubehop/restore
label=rollback-1
held=false
to_docker=false
runtime_copies=/root/restore/runtime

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

# Prints where a program is installed. The one beside the kubelet wins over a stale copy earlier in PATH. A link to a program of
# another name, such as snap, does not count: that program must not be overwritten.
installed() {
	path=$(PATH=$bin_dir:$PATH command -v "$1") && path=$(readlink -f "$path") || return 1
	case ${path##*/} in "$1"*) echo "$path" ;; *) return 1 ;; esac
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
		rename_over "$target.new" "$target"
		! command -v restorecon >/dev/null || restorecon "$target"
	done
}

# file: lib/stage
kubeadm=$dir/stage/bin/kubeadm

# Fetches the release, unless it was staged in the same way and the files below stage/$1 are whole: a power cut may have
# truncated them.
need_staged() {
	add_kubelet_to_path
	way=$(printf '%s\n' "$method" $exact)
	if [ "$(cat "$dir/stage/method" 2>/dev/null)" = "$way" ] &&
		grep -F "$dir/stage/$1" "$dir/stage.sha256" 2>/dev/null | sha256sum -c --status 2>/dev/null; then return; fi
	rm -rf "$dir/stage" "$dir/stage.sha256"
	mkdir -p "$dir/stage/bin"
	echo "$way" >"$dir/stage/method"
	fetch
	chmod 755 "$dir"/stage/bin/*
	found=$("$kubeadm" version -o short) || fail "the staged kubeadm does not run; see whether noexec or fapolicyd forbids programs in ${dir%/*}"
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

# file: lib/restore
aside=/var/backups/kubehop-$label

# A unit that is held does not start, not even at a boot.
hold_file() { echo "/etc/systemd/system/$1.service.d/kubehop-rollback.conf"; }

hold() {
	mkdir -p "$(dirname "$(hold_file "$1")")"
	printf '%s\n' '# Held by `kubehop rollback`, which removes this file.' '[Unit]' 'ConditionPathExists=!/' >"$(hold_file "$1")"
	flush
	systemctl daemon-reload
	systemctl stop "$1"
}

release() {
	rm -f "$(hold_file "$1")"
	rmdir "$(dirname "$(hold_file "$1")")" 2>/dev/null || true
}

set_aside() {
	install -d -m 700 "$aside"
	mkdir -p "$aside${1%/*}"
	[ -e "$aside$1" ] || cp -p "$1" "$aside$1"
}

# restore_file COPY FILE. Links are written through.
restore_file() {
	mkdir -p "${2%/*}"
	real=$(readlink -f "$2")
	cp -p "$1" "${real%/*}/.kubehop-restoring" # the kubelet ignores hidden files
	same_label "$real" "${real%/*}/.kubehop-restoring"
	mv "${real%/*}/.kubehop-restoring" "$real"
	echo "restored $2"
}

# restore_files PATTERN puts back the backup's files whose paths match and that differ.
restore_files() {
	(cd "$work/files" && find . -type f ! -name '*.log') | cut -c2- | grep -E "$1" | while read -r file; do
		! cmp -s "$work/files$file" "$file" || continue
		[ ! -e "$file" ] || set_aside "$file"
		restore_file "$work/files$file" "$file"
	done
	# What kubeadm and kubehop may have added since.
	for file in /var/lib/kubelet/instance-config.yaml /etc/kubernetes/super-admin.conf /etc/kubernetes/patches/*_kubehop+*; do
		[ -f "$file" ] && [ ! -e "$work/files$file" ] && echo "$file" | grep -Eq "$1" || continue
		set_aside "$file"
		rm "$file"
	done
	flush
}

# Prints where the old version of one of an external etcd's programs lies, if it is here.
old_etcd() {
	for candidate in "${etcd_program%/*}/$1-$etcd_version" "${etcd_program%/*}/$1"; do
		[ -x "$candidate" ] || continue
		case $1 in etcd) output=$("$candidate" --version) ;; *) output=$(ETCDCTL_API=3 "$candidate" version) ;; esac
		! echo "$output" | head -n 1 | grep -q " ${etcd_version#v}\$" || { echo "$candidate"; return 0; }
	done
	return 1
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

# file: lib/restore-runtime
# A rollback leaves containerd or CRI-O as it is, and takes a node back only to Docker, which the old kubelet's flags name.

# The backup's copy of the runtime's configuration, which is not restored.
old_runtime_files=$work/runtime

# uses_systemd_driver ROOT. containerd's default is cgroupfs, and CRI-O's is systemd.
uses_systemd_driver() {
	if [ -d "$old_runtime_files/etc/crio" ]; then
		! grep -RqsE '^[^#]*cgroup_manager *= *"cgroupfs"' "$1/etc/crio"
	else
		grep -RqsE --include '*.toml' '^[^#]*SystemdCgroup *= *true' "$1/etc/containerd"
	fi
}

# both_use_systemd_driver RUNTIME succeeds if that runtime and the kubelet both have it now.
both_use_systemd_driver() {
	grep -qsE '^[[:space:]]*"?cgroupDriver"?:.*systemd' /var/lib/kubelet/config.yaml || return 1
	case $1 in
	docker) [ "$(docker info -f '{{.CgroupDriver}}' 2>/dev/null)" = systemd ] ;;
	crio) ! grep -RqsE '^[^#]*cgroup_manager *= *"cgroupfs"' /etc/crio ;;
	containerd) uses_systemd_driver "" ;;
	esac
}

# prepare_for_runtime RUNTIME makes the unpacked backup fit the runtime that the node has now.
prepare_for_runtime() {
	rm -rf "$old_runtime_files"
	[ "$to_docker" = false ] || has dockerd || has docker || fail "this node ran Docker at the backup, and no longer has it; install it again"
	if [ -d "$work/files$runtime_copies" ]; then
		mv "$work/files$runtime_copies" "$old_runtime_files"
		uses_systemd_driver "" && ! uses_systemd_driver "$old_runtime_files" || return 0
	else
		# No backup holds Docker's files, and one by an earlier release of kubehop holds no runtime's.
		[ "$to_docker" = false ] && both_use_systemd_driver "$1" || return 0
		! grep -qsE '^[[:space:]]*"?cgroupDriver"?:.*systemd' "$work/files/var/lib/kubelet/config.yaml" || return 0
	fi
	echo "the runtime has had the systemd cgroup driver since the backup, so the kubelet keeps that too"
	find "$work/files" -type f -path '*kubelet*' -exec sed -i -E 's/(--cgroup-driver[= ]"?)cgroupfs/\1systemd/' {} +
	config=$work/files/var/lib/kubelet/config.yaml
	[ -f "$config" ] || return 0
	sed -i -E 's/^(cgroupDriver:|[[:space:]]*"cgroupDriver":).*cgroupfs"?/\1 "systemd"/' "$config"
	grep -q 'cgroupDriver"\?:' "$config" || sed -i '/^kind:/a cgroupDriver: systemd' "$config"
}

# It comes before the kubelet's files, by which a resumed rollback tells that the node has yet to go back.
return_to_docker() {
	[ "$to_docker" = true ] || return 0
	systemctl stop kubelet
	end_pods /run/containerd/containerd.sock || fail "containerd's pods do not stop"
	for unit in docker.socket docker.service cri-docker.socket cri-docker.service; do
		! systemctl cat $unit >/dev/null 2>&1 || systemctl enable -q --now $unit
	done
	echo "Docker runs again"
}

# file: steps/restore-kubelet
# A file under /etc hides the package's file of the same name. One that the backup lacks would hide what is restored.
remove_later_overrides() {
	(cd "$work/files" && find . -type f) | sed -En 's@^\.(/usr)?/lib(/systemd/system/kubelet\.service)@/etc\2@p' | while read -r file; do
		[ -f "$file" ] && [ ! -e "$work/files$file" ] || continue
		set_aside "$file"
		rm "$file"
	done
}

need_staged ""
running=$(running_kubelet)
[ "$held" = false ] || hold kubelet
install_programs
return_to_docker
[ -s "$work/kubelet-aside" ] || echo "$aside" >"$work/kubelet-aside" # for `rollback --abandon`
remove_later_overrides
restore_files '^/var/lib/kubelet/|^/etc/(default|sysconfig)/kubelet$|^/(etc|lib|usr/lib)/systemd/system/kubelet\.service'
systemctl daemon-reload
if [ "$held" = false ]; then
	release kubelet
	systemctl daemon-reload
	restart_kubelet "$running"
	# A control plane's static pods may be what the rollback is for, so only the kubelet itself is checked.
	within 120 kubelet_listens || fail "kubelet $version does not start: $(journalctl -u kubelet -n 3 --no-pager -o cat)"
fi
echo "kubelet $version is back"
