# uses: lib/common lib/stage lib/components lib/runtime
# inputs: version dir lead

# The target binaries read their flags before they act on --version, so they can validate a configuration
# without running it. This covers releases that no table knows.
need_staged bin/kubelet
# The kubelet step needs it, and by then the control plane has moved.
[ ! -s /etc/kubernetes/manifests/kube-apiserver.yaml ] || need_pgrep

reject() { fail "the target rejects a flag: $1 $version says: $(echo "$2" | grep -iE 'error|unknown|invalid|unrecognized' | head -n 1)"; }

unit=$(systemctl cat kubelet)
settings=$(echo "$unit"; echo "$unit" | sed -n 's/^EnvironmentFile=-\{0,1\}//p' | xargs -r cat 2>/dev/null || true)
set --
while read -r arg; do
	# A flag may have been repaired since the kubelet started, and kubeadm 1.35 removes this one by itself.
	case $arg in
	--pod-infra-container-image=*) grep -qF -e "$arg" /var/lib/kubelet/kubeadm-flags.env 2>/dev/null && continue ;;
	--feature-gates=*) continue ;;
	esac
	case $arg in --*=*) case $settings in *"${arg%%=*}="*) set -- "$@" "$arg" ;; esac ;; esac
done <<ARGS
$(kubelet_args)
ARGS
output=$("$dir/stage/bin/kubelet" "$@" --version 2>&1) || reject kubelet "$output"
echo "kubelet $version accepts its flags"

[ "$lead" = true ] || exit 0
manifests=$("$kubeadm" upgrade diff "$version" --context-lines 9999 2>/dev/null) || manifests=""
for component in kube-apiserver kube-controller-manager kube-scheduler; do
	manifest=$(echo "$manifests" | awk -v name="/$component.yaml" '/^--- / {on = index($0, name)} on && /^[ +]/ {print substr($0, 2)}')
	image=$(echo "$manifest" | sed -n 's/^ *image: //p' | head -n 1)
	if [ -z "$image" ] || ! containerd run --rm "$image" "kubehop-$$" $component --version >/dev/null 2>&1; then
		echo "note: $component $version was not asked about its flags: that needs a changed manifest, containerd and ctr"
		continue
	fi
	set --
	while read -r arg; do set -- "$@" "$arg"; done <<ARGS
$(echo "$manifest" | sed -n 's/^    - \(--.*\)/\1/p')
ARGS
	output=$(containerd run --rm "$image" "kubehop-$$" $component "$@" --version 2>&1) || reject $component "$output"
	echo "$component $version accepts its flags"
done
