"""The load generator that every side gets: clients that each send a request and wait for its reply.

It is one thread on bare keep-alive sockets, because it shares the cores with the server.
"""

import itertools
import re
import select
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

REPLY_PATIENCE_SECONDS = 30
CONTENT_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")


@dataclass(frozen=True)
class Work:
    """How to run one workflow to its end."""

    port: int
    next_request: Callable[[], bytes]
    is_complete: Callable[[bytes], bool]
    # Those of further nodes, over which the clients are spread.
    other_ports: Sequence[int] = ()


@dataclass
class Client:
    connection: socket.socket
    work: Work
    sent_at: float = 0.0
    received: bytes = field(default=b"", repr=False)

    def send(self) -> None:
        request = self.work.next_request()
        self.received = b""
        self.sent_at = time.perf_counter()
        self.connection.sendall(request)

    def receive(self) -> bool:
        """Reads what has come, and says whether that is the whole reply. A bad reply is fatal."""
        chunk = self.connection.recv(65536)
        if not chunk:
            raise RuntimeError("the server closed a connection")
        self.received += chunk
        head, separator, body = self.received.partition(b"\r\n\r\n")
        if not separator:
            return False
        length = CONTENT_LENGTH.search(head)
        if length and len(body) < int(length[1]):
            return False
        if not (length and head.startswith(b"HTTP/1.1 2") and self.work.is_complete(body)):
            raise RuntimeError(f"a workflow did not complete: {self.received!r}")
        return True


def post(path: str, headers: str = "", body: str = "{}") -> bytes:
    return (
        f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n"
        f"content-length: {len(body)}\r\n{headers}\r\n{body}"
    ).encode()


def drive(work: Work, client_count: int, seconds: float) -> list[float]:
    """Gives the latency of each workflow that ended within `seconds`.

    Those still running then are waited for and checked but not counted, so the server is left
    idle. With no seconds, each client runs one workflow.
    """
    end = time.perf_counter() + seconds
    replies = exchange(work, client_count, lambda: time.perf_counter() < end)
    return [latency for ended_at, latency in replies if ended_at < end]


def drive_count(work: Work, client_count: int, count: int) -> list[float]:
    """Sends exactly `count` requests, and gives the latency of each."""
    client_count = min(client_count, count)
    left = itertools.count(count - client_count, -1)
    return [latency for _, latency in exchange(work, client_count, lambda: next(left) > 0)]


def exchange(
    work: Work, client_count: int, goes_on: Callable[[], bool]
) -> list[tuple[float, float]]:
    """Gives each reply's time and latency. After a reply, its client asks whether it `goes_on`."""
    with ExitStack() as stack:
        poller = stack.enter_context(select.epoll())
        clients: dict[int, Client] = {}
        for port in itertools.islice(itertools.cycle([work.port, *work.other_ports]), client_count):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            poller.register(connection, select.EPOLLIN)
            clients[connection.fileno()] = Client(connection, work)

        replies = []
        for client in clients.values():
            client.send()
        while clients:
            ready = poller.poll(REPLY_PATIENCE_SECONDS)
            if not ready:
                raise TimeoutError(f"no reply came in {REPLY_PATIENCE_SECONDS} seconds")
            for descriptor, _ in ready:
                client = clients[descriptor]
                if not client.receive():
                    continue
                now = time.perf_counter()
                replies.append((now, now - client.sent_at))
                if goes_on():
                    client.send()
                else:
                    poller.unregister(clients.pop(descriptor).connection)
        return replies
