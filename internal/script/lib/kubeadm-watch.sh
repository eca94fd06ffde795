# uses: lib/components lib/apiserver lib/mirror-pods
# inputs: dir

# Accompanies kubeadm on a control plane, so that no request is lost and no time is spent on the kubelet's backoffs.
#
# While its etcd is away, an API server keeps its port open and lets requests hang. They are lost to their callers, and the
# kubelet waits half a minute for one of its own before it starts the new etcd. So the API server is stopped first. kubeadm
# has no hook for this, and the kubelet acts on a new manifest at once, so kubeadm is paused meanwhile.
#
# What kubeadm is about to do is read from its files, whenever it prints a line. Its words do not matter. If a moment is
# missed, kubeadm goes on as it would by hand.

# paused COMMAND... A timer ends the pause too, so that kubeadm is never left stopped.
paused() {
	process=$(cat "$dir/kubeadm.pid")
	{ sleep 40 && kill -CONT "$process"; } >/dev/null &
	timer=$!
	! kill -STOP "$process" || "$@" || true
	kill -CONT "$process"
	kill $timer
}

# Sets $staged to the directory in which this kubeadm keeps the manifests that it has yet to move.
find_staged() {
	for staged in /etc/kubernetes/tmp/kubeadm-upgraded-manifests*; do
		case " $earlier_staged " in *" $staged "*) ;; *) [ ! -d "$staged" ] || return 0 ;; esac
	done
	return 1
}

# will_change COMPONENT
will_change() { [ -s "$staged/$1.yaml" ] && ! cmp -s "$staged/$1.yaml" "/etc/kubernetes/manifests/$1.yaml"; }

# has_changed FILE, since kubeadm began.
has_changed() { [ -f "$1" ] && [ -f "$dir/before$1" ] && ! cmp -s "$1" "$dir/before$1"; }

# A recent kubeadm leaves alone a manifest that differs only in its form, as by a comment, and then needs the API at once.
# Another image shows that it will not, and so does the renewal that precedes a move.
etcd_is_next() {
	[ -s "$staged/etcd.yaml" ] || return 1
	! grep -qF -e "$(sed -n 's/^ *image: *//p' "$staged/etcd.yaml")" /etc/kubernetes/manifests/etcd.yaml ||
		has_changed /etc/kubernetes/pki/etcd/server.crt
}

# due MOMENT succeeds until `passed MOMENT`.
due() { case " $moments_passed " in *" $1 "*) return 1 ;; esac; }
passed() { moments_passed="$moments_passed $1"; }

stop_api_before_etcd() {
	will_change etcd && old_etcd=$(component_pid etcd) && server=$(component_pid kube-apiserver) && stop_api "$server" || return 0
	await_api_after_etcd "$old_etcd" "$server" "$(old_mirror etcd)" &
}

refuse_before_api() {
	will_change kube-apiserver && ! port_closed && server=$(component_pid kube-apiserver) && refuse_connections "$server"
}

old_mirror() { echo "$old_mirrors" | sed -n "s/^$1 //p"; }

follow_kubeadm() {
	find_staged || return 0
	# kubeadm writes etcd's manifest when its turn has come, and renews a component's certificates just before it moves it.
	if due before-etcd && etcd_is_next; then
		passed before-etcd
		paused stop_api_before_etcd
	fi
	if [ "$other_api_servers" = true ] && due before-api && has_changed /etc/kubernetes/pki/apiserver.crt; then
		passed before-api
		paused refuse_before_api
	fi
	for moved in kube-apiserver kube-controller-manager kube-scheduler; do
		if due $moved && has_changed "/etc/kubernetes/manifests/$moved.yaml"; then
			passed $moved
			case $moved in
			kube-apiserver) await_next_api "$(component_pid $moved)" "$(old_mirror $moved)" & ;;
			*) hasten_start $moved "$(old_mirror $moved)" & ;;
			esac
		fi
	done
}

# Notes what is there before kubeadm starts. On a worker, or without kubectl, $old_mirrors stays empty.
prepare_watch() {
	moments_passed="" earlier_staged=$(echo /etc/kubernetes/tmp/kubeadm-upgraded-manifests*)
	old_mirrors=$(for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
		if [ -s "/etc/kubernetes/manifests/$component.yaml" ] && uid=$(mirror_uid $component 2>/dev/null); then echo "$component $uid"; fi
	done)
}

# Passes on kubeadm's output.
watch_kubeadm() {
	while IFS= read -r line; do
		printf '%s\n' "$line"
		[ -z "$old_mirrors" ] || follow_kubeadm </dev/null 2>/dev/null || true
	done
	due before-api || accept_connections
}
