need_staged ""
install_programs
flush
systemctl daemon-reload
systemctl restart kubelet
echo "kubelet $version started"
