"""Steady, light work with no faults, while the server's memory, files and store are measured.

The shortest retention is a day, so libfaketime moves the server's calendar on by an hour every few
seconds. Its monotonic clock is left alone.
"""

import itertools
import re
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from campaign.rig import Rig
from campaign.shift import Shift, Tempo
from timing import print_row

TEMPO = Tempo(seconds_between_instances=3, seconds_between_feeds=0.25)
SECONDS_PER_HOUR = 4
PARTS = 6
# From the third part, when caches and a day of history have filled, to the last.
SETTLED_PART = 2
MAX_GROWTH = 0.10
MEGABYTE = 1_000_000


class Calendar:
    def __init__(self, folder: Path) -> None:
        self.file = folder / "calendar"
        self.move_to(0)

    def move_to(self, hour: int) -> None:
        draft = self.file.with_suffix(".new")
        draft.write_text(f"+{hour}h\n")
        draft.replace(self.file)

    def environment(self) -> dict[str, str]:
        places = ["*/faketime", "faketime"]
        found = (Path("/usr/lib").glob(f"{place}/libfaketimeMT.so.1") for place in places)
        library = next(itertools.chain(*found), None)
        if library is None:
            raise SystemExit("libfaketime was not found. Install Debian's `libfaketime` package.")
        return {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }


def processes(rig: Rig) -> list[Path]:
    (node,) = rig.nodes
    return [Path(f"/proc/{process}") for process in [node.process.pid, *node.children()]]


def status_sum(rig: Rig, field: str) -> int:
    statuses = "".join((process / "status").read_text() for process in processes(rig))
    return sum(map(int, re.findall(rf"^{field}:\s*(\d+)", statuses, re.MULTILINE)))


def open_files(rig: Rig) -> int:
    return sum(len(list((process / "fd").iterdir())) for process in processes(rig))


def megabytes(rig: Rig, pattern: str) -> float:
    total = 0
    for file in rig.data_disk.folder.glob(pattern):
        with suppress(FileNotFoundError):
            total += file.stat().st_blocks * 512
    return total / MEGABYTE


@dataclass(frozen=True)
class Gauge:
    name: str
    read: Callable[[Rig], float]


GAUGES = [
    Gauge("resident memory, MB", lambda rig: status_sum(rig, "VmRSS") * 1024 / MEGABYTE),
    Gauge("open files", open_files),
    Gauge("`store.db`, MB", lambda rig: megabytes(rig, "*/store.db")),
    Gauge("whole data folder, MB", lambda rig: megabytes(rig, "**/*")),
]


def run(shift: Shift, calendar: Calendar, minutes: float) -> list[list[float]]:
    """Gives a reading of every gauge for each of the server's hours."""
    rig, began = shift.rig, time.monotonic()
    retention = dict.fromkeys(["logs_days", "history_days", "audit_days"], 1)
    rig.api.call("PUT", "/settings/retention", retention)
    samples = []
    with (rig.folder / "gauges.log").open("w", buffering=1) as log:
        for hour in range(1, round(minutes * 60 / SECONDS_PER_HOUR) + 1):
            time.sleep(max(0, began + hour * SECONDS_PER_HOUR - time.monotonic()))
            shift.check()
            samples.append([gauge.read(rig) for gauge in GAUGES])
            print(hour, *samples[-1], file=log)
            calendar.move_to(hour)
            # The server's own hourly cleaning goes by the monotonic clock.
            rig.api.call("POST", "/settings/retention/clean")
            if hour % 24 == 0:
                print(f"day {hour // 24}", file=sys.stderr)
    return samples


def report(samples: list[list[float]], minutes: float) -> bool:
    """Prints each gauge's median in each part of the run, and says whether all are flat."""
    ends = [f"to {minutes * (part + 1) / PARTS:.3g} min" for part in range(PARTS)]
    print_row("median", *ends, "growth")
    print_row("---", *["--:"] * (PARTS + 1))
    growths: list[float] = []
    for gauge, readings in zip(GAUGES, zip(*samples, strict=True), strict=True):
        bounds = itertools.pairwise(len(readings) * part // PARTS for part in range(PARTS + 1))
        medians = [statistics.median(readings[start:end]) for start, end in bounds]
        growths.append(medians[-1] / medians[SETTLED_PART] - 1)
        print_row(gauge.name, *(f"{median:,.1f}" for median in medians), f"{growths[-1]:+.1%}")
    print(f"\nGrowth is from the third part to the last, and may be {MAX_GROWTH:.0%} at most.\n")
    return max(growths) <= MAX_GROWTH
