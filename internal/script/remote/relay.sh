# inputs: to_addr to_host to_port print_connected bash_relay python_relay
# Joins standard input and output to an address, and prints $signal once it is connected. socat cannot say when that is,
# so it makes a test connection first. nc is not used, as it does not pass on that the peer has hung up.
exec 2>&1; addr=${to_addr} host=${to_host} port=${to_port} signal=$(${print_connected})
if command -v bash >/dev/null; then exec bash --norc -p -c ${bash_relay} relay "$host" "$port" "$signal"; fi
if command -v python3 >/dev/null; then exec python3 -I -c ${python_relay} "$host" "$port" "$signal"; fi
if command -v socat >/dev/null; then socat -u /dev/null "TCP:$addr" || exit; printf %s "$signal"; exec socat - "TCP:$addr,nodelay" 2>/dev/null; fi
exit 127
