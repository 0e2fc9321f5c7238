"""The table and the changes of the capture benchmark, and a session that watches for them."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from loads_data import NOTES, ORDER_COLUMNS
from postgres import program

COLUMNS = ", ".join(f"{name} {kind}" for name, kind in ORDER_COLUMNS.items()) + ", PRIMARY KEY (id)"
INSERTS, UPDATES, DELETES = 60, 30, 10
CHANGES_PER_TRANSACTION = INSERTS + UPDATES + DELETES
DEADLINE_SECONDS = 120


@dataclass(frozen=True)
class Session:
    """One open command-line client, so that asking costs no new process."""

    url: str
    requests: IO[str]
    replies: IO[str]

    def ask(self, sql: str) -> str:
        """`sql` gives one row, from its last statement."""
        print(f"{sql};", file=self.requests, flush=True)
        reply = self.replies.readline()
        if not reply:
            raise SystemExit(f"{self.url} refused: {sql[:200]}")
        return reply.strip()

    def run(self, sql: str) -> None:
        self.ask(f"{sql}; SELECT 1")

    def wait_for(self, rows: str, pause: float = 0.01) -> None:
        deadline = time.monotonic() + DEADLINE_SECONDS
        while self.ask(f"SELECT count(*) FROM {rows}") == "0":
            if time.monotonic() > deadline:
                raise TimeoutError(rows)
            if pause:
                time.sleep(pause)

    def wait_for_order(self, order: int, pause: float = 0.01) -> None:
        self.wait_for(f"orders WHERE id = {order}", pause)

    def digest(self) -> str:
        hashed = "crc32" if self.url.startswith("mysql") else "hashtext"
        row = f"concat_ws('|', {', '.join(ORDER_COLUMNS)})"
        return self.ask(f"SELECT count(*), sum({hashed}({row})) FROM orders")


@contextmanager
def session(url: str) -> Iterator[Session]:
    if url.startswith("mysql"):
        port, database = url.rsplit(":", 1)[1].split("/")
        client = ["mariadb", "--no-defaults", "-NBn", "-h127.0.0.1", f"-P{port}", "-uroot"]
        command = [*client, "--skip-ssl", database]
    else:
        quiet = "?options=-cclient_min_messages%3Derror"
        command = [program("psql"), "-XqAt", "-vON_ERROR_STOP=1", url + quiet]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        assert process.stdin and process.stdout
        yield Session(url, process.stdin, process.stdout)


def orders(count: int, placed_at: str) -> str:
    """A query of so many rows. `placed_at` makes a time of the number `n`."""
    numbers = f"SELECT 1 AS n UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}"
    return (
        f"WITH RECURSIVE numbers AS ({numbers}) SELECT n, n % 99991, {placed_at}, 'open', "
        f"n % 999983 / 100.0, 1 + n % 24, concat('{NOTES[0]} ', n % 9973) FROM numbers"
    )


def last_order(changes: int) -> int:
    """The last transaction of the backlog inserts it."""
    return changes // CHANGES_PER_TRANSACTION * INSERTS


def backlog(changes: int) -> str:
    """Transactions that take new orders from the table `supply`, and change older ones."""

    def nth(turn: int, rows: int) -> str:
        return f"WHERE id BETWEEN {turn * rows + 1} AND {(turn + 1) * rows}"

    return ";\n".join(
        f"BEGIN; INSERT INTO orders SELECT * FROM supply {nth(turn, INSERTS)}; "
        f"UPDATE orders SET status = 'paid', qty = qty + 1 {nth(turn, UPDATES)}; "
        f"DELETE FROM orders {nth(turn, DELETES)}; COMMIT"
        for turn in range(changes // CHANGES_PER_TRANSACTION)
    )
