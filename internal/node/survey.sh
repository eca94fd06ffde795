# Set by the caller: pki, etcd_data, kubelet_config, kubelet, patches, runtime.
date +%s | put clock
sed -n 's/^PRETTY_NAME=//p' /etc/os-release 2>/dev/null | put os
kernel=$(uname -r)
echo "$kernel" | put kernel
for config in /proc/config.gz "/boot/config-$kernel" "/usr/src/linux-$kernel/.config" /usr/src/linux/.config \
	"/usr/lib/modules/$kernel/config" "/usr/lib/ostree-boot/config-$kernel" "/usr/lib/kernel/config-$kernel" \
	"/usr/src/linux-headers-$kernel/.config" "/lib/modules/$kernel/build/.config" "/lib/modules/$kernel"/kernel/kernel/configs.ko*; do
	[ ! -e "$config" ] || { put kernel-config </dev/null; break; }
done
stat -fc %T /sys/fs/cgroup 2>/dev/null | put cgroup
awk 'NR > 1 {total += $3} END {printf "%.0f\n", total}' /proc/swaps 2>/dev/null | put swap
awk '$1 !~ /^#/ && $3 == "swap" && $4 !~ /noauto/' /etc/fstab 2>/dev/null | put swap-at-boot
systemctl is-enabled kubelet 2>/dev/null | put kubelet-enabled
cat /etc/machine-id /proc/sys/kernel/random/boot_id 2>/dev/null | put boot
for program in systemctl systemd-run tar gzip sha256sum awk find cmp curl crictl; do
	command -v $program >/dev/null || echo $program
done | put missing

# disk NAME PATH: the file system on which PATH lies, or would.
disk() {
	at=$2
	while [ ! -e "$at" ]; do at=$(dirname "$at"); done
	df -Pk "$at" 2>/dev/null | tail -n 1 | put "disk/$1"
}
case $runtime in
cri-o) images=/var/lib/containers ;;
docker) images=/var/lib/docker ;;
*) images=$(sed -n "s/^root *= *[\"']\(.*\)[\"'].*/\1/p" /etc/containerd/config.toml 2>/dev/null | head -n 1) ;;
esac
disk staging /var/lib/kubehop
disk programs "${kubelet:-/usr/bin}"
disk images "${images:-/var/lib/containerd}"
if [ -n "$etcd_data" ]; then
	disk etcd-copy /etc/kubernetes/tmp
	du -sk "$etcd_data/" 2>/dev/null | put etcd-size
fi

unit=$(systemctl show -p ExecStart -p FragmentPath -p DropInPaths -p EnvironmentFiles -p EnvironmentFile kubelet 2>/dev/null)
program=$(echo "$unit" | sed -n 's/^ExecStart=.*{ path=\([^ ;]*\).*/\1/p' | head -n 1)
[ -z "$program" ] || readlink -f "$program" | put kubelet-program
for file in $(echo "$unit" | sed -n -e 's/ (ignore_errors=[a-z]*)//g' -e 's/^EnvironmentFiles\{0,1\}=//p' -e 's/^FragmentPath=//p' -e 's/^DropInPaths=//p'); do
	put_file "flags/$file" "$file"
done
put_file kubelet-config "$kubelet_config"
put_file instance-config /var/lib/kubelet/instance-config.yaml
for file in /etc/kubernetes/manifests/*; do
	case ${file##*/} in
	etcd.yaml | kube-apiserver.yaml | kube-controller-manager.yaml | kube-scheduler.yaml) ;;
	*) [ ! -f "$file" ] || head -c 262144 "$file" | put "manifest/$file" ;;
	esac
done
[ -z "$patches" ] || for file in "$patches"/*; do put_file "patch/$file" "$file"; done

# Public halves only. Some of these files hold a key too, which never leaves the node.
certificates() { sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$@"; }
for file in "$pki"/*.crt "$pki"/etcd/*.crt /var/lib/kubelet/pki/kubelet-client-current.pem; do
	[ ! -f "$file" ] || certificates "$file" | put "certificate/$file"
done
for file in /etc/kubernetes/*.conf /root/.kube/config /home/*/.kube/config; do
	[ ! -f "$file" ] || sed -n 's/^[ -]*client-certificate-data: *//p' "$file" | while read -r data; do
		echo "$data" | base64 -d 2>/dev/null
	done | certificates | put "certificate/$file"
done
for authority in ca front-proxy-ca ${etcd_data:+etcd/ca}; do
	[ -e "$pki/$authority.key" ] || put "keyless/$authority" </dev/null
done

grep -lE '^[^#]*((apt|yum)\.kubernetes\.io|packages\.cloud\.google\.com/(apt/? +|yum/repos/)kubernetes)' /etc/apt/sources.list \
	/etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources /etc/yum.repos.d/*.repo /etc/zypp/repos.d/*.repo 2>/dev/null | put legacy-sources
