# uses: lib/common lib/settings

# Refuses new connections to an API server that is about to stop, where another can take them.
#
# An API server that is told to stop answers 503 on each connection that it has accepted but not yet read a request from.
# A connection that is refused loses nothing, as a balancer or a client tries the next server. So the refusals begin a
# second before the port closes. The rule is never saved, and a unit of its own removes it even if the job is killed.

refusal_rule="INPUT -p tcp --dport $api_port --syn -m comment --comment kubehop-api-stops -j REJECT --reject-with tcp-reset"
case $api_server in "["*) firewall=ip6tables ;; *) firewall=iptables ;; esac

# shuts_down_its_own_way PID: the operator has given the API server flags for its shutdown, which nothing here cuts short.
shuts_down_its_own_way() { grep -qsa -e --shutdown- "/proc/$1/cmdline"; }

# A balancer on this node may have the same port on another address. The rule would shut out all of its clients.
port_is_shared() { [ "$(cat /proc/net/tcp /proc/net/tcp6 | grep -ci ":$(printf %04x "$api_port") 0*:0000 0A")" -gt 1 ]; }

# refuse_connections PID
refuse_connections() {
	[ "$other_api_servers" = true ] && has $firewall && ! shuts_down_its_own_way "$1" && ! port_is_shared || return 0
	systemd-run --quiet --description 'Let connections reach the API server again' \
		/bin/sh -c "sleep 30; while $(command -v $firewall) -w -D $refusal_rule 2>/dev/null; do :; done" || return 0
	# shellcheck disable=SC2086 # the rule is several words
	! timeout 3 $firewall -w -I $refusal_rule || sleep 1
} >/dev/null 2>&1

accept_connections() {
	[ "$other_api_servers" = true ] && has $firewall || return 0
	# shellcheck disable=SC2086 # the rule is several words
	timeout 3 $firewall -w -D $refusal_rule || true
} >/dev/null 2>&1
