"""An address that refuses every connection: a port that this process holds and never opens."""

import atexit
import socket

_held = socket.socket()
_held.bind(("127.0.0.1", 0))
atexit.register(_held.close)

NOWHERE = f"http://127.0.0.1:{_held.getsockname()[1]}"
