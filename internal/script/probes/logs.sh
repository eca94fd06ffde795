# A component's latest log is shown only when it is not running, as that is when it tells why.
journalctl -u kubelet -n 40 --no-pager -o cat 2>/dev/null | cut -c 1-500 | sed 's/^/kubelet: /'
for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	[ -f "/etc/kubernetes/manifests/$component.yaml" ] || continue
	! grep -qsx "$(echo $component | cut -c 1-15)" /proc/[0-9]*/comm || continue
	log=$(ls -t /var/log/pods/kube-system_"$component"-*/"$component"/*.log 2>/dev/null | head -n 1)
	[ -z "$log" ] || tail -n 15 "$log" | cut -d' ' -f4- | cut -c 1-500 | sed "s/^/$component: /"
done
exit 0
