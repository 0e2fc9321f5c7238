#!/usr/bin/env python3
"""Times loads by `reprise run` beside the databases' own tools.

A CSV file goes to PostgreSQL beside psql's \\copy, and to SQLite beside sqlite3's .import. A table
with no key goes from one PostgreSQL database to another beside a binary pipe between two psqls.
The limit for CSV to PostgreSQL is two psqls at once, each with half of the rows already in binary.

Each time is that of a whole process, into an empty table that exists, with durable commits. The
sides take turns, every load's count and sums are checked, and the table has each side's median and
range. PostgreSQL shares the machine's cores with its client, so keep the machine otherwise idle.

Needs Linux, `cargo build --release`, PostgreSQL and sqlite3.
"""

import argparse
import shlex
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import loads_data
from databases import Database, Postgres, Sqlite
from loads_data import Input
from postgres import cluster
from timing import RELEASE_BINARY, Reprise, Sample, check, measure, median, peak, print_row, spread

CASES = ["postgres", "ready", "sqlite", "table"]


@dataclass(frozen=True)
class Case:
    source: Mapping[str, str]
    target: Database
    peer: str
    peer_command: list[str]


def ready_halves(data: Input, postgres: Postgres, copy_in: str) -> list[str]:
    postgres.create("t", data.columns)
    measure([*postgres.psql, copy_in])
    copies = []
    for half in range(2):
        file = data.file.with_suffix(f".{half}")
        measure(
            [*postgres.psql, f"\\copy (SELECT * FROM t WHERE id % 2 = {half}) to '{file}' binary"]
        )
        copies.append(shlex.join([*postgres.psql, f"\\copy t from '{file}' binary"]))
    return ["bash", "-ec", f"{copies[0]} & {copies[1]}; wait $!"]


def case_of(name: str, data: Input, postgres: Postgres, origin: Postgres) -> Case:
    file, copy_in = {"file": str(data.file)}, f"\\copy t from '{data.file}' csv header"
    if name == "postgres":
        return Case(file, postgres, "psql \\copy", [*postgres.psql, copy_in])
    if name == "ready":
        return Case(file, postgres, "two psqls, ready bytes", ready_halves(data, postgres, copy_in))
    if name == "sqlite":
        sqlite = Sqlite(data.file.with_name("target.db"))
        command = ["sqlite3", str(sqlite.path), f".import --csv --skip 1 '{data.file}' t"]
        return Case(file, sqlite, "sqlite3 .import", command)
    origin.create("t", data.columns)
    for statement in [copy_in, "VACUUM FREEZE ANALYZE t"]:
        measure([*origin.psql, statement])
    out = shlex.join([*origin.psql, "\\copy t to stdout binary"])
    into = shlex.join([*postgres.psql, "\\copy t from pstdin binary"])
    pipe = ["bash", "-o", "pipefail", "-c", f"{out} | {into}"]
    return Case({"url": origin.url, "table": "t"}, postgres, "psql binary pipe", pipe)


def compare(reprise: Reprise, case: Case, data: Input, rounds: int) -> None:
    mapping = {"source": case.source, "target": {"url": case.target.url, "table": "t"}}
    own: list[Sample] = []
    peer: list[Sample] = []
    sides = [(own, reprise.command(mapping)), (peer, case.peer_command)]
    for _ in range(rounds):
        for samples, command in sides:
            case.target.create("t", data.columns)
            samples.append(measure(command))
            check(case.target.totals("t"), data.totals, command[0])
        sides.reverse()
    rate, speed_up = f"{data.rows / median(own):,.0f}", f"{median(peer) / median(own):.2f}x"
    print_row(data.label, case.peer, spread(peer), spread(own), rate, speed_up, peak(own))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--input", action="append", choices=loads_data.INPUTS, help="default: all")
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--binary", type=Path, default=RELEASE_BINARY)
    arguments = parser.parse_args()

    print("| input | peer | peer, ms | Reprise, ms | Reprise, rows/s | speed-up | peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|", flush=True)
    with (
        tempfile.TemporaryDirectory(prefix="reprise-loads-", dir="/var/tmp") as folder,
        cluster() as url,
    ):
        reprise = Reprise(arguments.binary, Path(folder))
        postgres = Postgres(url)
        origin = postgres.another("origin")
        for name in arguments.input or loads_data.INPUTS:
            data = loads_data.INPUTS[name](Path(folder) / f"{name}.csv")
            for case in arguments.case or CASES:
                compare(reprise, case_of(case, data, postgres, origin), data, arguments.rounds)


if __name__ == "__main__":
    main()
