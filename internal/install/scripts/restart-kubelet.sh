# A kubelet that cannot start dies within moments, and its unit then starts another.
systemctl restart kubelet
started=$(main_pid kubelet)
sleep 5
[ "$started" != 0 ] && [ "$(main_pid kubelet)" = "$started" ] && exit 0
journalctl -u kubelet -n 20 --no-pager -o cat
fail "the old kubelet does not start with what kubeadm $version has written"
