# A job is a directory with a script, its output and, once it has ended, its exit status. It runs as a systemd unit of
# its own, so that neither a lost connection nor logind's KillUserProcesses can kill kubeadm or dpkg.
job_unit() { echo "kubehop-$(echo "${1##*/}" | cut -c1-100)-$(cat "$1/attempt" 2>/dev/null | tr -cd A-Z0-9)"; }
job_state() {
	if [ ! -d "$1" ]; then echo absent; return; fi
	unit=$([ -s "$1/exit" ] || systemctl is-active "$(job_unit "$1")" || true)
	case $(cat "$1/exit" 2>/dev/null)/$unit in
	0/*) echo succeeded ;;
	[1-9]*) echo failed ;;
	*/inactive | */failed | */unknown) echo interrupted ;;
	*) echo running ;; # also if systemd does not answer: a second copy must never start
	esac
}
