# w1 has its packages from dnf, with the guide's excludes and a version lock, and w2 from zypper, with locks.

# Debian cannot install dnf's plugins beside zypper, so the one that is needed is unpacked by hand.
before_boot() {
	need_rpms "$VERSION"
	compgen -G "$CACHE/dnf-plugins-core_*.deb" >/dev/null || (cd "$CACHE" && apt-get -qq download dnf-plugins-core)
}

provision() {
	[[ $1 == w[12] ]] || { install_debs "$1"; return; }
	dpkg-deb --fsys-tarfile "$CACHE"/dnf-plugins-core_*.deb | cmd_sh "$1" tar -x --keep-directory-symlink --wildcards '*/versionlock.*' '*/dnfpluginscore/*'
	cmd_sh "$1" bash -es "$1" "$VERSION" <<'NODE'
repo=https://pkgs.k8s.io/core:/stable:/v${2%.*}/rpm
mkdir -p /etc/rpm /etc/yum.repos.d /etc/zypp/repos.d /etc/kubernetes/manifests
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros # Debian's rpm keeps its database in the home directory
source=$(printf '%s\n' '[kubernetes]' name=Kubernetes "baseurl=$repo/" enabled=1 gpgcheck=1 "gpgkey=$repo/repodata/repomd.xml.key")
if [ "$1" = w1 ]; then
	rm /usr/bin/zypper
	mkdir -p /etc/dnf/vars && echo 9 >/etc/dnf/vars/releasever
	printf '%s\n' "$source" 'exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni' >/etc/yum.repos.d/kubernetes.repo
	dnf install -y --disableexcludes=kubernetes kube{adm,let,ctl}-"$2"
	dnf versionlock add --disableexcludes=kubernetes kubelet
else
	rm /usr/bin/dnf
	echo "$source" >/etc/zypp/repos.d/kubernetes.repo
	zypper -n --gpg-auto-import-keys install kube{adm,let,ctl}="$2"
	zypper addlock kubeadm kubelet kubectl
fi
systemctl enable kubelet
NODE
}
