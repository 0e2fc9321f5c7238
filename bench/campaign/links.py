"""A loopback TCP proxy between Reprise and one server, which can be cut at a chosen moment.

It also slows the work down, so that a few rows keep a load under way for a second.
"""

import re
import socket
import struct
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from campaign.rows import WATERMARK

COMMIT = re.compile(rb"(?<!ON )\bCOMMIT\b")
# PostgreSQL's tag for the command, or MySQL's OK packet whose status says "in no transaction".
COMMITTED = re.compile(rb"C\0\0\0\x0bCOMMIT\0|\x07\0\0.\0\0\0[\x00\x02\x08\x0a]", re.DOTALL)
REPLY_PATIENCE_SECONDS = 5
WHOLE_CHUNK_BYTES = 65536
RESET_ON_CLOSE = struct.pack("ii", 1, 0)


@dataclass(frozen=True)
class Pace:
    commit_seconds: float = 0
    # The server's bytes pass in chunks of this size, with a pause after each one that has rows.
    chunk_bytes: int = WHOLE_CHUNK_BYTES
    chunk_seconds: float = 0


UNHINDERED = Pace()


class Link:
    def __init__(self, url: str, pace: Pace = UNHINDERED) -> None:
        self.pace = pace
        self.server_port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.server_port}", f":{self._listener.getsockname()[1]}")
        self.chunks_with_rows = 0
        self.is_down = False
        self.passages: set[Passage] = set()
        self.traps: list[Future[HeldCommit]] = []
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            client, _ = self._listener.accept()
            if self.is_down:
                client.close()
            else:
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        address = ("127.0.0.1", self.server_port or 0)
        with client, suppress(ConnectionError), socket.create_connection(address) as server:
            passage = Passage(self, client, server)
            self.passages.add(passage)
            passage.run()
            self.passages.remove(passage)

    def open_passages(self) -> "list[Passage]":
        return [passage for passage in self.passages.copy() if not passage.is_severed]

    def hold_next_commit(self, patience: float) -> "HeldCommit | None":
        trap: Future[HeldCommit] = Future()
        self.traps.append(trap)
        with suppress(TimeoutError):
            return trap.result(patience)
        return None if trap.cancel() else trap.result()


class Passage:
    """One connection."""

    def __init__(self, link: Link, client: socket.socket, server: socket.socket) -> None:
        self.link, self.client, self.server = link, client, server
        # Once it is severed, neither side hears from the other, not even of its end.
        self.is_severed = False
        self.has_committed = threading.Event()
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # After a plain close, a server that is blocked in a write may not hear of it for minutes.
        server.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)

    def run(self) -> None:
        replies = threading.Thread(target=self._pass_replies, daemon=True)
        replies.start()
        with suppress(OSError):
            self._pass_requests()
        if not self.is_severed:
            self.cut()
        replies.join()

    def _pass_requests(self) -> None:
        while (chunk := self.client.recv(WHOLE_CHUNK_BYTES)) and not self.is_severed:
            self._count_rows(chunk)
            if COMMIT.search(chunk):
                time.sleep(self.link.pace.commit_seconds)
                if self._falls_into_trap(chunk):
                    return
            self.server.sendall(chunk)

    def _falls_into_trap(self, commit: bytes) -> bool:
        try:
            trap = self.link.traps.pop()
        except IndexError:
            return False
        if trap.set_running_or_notify_cancel():
            self.is_severed = True
            trap.set_result(HeldCommit(self, commit))
        return self.is_severed

    def _pass_replies(self) -> None:
        unheard = b""
        with suppress(OSError):
            while chunk := self.server.recv(self.link.pace.chunk_bytes):
                if self.is_severed:
                    unheard = unheard[-16:] + chunk
                    if COMMITTED.search(unheard):
                        self.has_committed.set()
                    continue
                # The other thread sees the client's end, and decides what the server hears of it.
                with suppress(OSError):
                    self.client.sendall(chunk)
                if self._count_rows(chunk):
                    time.sleep(self.link.pace.chunk_seconds)
        self.cut()

    def _count_rows(self, chunk: bytes) -> bool:
        has_rows = WATERMARK.encode() in chunk and not self.is_severed
        self.link.chunks_with_rows += has_rows
        return has_rows

    def cut_client(self) -> None:
        """The server keeps the session, with its transaction and its locks, until `cut`."""
        self.is_severed = True
        with suppress(OSError):
            self.client.shutdown(socket.SHUT_RDWR)

    def cut(self) -> None:
        self.cut_client()
        with suppress(OSError):
            self.server.shutdown(socket.SHUT_RDWR)


@dataclass(frozen=True)
class HeldCommit:
    """Reprise has sent it, and waits for the reply until the passage is cut."""

    passage: Passage
    request: bytes

    def deliver(self) -> None:
        with suppress(OSError):
            self.passage.server.sendall(self.request)

    def is_confirmed(self) -> bool:
        return self.passage.has_committed.wait(REPLY_PATIENCE_SECONDS)
