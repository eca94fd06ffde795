need_staged ""
running=$("/proc/$(main_pid kubelet)/exe" --version 2>/dev/null) || running=""
install_programs
flush
systemctl daemon-reload
# A kubelet of another minor takes the static pods for new ones, and kills them in no order. That loses requests, and the
# new etcd then waits half a minute for a call to an API server which waits for it. So the two are stopped in order first.
if [ "${running%.*}" != "Kubernetes ${version%.*}" ] && [ -f /etc/kubernetes/manifests/etcd.yaml ] &&
	server=$(component_pid kube-apiserver) && member=$(component_pid etcd); then
	systemctl stop kubelet
	close_api "$server" && kill "$member" && within 30 gone etcd && dismiss_api "$server" && within 5 gone kube-apiserver || true
fi
systemctl restart kubelet
echo "kubelet $version started"
