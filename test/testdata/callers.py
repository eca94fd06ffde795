"""Takes connections on some ports, and notes for each its port and the process of this network that has made it."""
import re
import select
import socket
import subprocess
import sys

servers = [socket.create_server(("", int(port))) for port in sys.argv[1:]]
while True:
    for server in select.select(servers, [], [])[0]:
        connection, (_, source) = server.accept()
        port = server.getsockname()[1]
        # The caller waits for an answer to its TLS hello, so its socket is still there.
        listed = subprocess.run(["ss", "-Htnp", f"sport = :{source} and dport = :{port}"], capture_output=True, text=True).stdout
        with open("/tmp/callers", "a") as log:
            print(port, *re.findall(r"pid=(\d+)", listed)[:1] or ["elsewhere"], file=log)
        connection.close()
