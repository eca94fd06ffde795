need_staged ""
running=$("/proc/$(systemctl show -p MainPID kubelet | cut -d= -f2)/exe" --version 2>/dev/null) || running=""
install_programs
flush
systemctl daemon-reload
# A kubelet of another minor takes the static pods for new ones, and kills them all at once.
if [ "${running%.*}" != "Kubernetes ${version%.*}" ] && server=$(component_pid kube-apiserver); then
	systemctl stop kubelet
	close_api "$server" || true
fi
systemctl restart kubelet
echo "kubelet $version started"
