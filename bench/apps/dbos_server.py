"""Usage: dbos_server.py PORT DATABASE_URL

DBOS is a library, so this gives it the thinnest HTTP front: any POST runs a workflow of three
steps in the request's own thread, and answers with their count.
"""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from dbos import DBOS


def add_one(total: int) -> int:
    return total + 1


def count_to_three() -> int:
    return int(step(step(step(0))))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        self.answer("ok")

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.answer(str(workflow()))

    def answer(self, body: str) -> None:
        # One write, so that the reply is one packet.
        self.wfile.write(f"HTTP/1.1 200 OK\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())


port, database_url = sys.argv[1:]
DBOS(
    config={
        "name": "bench",
        "system_database_url": database_url,
        "log_level": "WARNING",
        "enable_otlp": False,
        "run_admin_server": False,
    }
)
step = DBOS.step()(add_one)
workflow = DBOS.workflow()(count_to_three)
DBOS.launch()
ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
