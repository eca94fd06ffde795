import os, socket, sys, threading
try:
    peer = socket.create_connection((sys.argv[1], int(sys.argv[2])), 20)
except OSError as error:
    sys.exit(str(error))
peer.settimeout(None)
peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
def emit(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
def pump(read, write):
    try:
        for data in iter(read, b""):
            write(data)
    finally:
        os._exit(0)
emit(sys.argv[3].encode())
threading.Thread(target=pump, args=(lambda: os.read(0, 65536), peer.sendall)).start()
pump(lambda: peer.recv(65536), emit)
