# uses: lib/common

# Prints the files of the kubelet's unit, but for the one that is kubeadm's.
unit_files() {
	systemctl show -p FragmentPath -p DropInPaths -p EnvironmentFiles -p EnvironmentFile kubelet | cut -d= -f2- | tr ' ' '\n' |
		grep '^/' | grep -v '/kubeadm-flags\.env$' | while read -r file; do
		[ ! -f "$file" ] || readlink -f "$file"
	done
}

# Prints the files and directories from which the running kubelet has its settings.
kubelet_settings() {
	unit_files
	[ ! -e /var/lib/kubelet/kubeadm-flags.env ] || echo /var/lib/kubelet/kubeadm-flags.env
	kubelet_args | awk 'follows { print } { follows = /^--config(-dir)?$/ } sub(/^--config(-dir)?=/, "")'
}

# Succeeds if a restart would bring back just the kubelet that runs: nothing that it started from has changed since.
kubelet_is_unchanged() {
	program=$(readlink "/proc/$(main_pid kubelet)/exe")
	since=$(TZ=UTC systemctl show -p ExecMainStartTimestamp kubelet | cut -d= -f2)
	[ "${program##*/}" = kubelet ] && [ -n "$since" ] && since=$(date -d "$since" +%s) || return 1
	[ "$(systemctl show -p NeedDaemonReload kubelet)" = NeedDaemonReload=no ] || return 1
	# systemd gives whole seconds, and kubeadm writes its files in the second in which it starts a kubelet.
	# shellcheck disable=SC2046 # a path with a space is not found, and so counts as changed
	changed=$(find -L "$program" $(kubelet_settings) -newerct "@$((since + 1))") && [ -z "$changed" ]
}
