"""Runs commands, loads, queues and captures through random faults, and then checks every row.

Exits with 0 only if no row was lost or doubled and no instance was stuck. See docs/campaign.md.
"""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from campaign import crashes, report, soak
from campaign.disks import keep_mounts_private
from campaign.rig import Store, start_rig, start_servers
from campaign.shift import Shift
from campaign.workloads import all_workloads
from isolation import isolate


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/campaign", description=__doc__)
    option = parser.add_argument
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--faults", type=int, default=1000, help="how many (default: 1000)")
    mode("--soak", type=float, nargs="?", const=30, metavar="MINUTES", help="(default: 30)")
    option("--seed", type=int, default=random.randrange(10**6), help="(default: a random one)")
    option("--store", type=Store, choices=list(Store), default=Store.SQLITE)
    option("--binary", type=Path, required=True, help="(default: a release build)")
    option("--rabbitmq", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.faults < 0:
        parser.error("--faults cannot be negative")
    if arguments.soak is not None and (arguments.soak < 1 or arguments.store is not Store.SQLITE):
        parser.error("a soak takes at least a minute, and its store is SQLite")
    if not arguments.binary.is_file():
        parser.error(f"{arguments.binary} does not exist")
    return arguments


def run(arguments: argparse.Namespace, folder: Path, cleanup: ExitStack) -> bool:
    calendar = soak.Calendar(folder) if arguments.soak else None
    environment = calendar.environment() if calendar else {}
    servers = start_servers(cleanup, arguments.rabbitmq)
    binary = arguments.binary.resolve()
    rig = start_rig(cleanup, folder, servers, binary, arguments.store, environment)
    workloads = all_workloads(rig, arguments.seed, cleanup)
    shift = Shift(rig, workloads, soak.TEMPO if calendar else crashes.TEMPO)
    if calendar:
        strikes = crashes.Strikes()
        is_flat = soak.report(soak.run(shift, calendar, arguments.soak), arguments.soak)
    else:
        strikes, is_flat = crashes.run(shift, arguments.faults, arguments.seed), True
    shift.finish()

    outcomes = [report.Outcome.of(runner, strikes) for runner in shift.runners]
    if strikes.by_fault:
        report.print_faults(strikes, outcomes)
    report.print_outcomes(strikes, outcomes)
    is_clean = all(outcome.is_clean for outcome in outcomes)
    return is_clean and report.checker_can_fail(shift.runners) and is_flat


def main() -> None:
    arguments = parse_arguments()
    isolate()
    keep_mounts_private()
    # So that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="reprise-campaign-"))
    print(
        f"Seed {arguments.seed}. Logs are in {folder}, which stays if the run fails.\n", flush=True
    )
    with ExitStack() as cleanup:
        has_passed = run(arguments, folder, cleanup)
    print(f"{'Passed' if has_passed else 'FAILED'} in {time.monotonic() - began:,.0f} seconds.")
    if not has_passed:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
