# uses: lib/common lib/settings lib/components lib/stage lib/runtime lib/isolation lib/trial lib/trial-kubelet lib/trial-control-plane
# inputs: version dir moves_kubelet leaves_cgroup_v1

# Starts the hop's programs for a moment, with what its kubeadm has just written. This finds a fatal setting that no table
# knows, also one that is valid by itself: `--version` exits before most of a program's validation.

start_next() { start_control_plane "$next_etcd" "$next_apiserver" "$next_controller" "$next_scheduler"; }
start_present() { start_control_plane "$present_etcd" "$present_apiserver" "$present_controller" "$present_scheduler"; }
parse_next() { parse_flags "$next_etcd" "$next_apiserver" "$next_controller" "$next_scheduler"; }
load_next_kubelet() { load_kubelet "$dir/stage/bin/kubelet" "$(cat "$trial/kubelet-args")"; }
load_kept_kubelet() { load_kubelet "$(cat "$trial/kubelet-path")" "$(cat "$trial/kubelet-args")"; }
run_if_isolated "$@"

reject() { fail "the target rejects a setting: in $version, $1"; }

# attempt FUNCTION leaves what the function printed in $said.
attempt() {
	close_images
	said=$(isolated "$1" 2>&1) && status=0 || status=$?
	close_images
	return $status
}

# Prints how far a control plane had come when it failed with these words.
turn_of() {
	case $1 in
	"etcd "*) echo 1 ;;
	"kube-apiserver "*) echo 2 ;;
	"kube-controller-manager "*) echo 3 ;;
	"kube-scheduler "*) echo 4 ;;
	*) echo 0 ;;
	esac
}

try_kubelet() {
	need_staged bin/kubelet
	show_repaired
	next_kubelet_args | without_dockershim >"$trial/kubelet-args"
	if [ ! -s "$trial/kubelet-args" ]; then
		echo "warning: kubelet $version was not tried, as no kubelet runs whose flags it could take"
		return
	fi
	# The node has cgroup v2 by the time that this kubelet is installed.
	[ "$leaves_cgroup_v1" = false ] || echo --fail-cgroupv1=false >>"$trial/kubelet-args"
	attempt load_next_kubelet || reject "$said"
	echo "kubelet $version accepts its flags and its configuration"
}

# A control plane whose kubelet stays depends on it at the next boot. A rehearsal cannot know which one that will be.
try_kept_kubelet() {
	[ -n "$next_apiserver" ] && [ -z "$trial_dir" ] && [ -f "$trial/files/var/lib/kubelet/config.yaml" ] || return 0
	real_kubelet >"$trial/kubelet-path"
	next_kubelet_args >"$trial/kubelet-args"
	[ -s "$trial/kubelet-path" ] && [ -s "$trial/kubelet-args" ] || return 0
	attempt load_kept_kubelet || reject "the kubelet that stays on this node would not start again, unless --kubelets every-hop moves it too: $said"
	echo "the kubelet that stays accepts the configuration of $version"
}

try_control_plane() {
	if ! can_open_images; then
		echo "warning: the control plane of $version was not tried, for want of a program that opens the images of $runtime"
		return
	fi
	for image in $next_images; do need_image "$image"; done
	free=$(sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo)
	if [ "${free:-0}" -lt $((500 * 1024)) ]; then
		said="this node has less than 500 MiB of memory to spare"
	elif attempt start_next; then
		echo "the control plane of $version starts with its flags and files"
		return
	else
		# What runs now is known to work. If it does not start here either, isolation is the cause, as for a cloud provider.
		next_said=$said
		if attempt start_present || [ "$(turn_of "$said")" -gt "$(turn_of "$next_said")" ]; then reject "$next_said"; fi
		said="even the present one does not start without a network. The new one: $next_said; the present one: $said"
	fi
	echo "warning: the control plane of $version only had its flags parsed, as $said"
	attempt parse_next || reject "$said"
}

# The kubelet step needs it, and by then the control plane has moved.
[ ! -s /etc/kubernetes/manifests/kube-apiserver.yaml ] || need_pgrep
if ! can_isolate; then
	echo "warning: the programs of $version were not tried, as this node lacks mount or ip, or unshare cannot make namespaces"
	exit 0
fi
if [ "$moves_kubelet" = true ]; then try_kubelet; else try_kept_kubelet; fi
[ -z "$next_apiserver" ] || try_control_plane
