#!/usr/bin/env python3
"""Measures the workflow engine at the size of a large estate.

`recovery` kills a server with many instances running. `waiting` leaves many waiting. `graphs`
compares large graphs with small ones. `schedules` has many fall due at once.

Each case gets a server of its own, with fresh data under /var/tmp and default durability. Needs
Linux and `cargo build --release`.
"""

import argparse
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import estate_cases as cases
from isolation import isolate
from timing import RELEASE_BINARY, print_row
from workflow_reprise import Reprise

# Each with its full size.
CASES = {
    "recovery": (cases.recovery, 10_000),
    "waiting": (cases.waiting, 100_000),
    "graphs": (cases.graphs, 1_000),
    "schedules": (cases.schedules, 1_000),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=CASES, default=list(CASES), help="default: all")
    add("--size", type=int, help="instances, tasks or schedules (default: each case's full size)")
    add("--binary", type=Path, default=RELEASE_BINARY, help="default: the release build")
    options = parser.parse_args()
    if options.size is not None and options.size < 3:
        parser.error("--size must be 3 or more")
    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist. Run `cargo build --release`.")
    return options


def main() -> None:
    options = parse_options()
    isolate()
    # So that the server is stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print_row("case", "measured", "target")
    print_row("---", "---", "---")
    for name in options.only:
        measure, full_size = CASES[name]
        with (
            tempfile.TemporaryDirectory(prefix="reprise-bench-", dir="/var/tmp") as folder,
            ExitStack() as cleanup,
        ):
            side = Reprise(Path(folder), cleanup, options.binary.resolve())
            try:
                for row in measure(side, options.size or full_size):
                    print_row(*row)
            except Exception:
                print(Path(folder, "log").read_text()[-2000:], file=sys.stderr)
                raise


if __name__ == "__main__":
    main()
