# uses: lib/common lib/stage lib/components lib/apiserver lib/kubelet-health lib/restore
# inputs: version work held

need_staged ""
running=$(running_kubelet)
[ "$held" = false ] || hold kubelet
install_programs
[ -s "$work/kubelet-aside" ] || echo "$aside" >"$work/kubelet-aside" # for `rollback --abandon`
restore_files '^/var/lib/kubelet/|^/etc/(default|sysconfig)/kubelet$'
systemctl daemon-reload
if [ "$held" = false ]; then
	release kubelet
	systemctl daemon-reload
	restart_kubelet "$running"
	# A control plane's static pods may be what the rollback is for, so only the kubelet itself is checked.
	within 120 kubelet_listens || fail "kubelet $version does not start: $(journalctl -u kubelet -n 3 --no-pager -o cat)"
fi
echo "kubelet $version is back"
