# uses: lib/settings lib/own-api lib/components lib/apiserver lib/kubelet-unit
# inputs: node

# kubeadm learns that a static pod has been replaced only from its mirror pod, which the kubelet is slow to bring up to date:
# - A new static pod finds the old one still there, and is tried again only after 10 to 15 s.
# - A mirror pod that could not be replaced while the API was away is tried again only after 60 to 90 s.
# - A kubelet that has lost its API server doubles its pause before each new watch, up to 30 to 60 s. Until it watches
#   again, it does not see the new mirror pod, and gives it no status.
# Any change to the old mirror pod ends the first two waits. Only a restart of the kubelet ends the third.

# mirror_uid COMPONENT
mirror_uid() { own_api get pod "$1-$node" -o 'jsonpath={.metadata.uid}'; }

# touch_mirror COMPONENT OLD_UID fails once that pod has gone, so that its successor is never changed.
touch_mirror() {
	own_api patch pod "$1-$node" --type merge \
		-p "{\"metadata\": {\"uid\": \"$2\", \"annotations\": {\"kubehop.io/outdated\": \"$(date +%s)\"}}}" >/dev/null
}

# is_reported COMPONENT OLD_UID
is_reported() {
	case $(own_api get pod "$1-$node" -o 'jsonpath={.metadata.uid} {.status.phase}') in
	"$2 "*) return 1 ;;
	*" Running") return 0 ;;
	*) return 1 ;;
	esac
}

api_is_ready() { ! port_closed && own_api get --raw /readyz; }

# hasten_start COMPONENT OLD_UID follows a change to the manifest of a component that the API can do without.
hasten_start() {
	for _ in $(seq 15); do
		sleep 1
		touch_mirror "$@" || ! is_reported "$@" || return 0
	done
}

# hasten_report COMPONENT OLD_UID follows a restart of the API server.
hasten_report() {
	within 90 api_is_ready || return 0
	touch_mirror "$@" || true
	[ "$may_restart_kubelet" = true ] && ! within 2 is_reported "$@" && kubelet_is_unchanged || return 0
	echo "[kubehop] $1 runs, but the kubelet has not reconnected to report it; restarting the kubelet, which leaves its pods running"
	systemctl restart kubelet
}

# await_api_after_etcd OLD_ETCD OLD_SERVER OLD_UID follows a change to etcd's manifest. It ends the API server that was
# stopped for it once the new etcd runs, so that the kubelet starts another.
await_api_after_etcd() {
	within 45 replaced etcd "$1" || return 0
	[ -z "$2" ] || end_api_watches "$2"
	hasten_report etcd "$3"
}

# await_next_api OLD_SERVER OLD_UID follows a change to the API server's manifest. The old server closes its port, finishes
# its requests, and would then keep its watches open until it is killed, 30 s later. It is ended in time for the kubelet's
# next try at the new pod.
await_next_api() {
	within 20 port_closed || true
	accept_connections
	if [ -n "$1" ] && ! shuts_down_its_own_way "$1"; then
		sleep 7
		! port_closed || end_api_watches "$1"
	fi
	within 90 replaced kube-apiserver "$1" || return 0
	hasten_report kube-apiserver "$2"
}
