#!/usr/bin/env python3
"""Measures Reprise's workflow engine beside the best peer for each case.

Every workflow has three tasks, and is started over HTTP by a client that waits for its end and
checks the reply. Both sides get the same load generator, fresh data under /var/tmp, and their
default durability. They take turns, one round at a time, and the table has each side's median and
range. Clients and servers share the machine's cores, so keep it otherwise idle.

Restate runs each task in a worker process and Reprise sets a value in its server, so `commands`
is a closer comparison than `values`. Restate has the partition count that suits each case. The
limit for `commands` is the rate at which the shells alone start and end.

Needs Linux, `cargo build --release`, and for the peers micromamba and PostgreSQL.
"""

import argparse
import signal
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import spawning
import workflow_cases as cases
import workflow_peers as peers
from isolation import isolate
from workflow_reprise import Reprise
from workflow_side import Side

RELEASE_BINARY = Path(__file__).resolve().parents[1] / "target/release/reprise"
RATE = "workflows/s"

MakeSide = Callable[[Path, ExitStack], Side]


@dataclass(frozen=True)
class Peer:
    label: str
    install: Callable[[], None]
    make: MakeSide


@dataclass(frozen=True)
class Case:
    measure: Callable[[Side, float], Iterator[float]]
    unit: str
    peer: Peer
    # How many times better than the peer Reprise should be.
    target: float
    # The figure that nothing could pass on this machine.
    limit: Callable[[float], float] | None = None


def restate(partitions: int) -> Peer:
    label = f"Restate {peers.RESTATE_VERSION}, partitions: {partitions}"
    return Peer(label, peers.install_restate, partial(peers.Restate, partitions=partitions))


DBOS = Peer(f"DBOS {peers.DBOS_VERSION} for Python", peers.install_dbos, peers.Dbos)
CASES = {
    "values": Case(partial(cases.throughput, "values"), RATE, restate(4), target=4),
    "commands": Case(
        partial(cases.throughput, "commands"),
        RATE,
        restate(1),
        target=2,
        limit=spawning.workflows_a_second,
    ),
    "latency": Case(cases.latency, "ms", DBOS, target=3),
    "restart": Case(cases.restart, "ms", restate(1), target=4),
    "first-start": Case(cases.first_start, "ms", restate(1), target=2),
    "start-up": Case(cases.start_up, "ms", restate(1), target=2),
    "idle-memory": Case(cases.idle_memory, "MB", restate(1), target=5),
}


def measure(
    case: Case, sides: dict[str, MakeSide], rounds: int, seconds: float
) -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory(prefix="reprise-bench-", dir="/var/tmp") as folder:
        try:
            with ExitStack() as cleanup:
                samples = {}
                for name, make in sides.items():
                    Path(folder, name).mkdir()
                    samples[name] = case.measure(make(Path(folder, name), cleanup), seconds)
                figures: dict[str, list[float]] = {name: [] for name in sides}
                for _ in range(rounds):
                    for name in sides:
                        figures[name].append(next(samples[name]))
                    if case.limit:
                        figures.setdefault("limit", []).append(case.limit(seconds))
                return figures
        except Exception:
            for log in Path(folder).glob("*/log"):
                print(f"The end of {log}:", log.read_text()[-2000:], sep="\n", file=sys.stderr)
            raise


def summary(figures: list[float] | None) -> str:
    if not figures:
        return ""
    median = statistics.median(figures)
    form = ",.0f" if median >= 100 else ".1f" if median >= 10 else ".2f"
    return f"{median:{form}} ({min(figures):{form}}–{max(figures):{form}})"


def table_row(name: str, case: Case, figures: dict[str, list[float]]) -> str:
    ours, theirs = figures.get("reprise"), figures.get("peer")
    advantage = verdict = ""
    if ours and theirs:
        ratio = statistics.median(ours) / statistics.median(theirs)
        times = ratio if case.unit == RATE else 1 / ratio
        advantage, verdict = f"{times:.2f}×", "met" if times >= case.target else "missed"
    cells = [name, case.unit, summary(ours), summary(theirs), case.peer.label, advantage]
    return f"| {' | '.join(cells)} | {case.target}× | {verdict} | {summary(figures.get('limit'))} |"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--cases", nargs="+", choices=CASES, default=list(CASES), help="default: all")
    add("--sides", nargs="+", choices=["reprise", "peer"], default=["reprise", "peer"])
    add("--seconds", type=float, default=5, help="the length of a window (default: 5)")
    add("--rounds", type=int, default=3, help="figures for each side (default: 3)")
    add("--binary", type=Path, default=RELEASE_BINARY, help="default: the release build")
    options = parser.parse_args()
    if options.seconds <= 0 or options.rounds <= 0:
        parser.error("--seconds and --rounds must be more than 0")
    if "reprise" in options.sides and not options.binary.is_file():
        parser.error(f"{options.binary} does not exist. Run `cargo build --release`.")
    return options


def main() -> None:
    options = parse_options()
    if "peer" in options.sides:
        for name in options.cases:
            CASES[name].peer.install()
    isolate()
    # So that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    reprise: MakeSide = partial(Reprise, binary=options.binary.resolve())
    print("| case | unit | Reprise | peer | which peer | times better | target | | limit |")
    print("|---|---|--:|--:|---|--:|--:|---|--:|", flush=True)
    for name in options.cases:
        case = CASES[name]
        known = {"reprise": reprise, "peer": case.peer.make}
        sides = {side: known[side] for side in options.sides}
        figures = measure(case, sides, options.rounds, options.seconds)
        print(table_row(name, case, figures), flush=True)


if __name__ == "__main__":
    main()
