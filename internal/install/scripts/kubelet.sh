need_staged ""
running=$(running_kubelet)
install_programs
flush
systemctl daemon-reload
restart_kubelet "$running"
echo "kubelet $version started"
