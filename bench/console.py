#!/usr/bin/env python3
"""Measures the console.

`visit` counts the bytes of a first visit. `pages` times every page and list with 1,000 instances
and with a million. `consoles` opens 50 consoles on the larger store, and measures what that costs
the engine and how soon they show a change.

Each store is fresh, under /var/tmp, where a million instances need about 3 GB. Needs Linux,
`cargo build --release` and, for its store, PostgreSQL.
"""

import argparse
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import console_cases as cases
from console_history import fill
from console_site import Site
from postgres import cluster
from timing import RELEASE_BINARY, print_row

CASES = ["visit", "pages", "consoles"]
STORES = ["sqlite", "postgres"]
SMALL = 1_000


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=CASES, default=CASES, help="default: all")
    add("--stores", nargs="+", choices=STORES, default=STORES, help="default: both")
    add("--size", type=int, default=1_000_000, help="instances in the larger store")
    add("--rounds", type=int, default=9, help="requests for each page and store")
    add("--seconds", type=float, default=5, help="of each window of load")
    add("--binary", type=Path, default=RELEASE_BINARY, help="default: the release build")
    options = parser.parse_args()
    if options.size < SMALL or options.rounds < 1 or options.seconds <= 0:
        parser.error(f"--size must be {SMALL} or more, and --rounds and --seconds above 0")
    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist. Run `cargo build --release`.")
    return options


def print_table(headings: list[str], rows: Iterator[list[str]]) -> None:
    print()
    print_row(*headings)
    print_row(*["---"] * len(headings))
    for row in rows:
        print_row(*row)


def measure(options: argparse.Namespace, store: str, cleanup: ExitStack) -> None:
    def filled(size: int) -> tuple[Site, dict[str, str]]:
        folder = tempfile.TemporaryDirectory(prefix="reprise-bench-", dir="/var/tmp")
        path = Path(cleanup.enter_context(folder))
        url = cleanup.enter_context(cluster()) if store == "postgres" else None
        site, began = Site(path, cleanup, options.binary.resolve(), url), time.monotonic()
        ids = fill(site, size)
        print(f"{store}: {size:,} instances in {time.monotonic() - began:.0f} s", file=sys.stderr)
        return site, ids

    small = filled(SMALL)
    if "visit" in options.only and store == options.stores[0]:
        print_table(["first visit", "as sent"], cases.first_visit(small[0]))
    if options.only == ["visit"]:
        return
    large = filled(options.size)
    if "pages" in options.only:
        headings = [store, f"{SMALL:,}, ms", f"{options.size:,}, ms", "ratio", "KB of each"]
        print_table(headings, cases.pages([small, large], options.rounds))
    if "consoles" in options.only:
        print_table([store, "measured"], cases.consoles(large[0], 5, options.seconds))


def main() -> None:
    options = parse_options()
    # So that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for store in options.stores:
        with ExitStack() as cleanup:
            measure(options, store, cleanup)


if __name__ == "__main__":
    main()
