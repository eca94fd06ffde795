endpoint=$(runtime_endpoint)
case $endpoint in
*dockershim* | *cri-docker*) runtime=docker ;;
*crio*) runtime=crio ;;
*) runtime=containerd ;;
esac
snapshotter=$(sed -n "s/^[[:space:]]*snapshotter *= *[\"']\([^\"']*\).*/\1/p" /etc/containerd/config.toml 2>/dev/null | grep . | head -n 1)

cri() { crictl -r "$endpoint" -i "$endpoint" "$@"; }
containerd() { ctr -a "${endpoint#unix://}" -n k8s.io "$@"; }
