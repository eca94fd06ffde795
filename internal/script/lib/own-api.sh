# uses: lib/common lib/settings
# inputs: dir

# Calls this node's own API server, not the cluster's address. A node that has no kubectl may have a staged one.
own_api() {
	PATH=$PATH:$dir/stage/bin kubectl --kubeconfig "${admin_conf:-/etc/kubernetes/admin.conf}" --server "https://$api_server" \
		--request-timeout 3s -n kube-system "$@"
}
