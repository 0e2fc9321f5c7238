"""A client of the HTTP API that outlasts the faults."""

import http.client
import json
import random
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from campaign.nodes import Node

Json = dict[str, Any]


class Refusal(Exception):
    """The server understood the request, and will not do it."""

    def __init__(self, request: str, status: int, reply: bytes) -> None:
        super().__init__(f"{request} answered {status}: {reply.decode()}")
        self.status = status


@dataclass(frozen=True)
class Api:
    nodes: Sequence[Node]
    token: str

    def call(self, method: str, path: str, body: object = None, patience: float = 30) -> Json:
        """Repeats the request until a node answers it, so it must be safe to repeat."""
        while (reply := self.attempt(method, path, body, patience)) is None:
            time.sleep(0.05)
        return reply

    def attempt(
        self, method: str, path: str, body: object = None, patience: float = 30
    ) -> Json | None:
        ports = [node.port for node in self.nodes if node.is_serving]
        if not ports:
            return None
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        text = None if body is None else json.dumps(body)
        connection = http.client.HTTPConnection("127.0.0.1", random.choice(ports), patience)
        try:
            with closing(connection):
                connection.request(method, f"/api/v1{path}", text, headers)
                response = connection.getresponse()
                status, reply = response.status, response.read()
        except (OSError, http.client.HTTPException):
            return None
        if status == http.HTTPStatus.SERVICE_UNAVAILABLE:
            return None
        if status >= http.HTTPStatus.BAD_REQUEST:
            raise Refusal(f"{method} {path}", status, reply)
        return dict(json.loads(reply or "{}"))
