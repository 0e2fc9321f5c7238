"""A server, with a browser's and a script's ways into it."""

import gzip
import http.client
import json
import secrets
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from postgres import free_port
from workflow_reprise import Reprise
from workflow_side import PATIENCE_SECONDS


class Site(Reprise):
    def __init__(self, folder: Path, cleanup: ExitStack, binary: Path, store: str | None) -> None:
        super().__init__(folder, cleanup, binary)
        self.port = free_port()
        self.store = store
        self.password = secrets.token_hex()
        self.cookie = ""
        self.workflows = {"values": self.workflows["values"]}

    def options(self) -> list[str]:
        return [self.data_option, *([f"--store={self.store}"] if self.store else [])]

    def launch_server(self) -> None:
        command = ["serve", f"--listen=127.0.0.1:{self.port}", *self.options()]
        self.spawn([self.binary, *command], {"REPRISE_ADMIN_PASSWORD": self.password})

    def deploy(self) -> None:
        super().deploy()
        with closing(self.connect()) as connection:
            form = {"content-type": "application/x-www-form-urlencoded"}
            connection.request("POST", "/login", f"user=admin&password={self.password}", form)
            self.cookie = connection.getresponse().headers["set-cookie"].split(";")[0]

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE_SECONDS)

    def api(
        self, path: str, body: object = None, kind: str = "application/json", method: str = "POST"
    ) -> dict[str, Any]:
        """A GET unless it has a body."""
        headers = {"authorization": self.authorization, "content-type": kind}
        with closing(self.connect()) as connection:
            verb, text = ("GET", None) if body is None else (method, json.dumps(body))
            connection.request(verb, f"/api/v1{path}", text, headers)
            return dict(json.loads(body_of(connection, path)))

    def get(self, connection: http.client.HTTPConnection, path: str, coding: str = "gzip") -> bytes:
        """The body as it was sent."""
        is_api = path.startswith("/api/")
        who = {"authorization": self.authorization} if is_api else {"cookie": self.cookie}
        connection.request("GET", path, headers={**who, "accept-encoding": coding})
        return body_of(connection, path)

    def text(self, connection: http.client.HTTPConnection, path: str) -> str:
        body = self.get(connection, path)
        return (gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body).decode()


def body_of(connection: http.client.HTTPConnection, path: str) -> bytes:
    reply = connection.getresponse()
    body = reply.read()
    if reply.status >= 300:
        raise OSError(f"{path} answered {reply.status}: {body[:300]!r}")
    return body
