pid=$(unit_property -p MainPID kubelet | cut -d= -f2)
args=$(tr '\0' '\n' 2>/dev/null <"/proc/${pid:-0}/cmdline")
echo "$args" | put kubelet-args
uname -m | put arch

# The kubelet that runs, or else the one that its unit would start.
kubelet=$(readlink "/proc/${pid:-0}/exe" 2>/dev/null | sed -e 's/ (deleted)$//' -e 's/\.dpkg-[a-z]*$//')
[ "${kubelet##*/}" = kubelet ] || kubelet=$(unit_property -p ExecStart kubelet | sed -n 's/.*path=\([^ ;]*\).*/\1/p' | head -n 1)
[ "${kubelet##*/}" = kubelet ] || kubelet=$(command -v kubelet)
[ -z "$kubelet" ] || kubelet=$(readlink -f "$kubelet")
# The kubeadm beside it wins over a stale one earlier in PATH.
kubeadm=$(PATH=${kubelet%/*}:$PATH command -v kubeadm)
echo "$kubelet" | put kubelet-path
echo "$kubeadm" | put kubeadm-path
[ -z "$kubelet" ] || "$kubelet" --version 2>/dev/null | cut -d' ' -f2 | put kubelet-version
[ -z "$kubeadm" ] || "$kubeadm" version -o short 2>/dev/null | put kubeadm-version

# Public halves only: the kubelet's certificate names its node, and the CA's names the cluster.
kubeconfig=$(echo "$args" | sed -n 's/^--kubeconfig=//p' | tail -n 1)
kubeconfig=${kubeconfig:-/etc/kubernetes/kubelet.conf}
[ -s "$kubeconfig" ] || kubeconfig=$(ls "$root"/v*/before/etc/kubernetes/kubelet.conf 2>/dev/null | tail -n 1)
certificate() {
	sed -n "s/^[ -]*$1-data: *//p" "$kubeconfig" | head -n 1 | base64 -d
	file=$(sed -n "s/^[ -]*$1: *//p" "$kubeconfig" | head -n 1)
	[ -z "$file" ] || sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$file"
}
if is_file "$kubeconfig"; then
	must cat "$kubeconfig" >/dev/null
	certificate client-certificate 2>/dev/null | only_certificates | put kubelet-certificate
	{ cat /etc/kubernetes/pki/ca.crt || certificate certificate-authority; } 2>/dev/null | put ca
fi
put_file service-key /etc/kubernetes/pki/sa.pub
endpoint=$(sed -n 's|^ *server: *https://\[\{0,1\}\([^]/]*\)\]\{0,1\}:[0-9]*/*$|\1|p' /etc/kubernetes/admin.conf 2>/dev/null | head -n 1)
[ -z "$endpoint" ] || ! ip route get "$(timeout 2 getent ahosts "$endpoint" | awk '{print $1; exit}')" 2>/dev/null | grep -q ^local || put holds-endpoint </dev/null

for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	put_file "manifest/$component" "/etc/kubernetes/manifests/$component.yaml"
	[ ! -e "/etc/kubernetes/manifests/$component.yaml" ] || continue
	for waiting in /etc/kubernetes/tmp/kubeadm-upgraded-manifests*/"$component.yaml"; do
		[ ! -f "$waiting" ] || put_file torn "${waiting%/*}/kube-scheduler.yaml"
	done
done
setup_files() {
	for file in /etc/kubernetes/kubeadm*.yaml /etc/kubernetes/kubeadm*.yml /etc/kubernetes/kubeadm*.conf; do
		! is_file "$file" || must cat "$file"
	done
}
# The cluster does not remember its patches, but the file that the node was set up from may.
for patches in $(setup_files |
	grep -A 1 '^ *patches:' | sed -n 's/.*directory: *["'\'']*\([^"'\'' }]*\).*/\1/p') /etc/kubernetes/patches; do
	! exists "$patches" || [ -z "$(must ls "$patches")" ] || { echo "$patches" | put patches; break; }
done
put_file rebooting /run/kubehop-rebooting

put_file managed "$root/managed"
for job in "$root"/v*/jobs/*; do
	[ ! -d "$job" ] || job_state "$job" | put "job/${job#"$root/"}"
done
! lock_is_live || put_file lock "$root/lock"
