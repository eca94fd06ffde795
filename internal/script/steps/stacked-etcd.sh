# uses: lib/common lib/settings lib/components lib/runtime lib/apiserver lib/own-api lib/mirror-pods
# inputs: dir etcd_version patch_image

# Takes a stacked member to a later patch of its minor. Only the image in its manifest changes, so kubeadm-config needs no
# pin, and the hop's kubeadm writes the manifest anew afterwards.
manifest=/etc/kubernetes/manifests/etcd.yaml
before=$dir/etcd-before-$etcd_version.yaml
need_pgrep
[ -n "$etcd_manifest" ] || fail "$manifest cannot be read as a pod with an image; correct it, and resume"

# swap_manifest FILE. The API server beside etcd finishes its requests first, for the reasons in lib/kubeadm-watch.
swap_manifest() {
	old_etcd=$(component_pid etcd) || old_etcd=""
	server=$(component_pid kube-apiserver) || server=""
	old_mirror=$(mirror_uid etcd 2>/dev/null) || old_mirror=""
	cp -p "$manifest" "${manifest%/*}/.kubehop-new" # the kubelet ignores hidden files
	cat "$1" >"${manifest%/*}/.kubehop-new"
	same_label "$manifest" "${manifest%/*}/.kubehop-new"
	flush
	[ -z "$server" ] || stop_api "$server" || true
	mv "${manifest%/*}/.kubehop-new" "$manifest"
	flush
	await_api_after_etcd "$old_etcd" "$server" "$old_mirror" 2>/dev/null || true
}

printf %s "$etcd_manifest" >"${0%/*}/etcd.yaml"
if ! cmp -s "${0%/*}/etcd.yaml" "$manifest"; then
	need_image "$patch_image" # the kubelet may have removed it as unused
	within 60 own_api get --raw /readyz || fail "kubectl cannot tell whether etcd serves: $(own_api get --raw /readyz 2>&1 | tail -n 1)"
	cp -p "$manifest" "$before"
	swap_manifest "${0%/*}/etcd.yaml"
fi
# The API server is ready only once this member serves. A large database takes minutes to open.
if within 300 own_api get --raw /readyz; then
	echo "etcd $etcd_version started"
	exit 0
fi
[ -f "$before" ] || fail "etcd $etcd_version does not serve"
swap_manifest "$before" # the patches of a minor share their format on disk
fail "etcd $etcd_version did not serve within five minutes, so its old manifest is back"
