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

apiserver_flag() { sed -n "s/^ *- --$1=//p" /etc/kubernetes/manifests/kube-apiserver.yaml | tail -n 1; }
port_closed() { ! grep -qsi ":$(printf %04x "$(apiserver_flag secure-port)") 0*:0000 0A" /proc/net/tcp /proc/net/tcp6; }

# close_api PID. An API server needs its etcd to shut down: without it, it keeps its port open and lets requests hang.
close_api() {
	kill "$1" || return 1
	echo "[kubehop] the API server finishes its requests before its etcd restarts"
	within 20 port_closed || true
	sleep 1
}

# dismiss_api PID. Once its etcd has gone, only watches can be left. A second SIGTERM ends the wait for those.
dismiss_api() { [ "$(component_pid kube-apiserver)" != "$1" ] || kill "$1"; }

running_kubelet() { "/proc/$(main_pid kubelet)/exe" --version 2>/dev/null || true; }

# restart_kubelet VERSION_THAT_RAN. A kubelet of another minor takes the static pods for new ones, and kills them in no
# order. That loses requests, and the new etcd then waits half a minute for a call to an API server which waits for it.
# So the two are stopped in order first.
restart_kubelet() {
	if [ "${1%.*}" != "Kubernetes ${version%.*}" ] && [ -f /etc/kubernetes/manifests/etcd.yaml ] &&
		server=$(component_pid kube-apiserver) && store=$(component_pid etcd); then
		systemctl stop kubelet
		close_api "$server" && kill "$store" && within 30 gone etcd && dismiss_api "$server" && within 5 gone kube-apiserver || true
	fi
	systemctl restart kubelet
}
