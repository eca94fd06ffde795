need_staged ""

skipped() { for name in $skip_images; do case $1 in *"/$name:"*) return 0 ;; esac; done; return 1; }

endpoint=$(runtime_endpoint)
set -- --kubernetes-version "$version" ${image_repository:+--image-repository "$image_repository"}
if command -v crictl >/dev/null; then
	images=$("$kubeadm" config images list "$@")
	for image in $images; do
		skipped "$image" && continue
		crictl -r "$endpoint" -i "$endpoint" inspecti -q "$image" >/dev/null 2>&1 && continue
		echo "pulling $image"
		crictl -r "$endpoint" -i "$endpoint" pull "$image" || fail "failed to pull image $image"
	done
elif ! said=$("$kubeadm" config images pull "$@" --cri-socket "$endpoint" 2>&1); then
	# Without crictl only kubeadm can pull, and it also asks for images that this cluster does not use.
	echo "$said"
	skipped "$(echo "$said" | grep 'failed to pull image')" || exit 1
fi
echo "staged $version"
