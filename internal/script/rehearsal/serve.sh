# uses: rehearsal/place lib/trial-control-plane
# inputs: etcd_words apiserver_words

# Runs etcd on the copy in the background, and the API server too once the file api is there, until the file stop is.
# Neither a controller manager nor a scheduler ever gets this network.
copy=$work/copy

runs_until() {
	until [ -e "$copy/$1" ] || [ -e $copy/stop ]; do
		still_runs etcd
		still_runs kube-apiserver
		sleep 0.2
	done
}

serve() {
	loop_back_all_addresses
	readlink /proc/self/ns/net >$copy/network
	start_program etcd "$etcd_words"
	runs_until api
	[ -e $copy/stop ] || start_program kube-apiserver "$apiserver_words"
	runs_until stop
	[ ! -e "$scratch/kube-apiserver/pid" ] || kill -KILL "$(cat "$scratch/kube-apiserver/pid")" || true
	kill "$(cat "$scratch/etcd/pid")" || true # as in an upgrade, the next etcd gets data that was closed in order
	within 30 ended etcd
}
run_if_isolated "$@"

rm -rf $copy $work/data/snapshot
mkdir $copy
{
	said=$(isolated serve 2>&1) || true
	close_images
	echo "${said:-the copy has ended}" | tail -n 1 >$copy/ending
	mv $copy/ending $copy/ended
} </dev/null >/dev/null 2>&1 &
has_begun() { [ -s $copy/network ] || [ -e $copy/ended ]; }
within 20 has_begun || fail "the copy's namespaces were not made within 20 seconds"
