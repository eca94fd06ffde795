# uses: lib/common lib/components lib/runtime lib/restore
# inputs: dir etcd_version etcd_program work label images member peer_url peers data etcd_image

# Everything that could fail for want of something is done here, beside the running cluster.
[ -z "$member" ] || need_pgrep
case $images in *kube-apiserver*) need_pgrep ;; esac
# What another rollback has prepared goes, and its receipt with it.
find "$dir/jobs" -maxdepth 1 -name 'restore-prepare.*' ! -name "restore-prepare.$label" -exec rm -rf {} +
rm -rf "$work/files" "$work/etcd"
mkdir -m 700 "$work/files"
tar -C "$work/files" -xzpf "$work/archive.tar.gz"

# containerd lists an image with its registry in front, and one that is pinned by its digest alone.
containerd_name() {
	for name in $(containerd images ls -q 2>/dev/null); do
		case /$name in *[/@]"${1##*@}") echo "$name"; return 0 ;; esac
	done
	return 1
}

for image in $images; do
	cri inspecti -q "$image" >/dev/null 2>&1 || containerd_name "$image" >/dev/null || cri pull "$image" || fail "failed to pull image $image"
done
[ -n "$member" ] || exit 0

in_etcd_image() {
	case $runtime in
	docker) docker run --rm -v "$work:$work" "$etcd_image" "$@" ;;
	crio) podman run --rm --privileged -v "$work:$work" "$etcd_image" "$@" ;;
	containerd)
		containerd run --rm ${snapshotter:+--snapshotter "$snapshotter"} --mount "type=bind,src=$work,dst=$work,options=rbind:rw" \
			"$(containerd_name "$etcd_image")" "kubehop-$$" "$@"
		;;
	esac
}

# The data is restored by the etcd that will run on it. Older ones have no etcdutl, and newer ones no restore in etcdctl.
if [ -n "$etcd_program" ]; then
	old_etcd etcd >/dev/null || fail "etcd $etcd_version is not here; put it at $etcd_program-$etcd_version"
	tool=$(old_etcd etcdutl || old_etcd etcdctl) || fail "neither etcdutl nor etcdctl $etcd_version lies beside $etcd_program"
	set -- env ETCDCTL_API=3 "$tool"
elif in_etcd_image etcdutl version >/dev/null 2>&1; then
	set -- in_etcd_image etcdutl
else
	set -- in_etcd_image etcdctl
fi
output=$("$@" snapshot restore "$work/etcd.db" --data-dir "$work/etcd" --name "$member" --initial-advertise-peer-urls "$peer_url" \
	--initial-cluster "$peers" --initial-cluster-token "$label" 2>&1) || fail "the snapshot cannot be restored: $(echo "$output" | tail -n 3)"
[ "$(df -Pk "$data" | awk 'END {print $4}')" -gt "$(du -sk "$work/etcd" | cut -f1)" ] || fail "no space left on device for a second copy of $data"
echo "the snapshot is restored beside the running etcd"
