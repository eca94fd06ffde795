# uses: lib/common lib/settings lib/components lib/api-refusal
# inputs: version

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
