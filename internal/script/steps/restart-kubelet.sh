# uses: lib/common lib/kubelet-health lib/kubelet-old
# inputs: version dir

[ -e "$dir/unseen-pods" ] || ! kubelet_listens || note_unseen_pods
start_kubelet
! kubelet_works 5 || exit 0

# The node must not lose its pods over this.
if ! { undo_kubeadm && start_kubelet && kubelet_works 5 >/dev/null; }; then
	fail "the kubelet $problem after a restart: this node has no working kubelet"
fi
fail "the old kubelet does not start with what kubeadm $version has written"
