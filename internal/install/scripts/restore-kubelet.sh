need_staged ""
running=$(running_kubelet)
[ "$held" = false ] || hold kubelet
install_programs
restore_files '^/var/lib/kubelet/|^/etc/(default|sysconfig)/kubelet$'
systemctl daemon-reload
[ "$held" = true ] || { release kubelet; systemctl daemon-reload; restart_kubelet "$running"; }
echo "kubelet $version is back"
