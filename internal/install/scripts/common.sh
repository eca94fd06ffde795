export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin LC_ALL=C HOME=/root
umask 022

fail() { echo "error: $*" >&2; exit 1; }

# Only these file systems: a plain sync would wait for every volume of every pod.
flush() { sync -f /etc /usr/bin /var/lib 2>/dev/null || sync; }

# Exports the proxy variables among the lines of standard input.
take_proxies() {
	while IFS='=' read -r name value; do
		case ${name#export } in
		*_proxy | *_PROXY) value=${value#[\"\']}; export "${name#export }=${value%[\"\']}" ;;
		esac
	done
}

# Runs a download with the node's own proxy settings, which go no further.
download() (
	[ ! -r /etc/environment ] || take_proxies </etc/environment
	"$@"
)

main_pid() { systemctl show -p MainPID "$1" | cut -d= -f2; }

# Prints the running kubelet's arguments, one a line.
kubelet_args() { tr '\0' '\n' 2>/dev/null <"/proc/$(main_pid kubelet)/cmdline" | tail -n +2; }

runtime_endpoint() {
	{
		kubelet_args | sed -n 's/^--container-runtime-endpoint=//p'
		sed -n 's/^containerRuntimeEndpoint: *//p' /var/lib/kubelet/instance-config.yaml /var/lib/kubelet/config.yaml 2>/dev/null || true
		[ ! -S /var/run/dockershim.sock ] || echo /var/run/dockershim.sock
		echo /run/containerd/containerd.sock
	} | tr -d "\"'" | grep . | head -n 1 | sed 's|^/|unix:///|'
}
