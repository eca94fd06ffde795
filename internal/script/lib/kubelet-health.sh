# uses: lib/common lib/components lib/apiserver
# inputs: dir

# Whether a kubelet works, checked on the node alone: the API may be away for just this reason.

# A kubelet opens its ports once it has accepted its settings and reached the runtime. Its unit may start it through a script.
kubelet_listens() {
	main=$(main_pid kubelet)
	sockets=$(for process in $main $(cat "/proc/$main/task/$main/children"); do ls -l "/proc/$process/fd"; done |
		sed -n 's/.*socket:\[\([0-9]*\)\]$/\1/p')
	cat /proc/net/tcp /proc/net/tcp6 | awk '$4 == "0A" {print $10}' | grep -qxF "$sockets"
} 2>/dev/null

static_pods() {
	for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
		[ ! -s "/etc/kubernetes/manifests/$component.yaml" ] || echo $component
	done
}

# A patch may start a component under another name. What cannot be found under a working kubelet says nothing about the next.
note_unseen_pods() {
	for component in $(static_pods); do component_pid "$component" >/dev/null || echo "$component"; done >"$dir/unseen-pods"
}

# Sets $problem to what the kubelet has yet to do, and $processes to those of its static pods.
check_kubelet() {
	problem="" processes=""
	kubelet_listens || { problem="opens no port"; return 0; }
	for component in $(static_pods); do
		! grep -qsx "$component" "$dir/unseen-pods" || continue
		if ! processes="$processes $(component_pid "$component")" || { [ "$component" = kube-apiserver ] && port_closed; }; then
			problem="does not bring up $component"
			return 0
		fi
	done
}

# stays_up SECONDS: succeeds once the kubelet and the same static pods have run for that long. It waits four minutes, as
# kubeadm does. It counts rounds and reads no clock, which may jump after a boot.
stays_up() {
	started=$(main_pid kubelet) before="" stable_seconds=0
	for _ in $(seq 240); do
		sleep 1
		if [ "${started:-0}" = 0 ] || [ "$(main_pid kubelet)" != "$started" ]; then
			problem=exits
			return 1
		fi
		check_kubelet
		if [ -z "$problem" ] && [ "$processes" = "$before" ]; then stable_seconds=$((stable_seconds + 1)); else stable_seconds=0; fi
		[ $stable_seconds -lt "$1" ] || return 0
		before=$processes
	done
	problem=${problem:-does not keep its static pods running}
	return 1
}

start_kubelet() {
	systemctl daemon-reload
	systemctl reset-failed kubelet 2>/dev/null || true
	systemctl restart kubelet || true # kubelet_works decides
}

# kubelet_works SECONDS checks a kubelet that has just been started, and prints its own errors if it does not work.
# One that exits gets two more starts, as the runtime may not be ready yet.
kubelet_works() {
	began=$(($(date +%s) - 2))
	for starts_left in 2 1 0; do
		! stays_up "$1" || return 0
		[ "$problem" = exits ] && [ $starts_left != 0 ] || break
		sleep 1
		start_kubelet
	done
	journalctl -u kubelet --since "@$began" --no-pager -o cat 2>/dev/null | grep -Ei '^([EF][0-9]{4} |error|panic)|Failed at step' |
		cut -c 1-600 | tail -n 3
	return 1
}
