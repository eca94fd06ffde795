# uses: lib/common lib/components

need_pgrep
# The installed kubeadm matches the cluster as it is. Before 1.20 the command was an alpha one.
kubelet=$(systemctl show -p ExecStart kubelet | sed -n 's/.*path=\([^ ;]*\).*/\1/p')
PATH=${kubelet%/*}:$PATH
alpha=$(kubeadm version -o short | sed -n 's/^v1\.19\..*/alpha/p')
kubeadm $alpha certs renew all
flush

# The API server and etcd reload their certificates; the other two read their kubeconfigs only when they start.
for component in kube-controller-manager kube-scheduler; do
	stopped=$(component_pid $component) || continue
	kill "$stopped"
	within 360 replaced $component "$stopped" || fail "$component has not come back with its new certificate; see whether the kubelet runs"
done
