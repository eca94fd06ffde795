# As KubeKey 3 leaves a cluster. Its etcd 3.4 has a member on each control plane, and two on hosts of their own.
. "$HERE/layouts/installers.sh"

ETCD_SERIES=3.4
ETCD_HOSTS=2

provision() {
	[[ $1 == w* ]] || install_etcd "$1"
	[[ $1 != e* ]] || return 0
	install_binaries "$1" kubectl
	cmd_sh "$1" ln -s /usr/local/bin/kubelet /usr/bin/kubelet
	cmd_sh "$1" sed -i "/^ExecStart=\$/ i Environment=\"KUBELET_EXTRA_ARGS=--node-ip=$(address "$1") --hostname-override=$1\"" \
		/etc/systemd/system/kubelet.service.d/10-kubeadm.conf
	cmd_sh "$1" sh -c "echo $(address cp1) lb.kubesphere.local >>/etc/hosts && systemctl daemon-reload"
}

kubeadm_config() {
	cluster_config "imageRepository: dockerhub.kubekey.local/kubesphere" "apiServer: {certSANs: [127.0.0.1]}" | sed 's/api\.lab/lb.kubesphere.local/'
}

after_join() {
	[ "$1" != cp1 ] || rename_dns_service
	[[ $1 == w* ]] || return 0
	use_local_proxy "$1" /etc/kubekey/haproxy
	cmd_sh "$1" sh -c "sed -i 's/.* lb.kubesphere.local/127.0.0.1 lb.kubesphere.local/' /etc/hosts && systemctl restart kubelet"
}
