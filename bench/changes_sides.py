"""The sides of the capture benchmark: Reprise, and each database's own replication."""

import os
import shutil
import time
from collections.abc import Callable
from typing import Protocol

from changes_workload import COLUMNS, Session
from timing import Reprise, Sample, measure


class Side(Protocol):
    target: Session

    def prepare(self) -> None:
        """Makes the source keep its changes from now on, and leaves the side stopped."""

    def follow(self, until: Callable[[], object]) -> Sample:
        """Runs until that returns. If it was not prepared, it first copies the table."""

    def clear(self) -> None:
        """Leaves an empty table, and no position."""


class Capture:
    def __init__(self, reprise: Reprise, source: Session, target: Session) -> None:
        self.reprise, self.target = reprise, target
        changes = {"url": source.url, "changes": ["orders"], "idle_time": "1s"}
        self.command = reprise.command({"source": changes, "target": {"url": target.url}})

    def prepare(self) -> None:
        measure(self.command)

    def follow(self, until: Callable[[], object]) -> Sample:
        return measure(self.command, until)

    def clear(self) -> None:
        shutil.rmtree(self.reprise.folder / "data", ignore_errors=True)
        if self.target.url.startswith("mysql"):
            self.target.run("DROP DATABASE captured; CREATE DATABASE captured; USE captured")
        else:
            self.target.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        create_orders(self.target)


class Subscription:
    def __init__(self, source: Session, target: Session) -> None:
        self.source, self.target, self.is_prepared = source, target, False

    def prepare(self, copies: bool = False) -> None:
        self.source.run("CREATE PUBLICATION native FOR TABLE orders")
        self.target.run(
            f"CREATE SUBSCRIPTION native CONNECTION '{self.source.url}' PUBLICATION native "
            f"WITH (enabled = false, synchronous_commit = on, copy_data = {copies})"
        )
        self.is_prepared = True

    def follow(self, until: Callable[[], object]) -> Sample:
        if not self.is_prepared:
            self.prepare(copies=True)
        os.sync()
        self.target.run("ALTER SUBSCRIPTION native ENABLE")
        # The server may put off the start of its worker, and that is not timed.
        self.target.wait_for("pg_stat_subscription WHERE pid IS NOT NULL", 0.002)
        sample = timed(until)
        self.target.run("ALTER SUBSCRIPTION native DISABLE")
        return sample

    def clear(self) -> None:
        self.target.run("DROP SUBSCRIPTION IF EXISTS native")
        self.source.run("DROP PUBLICATION IF EXISTS native")
        self.is_prepared = False
        create_orders(self.target)

    def decode(self) -> Sample:
        """Has the source decode the backlog and send none of it, which no reader can beat."""
        options = "'proto_version', '1', 'publication_names', 'native'"
        changes = f"pg_logical_slot_peek_binary_changes('native', NULL, NULL, {options})"
        return timed(lambda: self.source.ask(f"SELECT count(*) FROM {changes}"))


class Replica:
    def __init__(self, source: Session, target: Session) -> None:
        self.source, self.target = source, target

    def prepare(self) -> None:
        file, position = self.source.ask("SHOW BINARY LOG STATUS").split()[:2]
        self.target.run(
            "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_USER = 'root', "
            f"SOURCE_PORT = {self.source.ask('SELECT @@port')}, "
            f"SOURCE_LOG_FILE = '{file}', SOURCE_LOG_POS = {position}"
        )

    def follow(self, until: Callable[[], object]) -> Sample:
        os.sync()
        self.target.run("START REPLICA")
        sample = timed(until)
        self.target.run("STOP REPLICA")
        return sample

    def clear(self) -> None:
        self.target.run("RESET REPLICA ALL")
        create_orders(self.target)


def create_orders(database: Session, table: str = "orders") -> None:
    is_mysql = database.url.startswith("mysql")
    columns = COLUMNS.replace("timestamp", "datetime") if is_mysql else COLUMNS
    database.run(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns})")


def timed(work: Callable[[], object]) -> Sample:
    """For work inside a server, whose memory is not measured."""
    began = time.perf_counter()
    work()
    return Sample(time.perf_counter() - began, 0)
