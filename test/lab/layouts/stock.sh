# The upstream guide: one apt repository for each minor, and the three packages on hold.
# Every other layout starts from this one, and replaces what it does differently.

API_ADDRESS=$NET.1
ETCD_HOSTS=0

before_boot() { :; }
provision() { install_debs "$1"; }
kubeadm_config() { cat "$HERE/node/kubeadm.yaml"; }
after_join() { :; }

install_debs() {
	((MINOR >= 24)) || { install_legacy_debs "$1"; return; }
	cmd_sh "$1" bash -es "$VERSION" <<'NODE'
repo=https://pkgs.k8s.io/core:/stable:/v${1%.*}/deb
curl -fsS --retry 5 --retry-connrefused "$repo/Release.key" | gpg --dearmor -o /etc/apt/keyrings/kubernetes-apt-keyring.gpg
echo "deb [signed-by=/etc/apt/keyrings/kubernetes-apt-keyring.gpg] $repo/ /" >/etc/apt/sources.list.d/kubernetes.list
apt-get update
apt-get install -y kubeadm="$1-*" kubelet="$1-*" kubectl="$1-*"
apt-mark hold kubeadm kubelet kubectl
systemctl enable kubelet
NODE
}

# The packages came from a repository that has closed since.
install_legacy_debs() {
	cp "$CACHE/deb/v1.$MINOR"/{cri-tools_*,kube*_"$VERSION"-*}.deb "$RUN/$1/var/tmp"
	cmd_sh "$1" bash -es <<'NODE'
echo "deb https://apt.kubernetes.io/ kubernetes-xenial main" >/etc/apt/sources.list.d/kubernetes.list
dpkg -i /var/tmp/*.deb
rm /var/tmp/*.deb
apt-mark hold kubeadm kubelet kubectl
systemctl enable kubelet
NODE
}
