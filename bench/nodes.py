#!/usr/bin/env python3
"""Measures a domain whose store is in PostgreSQL, and what each workflow and node costs the store.

`speed` runs workflows of three tasks that only set a value, from 64 clients that each wait for the
end, on each number of nodes and on DBOS for TypeScript. The clients are spread evenly over the
nodes. Each side has its own PostgreSQL with durable settings, and they take turns.

`limits` gives, for each number of nodes, the figures that bound a domain's size: the store's
processor time, bytes and log for a workflow, and the connections and commits of idle nodes.

Clients, nodes and PostgreSQL share the machine's cores, so more nodes add no power here, and the
figures show what coordination costs. Keep the machine otherwise idle.

Needs Linux, PostgreSQL, `cargo build --release`, and for the peer micromamba.
"""

import argparse
import itertools
import os
import secrets
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import postgres
import workflow_peers as peers
from clients import Work, drive
from isolation import isolate
from timing import RELEASE_BINARY, print_row
from workflow_cases import CLIENTS
from workflow_reprise import Reprise
from workflow_side import PORTS, call
from workflows import CASES, MakeSide, measure, summary

PEER = f"DBOS {peers.DBOS_TYPESCRIPT_VERSION} for TypeScript"
TIMES_THE_PEER = 4
SHARE_OF_ONE_NODE = 0.8
# An idle session of PostgreSQL reports its counts up to 10 seconds late.
STATISTICS_DELAY_SECONDS = 11


class Nodes(Reprise):
    """Each has a data folder of its own."""

    def __init__(self, folder: Path, cleanup: ExitStack, binary: Path, count: int) -> None:
        super().__init__(folder, cleanup, binary)
        self.url = cleanup.enter_context(postgres.cluster())
        self.ports = [self.port, *itertools.islice(PORTS, count - 1)]
        (folder / "key").write_text(secrets.token_hex())
        self.environment = {"REPRISE_STORE": self.url, "REPRISE_KEY_FILE": str(folder / "key")}

    def launch_server(self) -> None:
        for port in self.ports:
            options = [f"--listen=127.0.0.1:{port}", f"--node={port}", f"--data-dir={port}"]
            password = {"REPRISE_ADMIN_PASSWORD": secrets.token_hex()}
            self.spawn([self.binary, "serve", *options], {**self.environment, **password})

    def check_health(self) -> None:
        for port in self.ports:
            call(port, "/healthz")

    def work(self, workflow: str) -> Work:
        return replace(super().work(workflow), other_ports=self.ports[1:])

    def ask_store(self, query: str) -> str:
        psql = [postgres.program("psql"), "-XAt", self.url, "-c", query]
        return subprocess.check_output(psql, text=True).strip()

    def store_figures(self) -> list[float]:
        """Processor seconds, bytes of tables, bytes of log, and commits, all so far."""
        figures = self.ask_store(
            "SELECT pg_database_size(datname), pg_current_wal_lsn() - '0/0', xact_commit "
            "FROM pg_stat_database WHERE datname = current_database()"
        )
        server = self.ask_store("SELECT pg_read_file('postmaster.pid')").split()[0]
        sessions = Path(f"/proc/{server}/task/{server}/children").read_text().split()
        return [processor_seconds([server, *sessions]), *map(float, figures.split("|"))]

    def node_seconds(self) -> float:
        return processor_seconds([str(process.pid) for process in self.processes])


def processor_seconds(process_ids: list[str]) -> float:
    """With those of their children that have ended."""
    ticks = 0
    for process_id in process_ids:
        try:
            fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            continue
        ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def speed(options: argparse.Namespace) -> None:
    sides: dict[str, MakeSide] = {
        str(count): partial(Nodes, binary=options.binary, count=count) for count in options.nodes
    }
    if not options.no_peer:
        sides["peer"] = peers.DbosTypeScript
    figures = measure(CASES["values"], sides, options.rounds, options.seconds)
    print_row("side", "workflows/s", "ratio", "target", "")
    print("|---|--:|--:|---|---|")
    for name, rates in figures.items():
        if name == "peer":
            print_row(PEER, summary(rates), "", "", "")
            continue
        base, target, words = (
            ("peer", TIMES_THE_PEER, "the peer")
            if name == "1"
            else ("1", SHARE_OF_ONE_NODE, "one node")
        )
        ratio = verdict = ""
        if base in figures:
            times = statistics.median(rates) / statistics.median(figures[base])
            ratio, verdict = f"{times:.2f}×", "met" if times >= target else "missed"
        print_row(f"Reprise, nodes: {name}", summary(rates), ratio, f"{target}× {words}", verdict)


def costs(nodes: Nodes, workflow: str, seconds: float) -> list[str]:
    drive(nodes.work(workflow), CLIENTS, seconds / 2)
    count = "SELECT count(*) FROM reprise.instances"
    earlier = int(nodes.ask_store(count))
    before, nodes_before = nodes.store_figures(), nodes.node_seconds()
    rate = len(drive(nodes.work(workflow), CLIENTS, seconds)) / seconds
    after, nodes_after = nodes.store_figures(), nodes.node_seconds()
    ran = int(nodes.ask_store(count)) - earlier
    store, tables, log, _ = ((new - old) / ran for old, new in zip(before, after, strict=True))
    milliseconds = [f"{1000 * it:.2f}" for it in (store, (nodes_after - nodes_before) / ran)]
    return [f"{rate:,.0f}", *milliseconds, f"{tables:,.0f}", f"{log:,.0f}"]


def idling(nodes: Nodes, seconds: float) -> list[str]:
    time.sleep(STATISTICS_DELAY_SECONDS)
    before, began = nodes.store_figures(), time.monotonic()
    time.sleep(seconds)
    store, _, _, commits = (
        (new - old) / (time.monotonic() - began)
        for old, new in zip(before, nodes.store_figures(), strict=True)
    )
    memory = nodes.resident_bytes() / len(nodes.ports) / 1e6
    return [f"{memory:.0f}", f"{commits:.0f}", f"{100 * store:.1f}"]


def limits(options: argparse.Namespace) -> None:
    each = ["workflows/s", "store ms", "node ms", "bytes kept", "bytes of WAL"]
    whole = ["connections", "idle MB a node", "idle commits/s", "idle store % of a core"]
    print_row("nodes", "tasks", *each, *whole)
    print("|--:|---|" + "--:|" * (len(each) + len(whole)))
    sessions = "SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'reprise store%'"
    for count in options.nodes:
        with (
            tempfile.TemporaryDirectory(prefix="reprise-bench-", dir="/var/tmp") as folder,
            ExitStack() as cleanup,
        ):
            nodes = Nodes(Path(folder), cleanup, options.binary, count)
            nodes.start()
            idle = idling(nodes, 2 * options.seconds)
            for workflow in ["values", "commands"]:
                cost = costs(nodes, workflow, options.seconds)
                print_row(str(count), workflow, *cost, nodes.ask_store(sessions), *idle)


def main() -> None:
    cases = {"speed": speed, "limits": limits}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--cases", nargs="+", choices=cases, default=list(cases), help="default: all")
    add("--nodes", nargs="+", type=int, default=[1, 3], help="default: 1 3")
    add("--no-peer", action="store_true")
    add("--seconds", type=float, default=5, help="the length of a window (default: 5)")
    add("--rounds", type=int, default=3, help="figures for each side of `speed` (default: 3)")
    add("--binary", type=Path, default=RELEASE_BINARY, help="default: the release build")
    options = parser.parse_args()
    if min(options.seconds, options.rounds, *options.nodes) <= 0:
        parser.error("--seconds, --rounds and --nodes must be more than 0")
    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist. Run `cargo build --release`.")
    options.binary = options.binary.resolve()
    if "speed" in options.cases and not options.no_peer:
        peers.install_dbos_typescript()
    isolate()
    # So that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in options.cases:
        cases[name](options)
        print()


if __name__ == "__main__":
    main()
