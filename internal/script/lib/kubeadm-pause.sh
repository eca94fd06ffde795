# uses: lib/settings lib/components lib/apiserver
# inputs: node

# Stops a control plane's API server before kubeadm replaces the etcd beside it.
#
# While its etcd is away, an API server keeps its port open and lets requests hang. They are lost to their callers, and the
# kubelet waits half a minute for one of its own before it starts the new etcd. An API server that is stopped first finishes
# its requests and closes its port, so that callers go to another. kubeadm has no hook for this, and would swap etcd's
# manifest while the API server is still finishing. So its output is watched for a line that comes just before the swap,
# and it is paused with SIGSTOP until the port has closed, for about 20 seconds at most. No file is changed, and the kubelet
# starts the API server again by itself. A kubeadm that never prints the line runs undisturbed.

own_api() { kubectl --kubeconfig /etc/kubernetes/admin.conf --server "https://$api_server" --request-timeout 3s -n kube-system "$@"; }

mirror_pod() { own_api get pod "etcd-$node" -o 'jsonpath={.metadata.uid}'; }

# Runs while kubeadm is paused. It fails, and stops nothing, unless etcd's manifest is about to change.
stop_api_before_etcd() {
	staged=$(ls -t /etc/kubernetes/tmp/kubeadm-upgraded-manifests*/etcd.yaml | head -n 1)
	[ -f "$staged" ] && ! cmp -s "$staged" /etc/kubernetes/manifests/etcd.yaml || return 1
	server=$(component_pid kube-apiserver) && member=$(component_pid etcd) && mirror=$(mirror_pod) || return 1
	stop_api "$server"
}

# Runs beside kubeadm once that goes on: ends the old API server when the new etcd runs, and waits for the next.
await_api_after_etcd() {
	within 45 replaced etcd "$member" || return 0
	end_api_watches "$server"
	within 90 own_api get --raw /readyz || return 0
	# The kubelet could not replace the mirror pod, for which kubeadm waits. A change makes it try now, not in a minute.
	[ "$(mirror_pod)" != "$mirror" ] || own_api annotate --overwrite pod "etcd-$node" kubehop.io/outdated=true >/dev/null
}

# watch_kubeadm PID_FILE passes on kubeadm's output, and pauses kubeadm when it turns to etcd.
watch_kubeadm() {
	while IFS= read -r line; do
		printf '%s\n' "$line"
		case $line in *'[upgrade/staticpods]'*'etcd-server certificate'*) ;; *) continue ;; esac
		process=$(cat "$1")
		kill -STOP "$process" || continue
		if stop_api_before_etcd 2>/dev/null; then await_api_after_etcd </dev/null >/dev/null 2>&1 & fi
		kill -CONT "$process"
	done
}
