# Prints the process of one of this node's own static pods. A guest cluster's has a network of its own.
component_pid() {
	for pid in $(pgrep -f "^(/usr/local/bin/)?$1 .*--"); do
		[ "$(readlink "/proc/$pid/ns/net")" != "$(readlink /proc/1/ns/net)" ] || { echo "$pid"; return 0; }
	done
	return 1
}

# within SECONDS COMMAND...: succeeds as soon as the command does.
within() {
	deadline=$(($(date +%s) + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		[ "$(date +%s)" -lt $deadline ] || return 1
		sleep 0.2
	done
}
