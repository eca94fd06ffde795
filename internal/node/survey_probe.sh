# For the probes whose silence would be taken to mean that something is absent. Any fault fails the whole probe.
# Faults go to descriptor 4, so that they also get out of a pipeline or a command substitution.
exec 4>&1
fault() { echo "$*" | put fault >&4; }

# must COMMAND...: prints the command's output. If it fails, it is run again to get its message.
must() { "$@" 2>/dev/null || fault "$1 failed: $("$@" 2>&1 >/dev/null)"; }

# exists PATH: test -e, which by itself cannot tell a missing file from an I/O error or a stale mount.
exists() {
	[ ! -e "$1" ] || return 0
	stat_said=$(stat -L -- "$1" 2>&1) && return 0
	case $stat_said in
	*"No such file or directory"* | *"Not a directory"*) ;; # uutils adds the error's number
	*) must stat -L -- "$1" >/dev/null ;;
	esac
	return 1
}
is_file() { exists "$1" && [ -f "$1" ]; }

# A file that kubeadm or a job removes at this very moment is absent, and no fault.
put_file() {
	is_file "$2" || return 0
	if cat "$2" >/dev/null 2>&1 || is_file "$2"; then must cat "$2" | put "$1"; fi
}

# unit_property ARGUMENT...: systemctl show. A host without systemd, such as a load balancer, has no units.
unit_property() { ! has_systemd || must systemctl show "$@"; }
has_systemd() { [ -d /run/systemd/system ]; }

# Public halves only. Some files hold a key too, which never leaves the node.
only_certificates() { sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p'; }

# put_client_certificate KUBECONFIG: records nothing for one that names a file or a token instead.
put_client_certificate() {
	is_file "$1" || return 0
	data=$(must sed -n 's/^[ -]*client-certificate-data: *//p' "$1" | tr -d "\"'\r")
	[ -z "$data" ] || for one in $data; do
		echo "$one" | base64 -d 2>/dev/null
	done | only_certificates | put "certificate/$1"
}
