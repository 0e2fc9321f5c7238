"""The workflows that run side by side, each with its links and with what its targets must hold."""

import json
import random
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from campaign import marks
from campaign.api import Json
from campaign.checker import Target
from campaign.feeds import ChangeWriter, Sender
from campaign.links import Link, Pace
from campaign.rig import Rig
from campaign.rows import WATERMARK, Row
from campaign.targets import CapturedTable, CsvFolder, Database, SqliteFile, Table, write_csv
from changes_workload import session

# A table's reader hands on its first 256 rows together, so fewer would never resume from a key.
ROWS_PER_BATCH = 600
ROWS_PER_COMMIT = 40
MESSAGES_PER_COMMIT = 10
SLOW_COMMITS = Pace(commit_seconds=0.05)
SLOW_READS = Pace(chunk_bytes=2048, chunk_seconds=0.05)
BATCH = {"batch": "{{ params.batch }}"}


@dataclass(frozen=True)
class Expectation:
    target: Target
    # From the numbers of the instances that were started.
    rows: Callable[[Sequence[int]], list[Row]]
    has_key: bool = False


@dataclass(frozen=True)
class Workload:
    name: str
    tasks: list[Json]
    # It grows while the work is under way, as seen from outside Reprise.
    progress: Callable[[], int]
    expectations: list[Expectation]
    source_link: Link | None = None
    target_link: Link | None = None
    # Only an endless workflow has one. Each call gives it more to do.
    feed: Callable[[], None] | None = None
    unread_messages: Callable[[], int] = lambda: 0

    def definition(self) -> Json:
        keys = {"workflow": self.name, "recovery": "automatic", "parameters": {"batch": 0}}
        return {**keys, "tasks": self.tasks}


def all_workloads(rig: Rig, seed: int, cleanup: ExitStack) -> list[Workload]:
    servers, chance = rig.servers, random.Random(seed)
    postgres, mariadb = servers.postgres_warehouse, servers.mariadb_warehouse
    loads = Loads(rig, [Row.random(chance, number) for number in range(ROWS_PER_BATCH)])
    sqlite = SqliteFile(rig.target_disk.folder / "warehouse.db")
    return [
        commands(rig, mariadb),
        loads.append("csv_to_postgres", "orders.csv", postgres),
        loads.append("jsonl_to_mariadb", "orders.jsonl", mariadb),
        loads.append("postgres_to_sqlite", servers.postgres_shop, sqlite),
        loads.replace_and_merge("mariadb_replaces_postgres", servers.mariadb_shop, postgres),
        loads.replace_and_merge("postgres_replaces_mariadb", servers.postgres_shop, mariadb),
        loads.export("mariadb_to_csv", servers.mariadb_shop, ".csv"),
        loads.export("postgres_to_gzip", servers.postgres_shop, ".csv.gz"),
        queue("queue_to_postgres", servers.broker_url, postgres, seed),
        queue("queue_to_mariadb", servers.broker_url, mariadb, seed),
        capture("postgres_capture", servers.postgres_shop, mariadb, seed, cleanup),
        capture("mariadb_capture", servers.mariadb_shop, postgres, seed, cleanup),
    ]


def commands(rig: Rig, database: Database) -> Workload:
    """Three commands, and then a `sql` task that adds one row."""
    record = marks.Marks(rig.folder / "marks")
    record.file.touch()
    table, link = Table.create(database, "commands"), Link(database.url, SLOW_COMMITS)
    insert = f"INSERT INTO {table.name} VALUES (:batch, 0, 0, '{WATERMARK}')"
    tasks: list[Json] = [{"name": f"step_{n}", "command": record.command(n)} for n in marks.STEPS]
    tasks.append({"name": "insert", "sql": {"url": link.url, "run": insert, "with": BATCH}})
    expectations = [
        Expectation(record, lambda all: [marks.row_of(it, n) for it in all for n in marks.STEPS]),
        Expectation(table, lambda all: [Row(batch, 0, 0, WATERMARK) for batch in all]),
    ]
    return Workload("commands", tasks, record.size, expectations, target_link=link)


class Loads:
    """Each instance loads the same orders, under its own batch number, from a file or a table."""

    def __init__(self, rig: Rig, orders: list[Row]) -> None:
        self.rig, self.orders = rig, orders
        write_csv(rig.folder / "orders.csv", orders)
        lines = (f"{json.dumps(row._asdict())}\n" for row in orders)
        (rig.folder / "orders.jsonl").write_text("".join(lines))
        for shop in (rig.servers.postgres_shop, rig.servers.mariadb_shop):
            Table.create(shop, "orders").add(*orders)
            shop.query("ALTER TABLE orders ADD PRIMARY KEY (id)")

    def append(self, name: str, source: str | Database, database: Database) -> Workload:
        table = Table.create(database, name)
        link = None if isinstance(database, SqliteFile) else Link(database.url, SLOW_COMMITS)
        return self._load(name, source, {"url": (link or database).url, "table": name}, table, link)

    def replace_and_merge(self, name: str, source: Database, database: Database) -> Workload:
        """A `sql` task keeps each instance's rows, before the next one replaces them."""
        table, latest = Table.create(database, name), Table.create(database, f"{name}_latest")
        link = Link(database.url, SLOW_COMMITS)
        target = {"url": link.url, "table": latest.name, "mode": "replace"}
        workload = self._load(name, source, target, table, link)
        merge = f"INSERT INTO {table.name} SELECT * FROM {latest.name}"
        workload.tasks.append({"name": "merge", "sql": {"url": link.url, "run": merge}})
        return workload

    def export(self, name: str, source: Database, ending: str) -> Workload:
        files = CsvFolder(self.rig.target_disk.folder / name, ending)
        target = {"file": f"{files.folder}/{BATCH['batch']}{ending}"}
        return self._load(name, source, target, files, None)

    def _load(
        self, name: str, origin: str | Database, target: Json, place: Target, link: Link | None
    ) -> Workload:
        source_link = None if isinstance(origin, str) else Link(origin.url, SLOW_READS)
        mapping = {
            "source": {"url": source_link.url, "table": "orders"}
            if source_link
            else {"file": origin},
            "columns": {"batch": ":batch", "id": "id", "cents": "cents", "note": "note"},
            "with": BATCH,
            "target": target,
            "commit_rows": ROWS_PER_COMMIT,
        }
        expectations = [Expectation(place, self._rows_of)]
        watched = link or source_link
        assert watched
        tasks: list[Json] = [{"name": "load", "mapping": mapping}]
        return Workload(name, tasks, traffic_of(watched), expectations, source_link, link)

    def _rows_of(self, batches: Sequence[int]) -> list[Row]:
        return [row._replace(batch=batch) for batch in batches for row in self.orders]


def queue(name: str, broker_url: str, database: Database, seed: int) -> Workload:
    sender = Sender(broker_url, name, random.Random(f"{seed} {name}"))
    source_link, target_link = Link(broker_url), Link(database.url, SLOW_COMMITS)
    mapping = {
        "source": {"url": source_link.url, "queue": name},
        "target": {"url": target_link.url, "table": name},
        "commit_rows": MESSAGES_PER_COMMIT,
    }
    return Workload(
        name,
        [{"name": "read", "mapping": mapping}],
        traffic_of(target_link),
        [Expectation(Table.create(database, name), lambda _: sender.confirmed)],
        source_link,
        target_link,
        sender.send,
        sender.unread,
    )


def capture(
    name: str, shop: Database, warehouse: Database, seed: int, cleanup: ExitStack
) -> Workload:
    journal, stock = Table(shop, f"{name}_journal"), Table(shop, f"{name}_stock")
    client = cleanup.enter_context(session(shop.url))
    writer = ChangeWriter(client, journal, stock, random.Random(f"{seed} {name}"))
    source_link, target_link = Link(shop.url), Link(warehouse.url, SLOW_COMMITS)
    mapping = {
        "source": {"url": source_link.url, "changes": [journal.name, stock.name]},
        "target": {"url": target_link.url},
    }
    expectations = [
        Expectation(CapturedTable(warehouse, journal.name), lambda _: journal.rows()),
        Expectation(CapturedTable(warehouse, stock.name), lambda _: stock.rows(), has_key=True),
    ]
    tasks: list[Json] = [{"name": "follow", "mapping": mapping}]
    progress = traffic_of(target_link)
    return Workload(name, tasks, progress, expectations, source_link, target_link, writer.write)


def traffic_of(link: Link) -> Callable[[], int]:
    return lambda: link.chunks_with_rows
