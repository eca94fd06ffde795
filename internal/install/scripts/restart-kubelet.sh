start_kubelet
! kubelet_works 5 || exit 0

# The node must not lose its pods over this.
undo_kubeadm && start_kubelet && kubelet_works 5 >/dev/null || fail "the kubelet $trouble after a restart: this node has no working kubelet"
fail "the old kubelet does not start with what kubeadm $version has written"
