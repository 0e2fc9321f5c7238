#!/usr/bin/env python3
"""Times loads of a CSV file by `reprise run` beside psql's \\copy and sqlite3's .import.

Each time is that of a whole process, into an empty table that exists, with durable commits. The
sides take turns, every load's count and sums are checked, and the table has each side's median and
range. PostgreSQL shares the machine's cores with its client, so keep the machine otherwise idle.

Needs Linux, `cargo build --release`, PostgreSQL and sqlite3.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import loads_data
from loads_data import Input
from postgres import cluster, program

RELEASE_BINARY = Path(__file__).resolve().parents[1] / "target/release/reprise"


class Database(Protocol):
    url: str
    peer: str

    def query(self, sql: str) -> str: ...

    def empty(self, source: Input) -> None: ...

    def peer_command(self, file: Path) -> list[str]: ...


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class Postgres:
    peer = "psql \\copy"

    def __init__(self, url: str) -> None:
        self.url = url
        self.psql = [program("psql"), "-XqAt", "-vON_ERROR_STOP=1", url, "-c"]

    def query(self, sql: str) -> str:
        return output_of([*self.psql, sql])

    def empty(self, source: Input) -> None:
        self.query("SET client_min_messages = error; DROP TABLE IF EXISTS t")
        self.query(f"CREATE TABLE t ({source.columns}); CHECKPOINT")

    def peer_command(self, file: Path) -> list[str]:
        return [*self.psql, f"\\copy t from '{file}' csv header"]


class Sqlite:
    peer = "sqlite3 .import"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.url = f"sqlite:{path}"

    def query(self, sql: str) -> str:
        return output_of(["sqlite3", str(self.path), sql])

    def empty(self, source: Input) -> None:
        self.path.unlink(missing_ok=True)
        self.query(f"CREATE TABLE t ({source.columns})")

    def peer_command(self, file: Path) -> list[str]:
        return ["sqlite3", str(self.path), f".import --csv --skip 1 '{file}' t"]


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_megabytes: float


def measure(command: list[str], database: Database, source: Input) -> Sample:
    database.empty(source)
    os.sync()
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            log.seek(0)
            raise SystemExit(f"{command[0]} failed:\n{log.read()}")
    found = database.query(f"SELECT {loads_data.TOTALS} FROM t")
    if found != source.totals:
        raise SystemExit(f"{command[0]} left the totals {found}, and not {source.totals}.")
    return Sample(seconds, usage.ru_maxrss / 1024)


def compare(binary: Path, database: Database, source: Input, rounds: int) -> str:
    folder = source.file.parent
    workflow = folder / "load.yaml"
    workflow.write_text(
        "workflow: load\ntasks:\n  - name: load\n    mapping:\n"
        f"      source: {{ file: {source.file.name} }}\n"
        f'      target: {{ url: "{database.url}", table: t }}\n'
    )
    own: list[Sample] = []
    peer: list[Sample] = []
    sides = [
        (own, [str(binary), "run", str(workflow), "--data-dir", str(folder / "data")]),
        (peer, database.peer_command(source.file)),
    ]
    for _ in range(rounds):
        for samples, command in sides:
            samples.append(measure(command, database, source))
        sides.reverse()

    def median(samples: list[Sample]) -> float:
        return statistics.median(sample.seconds for sample in samples)

    def spread(samples: list[Sample]) -> str:
        times = [1000 * sample.seconds for sample in samples]
        return f"{1000 * median(samples):,.0f} ({min(times):,.0f}-{max(times):,.0f})"

    cells = [
        source.label,
        database.peer,
        spread(peer),
        spread(own),
        f"{source.rows / median(own):,.0f}",
        f"{median(peer) / median(own):.2f}x",
        f"{max(sample.peak_megabytes for sample in own):.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--input", action="append", choices=loads_data.INPUTS, help="default: all")
    parser.add_argument("--target", choices=["postgres", "sqlite"], help="default: both")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--binary", type=Path, default=RELEASE_BINARY)
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        raise SystemExit(f"{arguments.binary} does not exist. Run `cargo build --release`.")

    print("| input | peer | peer, ms | Reprise, ms | Reprise, rows/s | speed-up | peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|", flush=True)
    with (
        tempfile.TemporaryDirectory(prefix="reprise-loads-", dir="/var/tmp") as folder,
        cluster() as url,
    ):
        databases: dict[str, Database] = {
            "postgres": Postgres(url),
            "sqlite": Sqlite(Path(folder) / "target.db"),
        }
        for name in arguments.input or loads_data.INPUTS:
            source = loads_data.INPUTS[name](Path(folder) / f"{name}.csv")
            for target in [arguments.target] if arguments.target else databases:
                row = compare(arguments.binary, databases[target], source, arguments.rounds)
                print(row, flush=True)


if __name__ == "__main__":
    main()
