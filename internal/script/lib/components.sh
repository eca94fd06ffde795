# uses: lib/common

# Prints the process of one of this node's own static pods. A guest cluster's has a network of its own.
component_pid() {
	for pid in $(pgrep -f "^(/usr/local/bin/)?$1 .*--"); do
		[ "$(readlink "/proc/$pid/ns/net")" != "$(readlink /proc/1/ns/net)" ] || { echo "$pid"; return 0; }
	done
	return 1
}

# Without pgrep every component seems to be gone.
need_pgrep() { command -v pgrep >/dev/null || fail "this node has no pgrep, which finds the control plane's processes; install procps"; }

gone() { ! component_pid "$1"; }

# replaced COMPONENT PID: another process of it runs.
replaced() { [ "$(component_pid "$1" || echo "$2")" != "$2" ]; }

# within SECONDS COMMAND...: succeeds as soon as the command does.
within() {
	deadline=$(($(date +%s) + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		[ "$(date +%s)" -lt $deadline ] || return 1
		sleep 0.2
	done
}
