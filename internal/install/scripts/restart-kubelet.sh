# A kubelet that cannot start dies within moments, and its unit then starts another.
systemctl restart kubelet || true
started=$(main_pid kubelet)
sleep 5
[ "$started" != 0 ] && [ "$(main_pid kubelet)" = "$started" ] && exit 0
journalctl -u kubelet -n 20 --no-pager -o cat

# The node must not lose its pods over this. With the receipts gone, kubeadm runs here again at a resume.
if [ -e "$dir/kubelet.tar" ]; then
	rm -rf "$dir/jobs/upgrade-node" "${dir%/*}/managed"
	tar -C / -xpf "$dir/kubelet.tar"
	systemctl reset-failed kubelet
	systemctl restart kubelet
fi
fail "the old kubelet does not start with what kubeadm $version has written"
