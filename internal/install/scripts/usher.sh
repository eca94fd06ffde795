# While a control plane's etcd is away, its API server lets requests hang. They are lost to their callers, and the kubelet
# waits half a minute for one of its own before it starts the new etcd. So the usher reads along with kubeadm, and has the
# API server finish its requests and close its port first. It changes no file: if it dies, the kubelet starts the API server again.

own_api() {
	address=$(apiserver_flag advertise-address | sed 's/.*:.*/[&]/')
	kubectl --kubeconfig /etc/kubernetes/admin.conf --server "https://$address:$(apiserver_flag secure-port)" --request-timeout 3s -n kube-system "$@"
}

mirror_pod() { own_api get pod "etcd-$node" -o 'jsonpath={.metadata.uid}'; }

# Runs while kubeadm is held still, until the API server no longer needs etcd.
show_out() {
	staged=$(ls -t /etc/kubernetes/tmp/kubeadm-upgraded-manifests*/etcd.yaml | head -n 1)
	[ -f "$staged" ] && ! cmp -s "$staged" /etc/kubernetes/manifests/etcd.yaml || return 1
	server=$(component_pid kube-apiserver) && member=$(component_pid etcd) && mirror=$(mirror_pod) || return 1
	close_api "$server"
}

show_in() {
	within 45 replaced etcd "$member" || return 0
	dismiss_api "$server"
	within 90 own_api get --raw /readyz || return 0
	# The kubelet could not replace the mirror pod, for which kubeadm waits. A change makes it try now, not in a minute.
	[ "$(mirror_pod)" != "$mirror" ] || own_api annotate --overwrite pod "etcd-$node" kubehop.io/outdated=true >/dev/null
}

# usher PROCESS-FILE passes on kubeadm's output.
usher() {
	while IFS= read -r line; do
		printf '%s\n' "$line"
		case $line in *'[upgrade/staticpods]'*'etcd-server certificate'*) ;; *) continue ;; esac
		process=$(cat "$1")
		kill -STOP "$process" || continue
		if show_out 2>/dev/null; then show_in </dev/null >/dev/null 2>&1 & fi
		kill -CONT "$process"
	done
}
