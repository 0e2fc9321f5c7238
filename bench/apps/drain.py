"""Empties the queue as fast as the broker can send, and prints the seconds that it took.

It only counts frames, and keeps nothing. Usage: drain.py PORT COUNT
"""

import socket
import struct
import sys
import time

from pika import frame, spec

BATCH = 100
FRAME_HEADER = struct.Struct(">BHI")

port, count = map(int, sys.argv[1:])
began = time.perf_counter()
broker = socket.create_connection(("127.0.0.1", port))
broker.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
incoming = broker.makefile("rb", buffering=1 << 20)


def send(channel: int, method: object) -> None:
    broker.sendall(frame.Method(channel, method).marshal())


def skip_past(kind: int) -> None:
    found = None
    while found != kind:
        found, _, size = FRAME_HEADER.unpack(incoming.read(FRAME_HEADER.size))
        incoming.read(size + spec.FRAME_END_SIZE)


def call(channel: int, method: object) -> None:
    send(channel, method)
    skip_past(spec.FRAME_METHOD)


broker.sendall(frame.ProtocolHeader().marshal())
skip_past(spec.FRAME_METHOD)
call(0, spec.Connection.StartOk({}, "PLAIN", "\0guest\0guest"))
send(0, spec.Connection.TuneOk(channel_max=1, frame_max=spec.FRAME_MAX_SIZE))
call(0, spec.Connection.Open())
call(1, spec.Channel.Open())
call(1, spec.Basic.Qos(prefetch_count=10 * BATCH))
call(1, spec.Basic.Consume(queue="orders"))
for tag in range(1, count + 1):
    skip_past(spec.FRAME_BODY)
    if tag % BATCH == 0 or tag == count:
        send(1, spec.Basic.Ack(tag, multiple=True))
call(1, spec.Channel.Close(spec.REPLY_SUCCESS, "", 0, 0))
print(time.perf_counter() - began)
call(0, spec.Connection.Close(spec.REPLY_SUCCESS, "", 0, 0))
