# uses: lib/common lib/settings

# Refuses new connections to an API server that is about to stop, where another can take them.
#
# An API server that is told to stop answers 503 on each connection that it has accepted but not yet read a request from.
# A connection that is refused loses nothing, as a balancer or a client tries the next server. So the refusals begin a
# second before the port closes. The rule holds the time at which it ends, so it does no harm if the job is killed, or if
# somebody saves the firewall meanwhile.

refusal_mark=kubehop-api-stops
case $api_server in "["*) firewall=ip6tables ;; *) firewall=iptables ;; esac

# shuts_down_its_own_way PID: the operator has given the API server flags for its shutdown, which nothing here cuts short.
shuts_down_its_own_way() { grep -qsa -e --shutdown- "/proc/$1/cmdline"; }

# A balancer on this node may have the same port on another address. The rule would shut out all of its clients.
port_is_shared() { [ "$(cat /proc/net/tcp /proc/net/tcp6 | grep -ci ":$(printf %04x "$api_port") 0*:0000 0A")" -gt 1 ]; }

# refuse_connections PID
refuse_connections() {
	[ "$other_api_servers" = true ] && has $firewall && ! shuts_down_its_own_way "$1" && ! port_is_shared || return 0
	ends=$(date -u -d "@$(($(date +%s) + 30))" +%Y-%m-%dT%H:%M:%S) || return 0
	! timeout 3 $firewall -w -I INPUT -p tcp --dport "$api_port" --syn -m time --datestop "$ends" \
		-m comment --comment $refusal_mark -j REJECT --reject-with tcp-reset || sleep 1
} >/dev/null 2>&1

# It also removes the rules that have ended, which a killed job has left.
accept_connections() {
	[ "$other_api_servers" = true ] && has $firewall || return 0
	timeout 3 $firewall -w -S INPUT | sed -n "/ --comment $refusal_mark /s/^-A/-D/p" | xargs -r -L 1 timeout 3 $firewall -w || true
} >/dev/null 2>&1
