"""Moves the benchmark into a network namespace that has only loopback.

Restate looks for new releases and has no switch to stop that. Every side runs in the namespace,
so that all have the same network, and any port is free.
"""

import fcntl
import os
import socket
import struct
import sys

INSIDE = "BENCH_IS_ISOLATED"
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def isolate() -> None:
    """Starts this program again in the namespace, and returns only there."""
    if INSIDE not in os.environ:
        as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        command = ["unshare", "--net", *as_user, sys.executable, *sys.argv]
        os.execvpe("unshare", command, {**os.environ, INSIDE: "1"})
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
