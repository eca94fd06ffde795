need_pgrep
# The installed kubeadm matches the cluster as it is. Before 1.20 the command was an alpha one.
kubelet=$(systemctl show -p ExecStart kubelet | sed -n 's/.*path=\([^ ;]*\).*/\1/p')
PATH=${kubelet%/*}:$PATH
alpha=$(kubeadm version -o short | sed -n 's/^v1\.19\..*/alpha/p')
kubeadm $alpha certs renew all
flush

# The API server and etcd reload their certificates; the other two read their kubeconfigs only when they start.
for component in kube-controller-manager kube-scheduler; do
	! pid=$(component_pid $component) || kill "$pid"
done
