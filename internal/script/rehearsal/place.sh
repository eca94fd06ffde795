# uses: lib/common

# A sandbox is a systemd unit with caps, and with mounts of its own. Its files are in a tmpfs that only those mounts have, so
# they go with its last process. There is one on a host at most.
sandbox_unit=kubehop-rehearsal
sandbox=/run/$sandbox_unit
work=$sandbox/work

# Prints the kilobytes that both the kernel and the kubelet count as available. The kubelet evicts pods by its own figure.
spare_memory() {
	awk '{kb[$1] = $2} END {
		spare = kb["MemFree:"] + kb["Inactive(file):"]
		if (kb["MemAvailable:"] < spare) spare = kb["MemAvailable:"]
		printf "%.0f\n", spare
	}' /proc/meminfo
}

systemd_version() { systemctl --version 2>/dev/null | awk 'NR == 1 {number = $2 + 0} END {print number + 0}'; }
