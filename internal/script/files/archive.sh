# inputs: patches @
# Links are followed, as pki is often one. tar exits 1 for a link that leads nowhere, and for a file that changed while
# it was read, as a log kept in /etc/kubernetes will.
cd /
{
	for file; do [ ! -f "$file" ] && [ "$file" != "$patches" ] || echo "$file"; done
	ls -d /etc/kubernetes /var/lib/kubelet/*config.yaml /var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet /etc/sysconfig/kubelet
	systemctl cat kubelet | sed -n 's|^# \(/[^ ]*/kubelet\.service[^ ]*\)$|\1|p'
} 2>/dev/null | sed 's|^/||' | sort -u | tar -czhf - --exclude=etc/kubernetes/tmp -T - || [ $? -eq 1 ]
