# uses: lib/common lib/settings lib/stage lib/kubeadm-files lib/kubeadm-watch
# inputs: version dir @

need_staged bin/kubeadm
rm -f "${0%/*}/input" # it may hold a proxy's password
manifest_digest() { cat /etc/kubernetes/manifests/kube-apiserver.yaml 2>/dev/null | sha256sum; }
as_parsed=$(manifest_digest)
recover_kubeadm_files
[ "$(manifest_digest)" = "$as_parsed" ] || fail "the API server's manifest was damaged and has been restored; resume to run kubeadm with it"
keep_copies
# What an old kubelet goes back to, if it cannot start with the files of this kubeadm.
if [ ! -e "$dir/kubelet.tar" ]; then
	(cd / && ls var/lib/kubelet/config.yaml var/lib/kubelet/kubeadm-flags.env "./${dir%/*}/managed" 2>/dev/null |
		(umask 077 && tar -cf "$dir/kubelet.new" -T -))
	mv "$dir/kubelet.new" "$dir/kubelet.tar"
fi

# kubeadm copies its own proxy variables into the static pods, so it gets exactly those that they have now.
for name in $(env | sed -n 's/^\([A-Za-z0-9_]*_[Pp][Rr][Oo][Xx][Yy]\)=.*/\1/p'); do unset "$name"; done
while IFS= read -r assignment; do
	[ -z "$assignment" ] || export "${assignment?}"
done <<PROXIES
$proxies
PROXIES

# A new etcd may change its data's format at once. Its manifest must then not be lost to a power cut.
while sleep 1; do sync /etc/kubernetes/manifests/* 2>/dev/null || true; done &
flusher=$!
trap 'kill $flusher' EXIT

prepare_watch
echo "kubeadm $*"
rm -f "$dir/kubeadm.exit"
{
	"$kubeadm" "$@" 2>&1 &
	echo $! >"$dir/kubeadm.pid"
	wait $! && echo 0 >"$dir/kubeadm.exit" || echo $? >"$dir/kubeadm.exit"
} | watch_kubeadm
status=$(cat "$dir/kubeadm.exit")
[ "$status" = 0 ] || { recover_kubeadm_files; exit "$status"; }
drop_copies
echo "$version" >"${dir%/*}/managed"
