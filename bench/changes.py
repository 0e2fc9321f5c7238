#!/usr/bin/env python3
"""Times a capture by `reprise run`, beside the database's own durable replication.

  backlog  PostgreSQL to PostgreSQL, transactions of 60 inserts, 30 updates and 10 deletes
  lag      the same pair when idle: from sending one insert until the target shows its row
  copy     the same pair: the first copy of a table
  mysql    the backlog, MySQL to MySQL, beside a replica with its default workers

A backlog or a copy is timed until the target shows its last row. Reprise's time includes the start
of its process and its checks, and its peer's begins once its worker runs. Both read the same log,
they take turns to go first, and every target is compared with its source.

Needs Linux, `cargo build --release` and PostgreSQL; `mysql` needs MySQL 8.4 and MariaDB's client.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import mysql
from changes_sides import Capture, Replica, Side, Subscription, create_orders
from changes_workload import Session, backlog, last_order, orders, session
from databases import Postgres
from postgres import cluster
from timing import RELEASE_BINARY, Reprise, Sample, check, median, peak, print_row, spread

SIZES = {"backlog": 500_000, "lag": 300, "copy": 1_000_000, "mysql": 200_000}
POSTGRES_TIME = "timestamp '2026-03-01' + n * interval '11 s'"
MYSQL_TIME = "timestamp '2026-03-01 00:00:00' + INTERVAL 11 * n SECOND"


@dataclass(frozen=True)
class Race:
    source: Session
    own: Side
    peer: Side
    rounds: int

    def each_round(self) -> Iterator[list[Side]]:
        """Gives the sides in the order of their turns, and then checks what they wrote."""
        for turn in range(self.rounds):
            sides = [self.peer, self.own] if turn % 2 else [self.own, self.peer]
            for side in sides:
                side.clear()
            if self.source.url.startswith("postgres"):
                drop = "count(pg_drop_replication_slot(slot_name)) FROM pg_replication_slots"
                self.source.ask(f"SELECT {drop}")
            yield sides
            for side in sides:
                check(side.target.digest(), self.source.digest(), type(side).__name__)


@contextmanager
def postgres_race(reprise: Reprise, rounds: int) -> Iterator[Race]:
    with (
        cluster("wal_level=logical") as source_url,
        cluster("wal_retrieve_retry_interval=100ms") as target_url,
        session(source_url) as source,
        session(target_url) as subscribed,
        session(Postgres(target_url).another("captured").url) as captured,
    ):
        own, peer = Capture(reprise, source, captured), Subscription(source, subscribed)
        yield Race(source, own, peer, rounds)


@contextmanager
def mysql_race(reprise: Reprise, rounds: int, daemon: Path) -> Iterator[Race]:
    with (
        mysql.server(daemon, "--binlog-row-metadata=FULL") as source_port,
        mysql.server(daemon) as target_port,
    ):
        urls = []
        for port, name in [(source_port, "shop"), (target_port, "shop"), (target_port, "captured")]:
            with session(f"mysql://root@127.0.0.1:{port}/mysql") as server:
                server.run(f"CREATE DATABASE {name}")
            urls.append(f"mysql://root@127.0.0.1:{port}/{name}")
        with session(urls[0]) as source, session(urls[1]) as replica, session(urls[2]) as captured:
            source.run("SET cte_max_recursion_depth = 1000000000")
            yield Race(source, Capture(reprise, source, captured), Replica(source, replica), rounds)


def time_backlog(race: Race, changes: int, placed_at: str) -> None:
    samples: dict[Side, list[Sample]] = {race.own: [], race.peer: []}
    decoding, last = [], last_order(changes)
    create_orders(race.source, "supply")
    race.source.run(f"INSERT INTO supply {orders(last, placed_at)}")
    for sides in race.each_round():
        create_orders(race.source)
        for side in sides:
            side.prepare()
        race.source.run(backlog(changes))
        if isinstance(race.peer, Subscription):
            decoding.append(race.peer.decode())
        for side in sides:
            samples[side].append(side.follow(partial(side.target.wait_for_order, last)))
    report(race, "changes", changes, samples)
    if decoding:
        print(f"\nDecoding alone: {spread(decoding)} ms, {changes / median(decoding):,.0f}/s.")


def time_copy(race: Race, rows: int) -> None:
    samples: dict[Side, list[Sample]] = {race.own: [], race.peer: []}
    create_orders(race.source)
    race.source.run(f"INSERT INTO orders {orders(rows, POSTGRES_TIME)}; VACUUM ANALYZE; CHECKPOINT")
    for sides in race.each_round():
        for side in sides:
            side.target.run("CHECKPOINT")
            samples[side].append(side.follow(partial(side.target.wait_for_order, rows)))
    report(race, "rows", rows, samples)


def report(race: Race, unit: str, count: int, samples: dict[Side, list[Sample]]) -> None:
    own, peer = samples[race.own], samples[race.peer]
    name = type(race.peer).__name__.lower()
    print_row(unit, f"{name}, ms", "Reprise, ms", f"{unit}/s", "speed-up", "peak MB")
    print("|--:|--:|--:|--:|--:|--:|")
    rate, speed_up = f"{count / median(own):,.0f}", f"{median(peer) / median(own):.2f}x"
    print_row(f"{count:,}", spread(peer), spread(own), rate, speed_up, peak(own))


def time_lag(race: Race, commits: int) -> None:
    lags: dict[Side, list[float]] = {race.own: [], race.peer: []}
    draw = random.Random(commits)

    def insert_one_by_one(side: Side) -> None:
        # The first row shows that the side is running, and is not counted.
        for order in range(commits + 1):
            began = time.perf_counter()
            race.source.run(f"INSERT INTO orders (id) VALUES ({order})")
            side.target.wait_for_order(order, pause=0 if order else 0.01)
            if order:
                lags[side].append(1000 * (time.perf_counter() - began))
            time.sleep(draw.uniform(0.005, 0.015) if order else 0.2)

    for sides in race.each_round():
        for side in sides:
            create_orders(race.source)
            side.prepare()
            side.follow(partial(insert_one_by_one, side))
    print("| side | commits | median lag, ms | 99th percentile, ms |")
    print("|---|--:|--:|--:|")
    for name, side in [("subscription", race.peer), ("Reprise", race.own)]:
        middle, worst = statistics.median(lags[side]), statistics.quantiles(lags[side], n=100)[-1]
        print_row(name, f"{len(lags[side]):,}", f"{middle:.2f}", f"{worst:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=SIZES, action="append")
    parser.add_argument("--size", type=int, help=f"changes, commits or rows; default: {SIZES}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--binary", type=Path, default=RELEASE_BINARY)
    tools = Path(os.environ.get("REPRISE_TOOLS_DIR", RELEASE_BINARY.parents[2] / ".tools"))
    daemon = os.environ.get("REPRISE_TEST_MYSQLD", tools / "mysql/bin/mysqld")
    parser.add_argument("--mysqld", type=Path, default=daemon)
    arguments = parser.parse_args()

    for case in arguments.only or SIZES:
        size: int = arguments.size or SIZES[case]
        print(f"\n## {case}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="reprise-changes-", dir="/var/tmp") as folder:
            reprise = Reprise(arguments.binary, Path(folder))
            if case == "mysql":
                with mysql_race(reprise, arguments.rounds, arguments.mysqld) as race:
                    time_backlog(race, size, MYSQL_TIME)
                continue
            with postgres_race(reprise, arguments.rounds) as race:
                if case == "backlog":
                    time_backlog(race, size, POSTGRES_TIME)
                elif case == "lag":
                    time_lag(race, size)
                else:
                    time_copy(race, size)


if __name__ == "__main__":
    main()
