# uses: lib/common lib/isolation lib/etcd-release
# inputs: etcd_version etcd_unit etcd_program etcd_data etcd_wal skips_trial

# start_on_empty_data PROGRAM starts an etcd with the member's own flags and variables, and an empty directory over
# its data. It makes member/snap once it has validated its settings and opened its ports.
start_on_empty_data() {
	loop_back_all_addresses
	for place in "$etcd_data" "$etcd_wal"; do [ -z "$place" ] || mount -t tmpfs -o mode=700 tmpfs "$place"; done
	in_background etcd xargs -0 -a "${0%/*}/args" sh -c 'set -a; . "$0"; exec "$@"' "${0%/*}/variables" "$1"
	within 60 ended_or etcd test -d "$etcd_data/member/snap" || true
	[ -d "$etcd_data/member/snap" ] || { echo "etcd says: $(last_words "$scratch/etcd/output")"; return 1; }
}
run_if_isolated "$@"

# An empty directory protects the data only where it is known, and a second etcd would take over a socket that is a file.
can_start_beside() {
	can_isolate && cat "${0%/*}/args" "${0%/*}/variables" | grep -aq . && [ -d "$etcd_data/member" ] && [ "${etcd_data#/}" != "$etcd_data" ] &&
		! grep -aqE 'unixs?:' "${0%/*}/args" "${0%/*}/variables"
}

need_etcd
umask 077
args_of "$etcd_unit" | tr '\n' '\0' >"${0%/*}/args"
tr '\0' '\n' 2>/dev/null <"/proc/$(main_pid "$etcd_unit")/environ" | sed -n "s/'/'\\\\''/g; s/^\(ETCD_[A-Z0-9_]*\)=\(.*\)/\1='\2'/p" >"${0%/*}/variables"
umask 022
if [ "$skips_trial" = false ] && can_start_beside && ! said=$(isolated start_on_empty_data "$staged/etcd" 2>&1); then
	# If the present one fails too, the cause is the want of data or of a network, as with --discovery-srv.
	! isolated start_on_empty_data "$etcd_program" >/dev/null 2>&1 || fail "the target rejects a setting: in etcd $etcd_version, $said"
	echo "warning: etcd $etcd_version only had its flags parsed, as even the present one does not start alone: $said"
fi
# It reads its flags before it acts on --version.
said=$(xargs -0 -a "${0%/*}/args" sh -c '"$0" "$@" --version' "$staged/etcd" 2>&1) ||
	fail "the target rejects a setting: in etcd $etcd_version, etcd says: $(echo "$said" | head -n 1)"
