need_staged ""
[ "$held" = false ] || hold kubelet
install_programs
restore_files '^/var/lib/kubelet/|^/etc/(default|sysconfig)/kubelet$'
systemctl daemon-reload
[ "$held" = true ] || { release kubelet; systemctl daemon-reload; systemctl restart kubelet; }
echo "kubelet $version is back"
