# uses: lib/settings

case $endpoint in
*dockershim* | *cri-docker*) runtime=docker ;;
*crio*) runtime=crio ;;
*) runtime=containerd ;;
esac

cri() { crictl -r "$endpoint" -i "$endpoint" "$@"; }
containerd() { ctr -a "${endpoint#unix://}" -n k8s.io "$@"; }
