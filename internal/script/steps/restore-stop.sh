# uses: lib/common lib/components lib/restore
# inputs: units etcd_image

for unit in $units; do hold "$unit"; done

# With the kubelet stopped, nothing starts these again. Whatever they would still write is about to be discarded.
for component in kube-controller-manager kube-scheduler kube-apiserver ${etcd_image:+etcd}; do
	pid=$(component_pid $component) || continue
	kill "$pid" || true
	within 5 gone $component || kill -9 "$pid" || true
	within 60 gone $component || fail "$component does not stop"
	echo "stopped $component"
done
