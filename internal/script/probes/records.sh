# A probe only reads, and answers in records. A record is one line, so that no file's text can pass for another record.
put() { printf '%s %s\n' "$(printf %s "$1" | tr '\n' '?')" "$(base64 | tr -d '\n')"; }

# Silence would be taken to mean that something is absent, so a read that fails records a fault, which fails the whole probe.
# Faults go to descriptor 4, so that they also get out of a pipeline or a command substitution.
exec 4>&1
fault() { echo "$*" | put fault >&4; }

# must COMMAND...: prints the command's output. If it fails, it is run again to get its message.
must() { "$@" 2>/dev/null || fault "$1 failed: $("$@" 2>&1 >/dev/null)"; }

# exists PATH: test -e, which by itself cannot tell a missing file from an I/O error or a stale mount.
exists() {
	[ -n "$1" ] || return 1
	[ ! -e "$1" ] || return 0
	stat_said=$(stat -L -- "$1" 2>&1) && return 0
	case $stat_said in
	*"No such file or directory"* | *"Not a directory"*) ;; # uutils adds the error's number
	*) must stat -L -- "$1" >/dev/null ;;
	esac
	return 1
}
is_file() { exists "$1" && [ -f "$1" ]; }

# put_file NAME PATH [FILTER]. A file that kubeadm or a job removes at this very moment is absent, and no fault.
put_file() {
	is_file "$2" || return 0
	if cat "$2" >/dev/null 2>&1 || is_file "$2"; then must cat "$2" | "${3:-cat}" | put "$1"; fi
}

# unit_property ARGUMENT...: systemctl show. A host without systemd, such as a load balancer, has no units.
unit_property() { ! has_systemd || must systemctl show "$@"; }
has_systemd() { [ -d /run/systemd/system ]; }
