# uses: lib/common lib/put-in-place lib/guard lib/kubelet-health lib/kubelet-unit
# inputs: dir

# The way back to the kubelet that ran before this hop.
kept=$dir/old-kubelet
guard=kubehop-put-back
last_flags=/run/systemd/system/kubelet.service.d/zz-kubehop-put-back.conf

# replace_file FROM TO takes the file that FROM leads to, if that is a link.
replace_file() { put_in_place "$(readlink -f "$1")" "$2"; }

keep_rejected() {
	install -d -m 700 "$dir/rejected"
	[ ! -f "$1" ] || cp -p "$1" "$dir/rejected/"
}

# With the receipts gone, kubeadm runs here again at a resume.
undo_kubeadm() {
	[ -e "$dir/kubelet.tar" ] || return 1
	for file in /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env; do keep_rejected "$file"; done
	rm -rf "$dir/jobs/upgrade-apply" "$dir/jobs/upgrade-node" "${dir%/*}/managed"
	tar -C / -xpf "$dir/kubelet.tar"
	flush
	echo "the kubelet has its configuration from before kubeadm again; kubeadm's is in $dir/rejected"
}

# The unit may have been edited since the old kubelet started, into something that no kubelet accepts.
use_last_flags() {
	[ -s "$kept/flags" ] || return 1
	mkdir -p "${last_flags%/*}"
	flags=$(sed -e 's/[\\"]/\\&/g' -e 's/[%$]/&&/g' -e 's/.*/"&"/' "$kept/flags" | paste -sd ' ' -)
	printf '%s\n' '[Service]' ExecStart= "ExecStart=$(cat "$kept/path") $flags" >"$last_flags"
	echo "the kubelet has the flags that it last ran with, from $last_flags, until a resume or a reboot"
}

restore_program_and_unit() {
	systemctl stop kubelet || true
	systemctl daemon-reload
	for file in $(unit_files); do
		[ ! -e "$kept/unit$file" ] || continue
		keep_rejected "$file"
		rm "$file"
	done
	find "$kept/unit" -type f | while read -r copy; do
		file=${copy#"$kept/unit"}
		! cmp -s "$copy" "$file" || continue
		keep_rejected "$file"
		replace_file "$copy" "$file"
	done
	kubelet=$(cat "$kept/path")
	if [ -f "$kept/kubelet" ] && ! cmp -s "$kept/kubelet" "$kubelet"; then
		rm -f "$kubelet" # the disk may have no room for both
		replace_file "$kept/kubelet" "$kubelet"
	fi
	flush
}

# Takes back no more than it must to get a working kubelet, and fails if nothing does.
start_old_kubelet() {
	for fallback in true undo_kubeadm use_last_flags; do
		$fallback || continue
		start_kubelet
		! kubelet_works 5 >/dev/null || return 0
	done
	rm -f "$last_flags"
	systemctl daemon-reload
	return 1
}
