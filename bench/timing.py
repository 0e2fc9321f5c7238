"""Times whole processes, `reprise run` among them."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

RELEASE_BINARY = Path(__file__).resolve().parents[1] / "target/release/reprise"


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_megabytes: float


def measure(command: list[str], until: Callable[[], object] | None = None) -> Sample:
    """The time is to the process's end, or else to the return of `until`."""
    os.sync()
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        reached = None
        if until:
            try:
                until()
                reached = time.perf_counter()
            except TimeoutError:
                os.kill(process.pid, signal.SIGKILL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = (reached or time.perf_counter()) - began
        if until and not reached:
            status = status or signal.SIGKILL
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            log.seek(0)
            raise SystemExit(f"{command[0]} failed:\n{log.read()}")
    return Sample(seconds, usage.ru_maxrss / 1024)


def median(samples: list[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)


def spread(samples: list[Sample]) -> str:
    """The median and the range, in milliseconds."""
    times = [1000 * sample.seconds for sample in samples]
    return f"{1000 * median(samples):,.0f} ({min(times):,.0f}-{max(times):,.0f})"


def peak(samples: list[Sample]) -> str:
    return f"{max(sample.peak_megabytes for sample in samples):.0f}"


def check(found: str, wanted: str, what: str) -> None:
    if found != wanted:
        raise SystemExit(f"{what} left the totals {found}, and not {wanted}.")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


@dataclass(frozen=True)
class Reprise:
    binary: Path
    folder: Path

    def __post_init__(self) -> None:
        if not self.binary.is_file():
            raise SystemExit(f"{self.binary} does not exist. Run `cargo build --release`.")

    def command(self, mapping: Mapping[str, object]) -> list[str]:
        """Runs a workflow of this one mapping."""
        workflow = self.folder / "load.yaml"
        tasks = [{"name": "load", "mapping": mapping}]
        workflow.write_text(json.dumps({"workflow": "load", "tasks": tasks}))
        return [str(self.binary), "run", str(workflow), "--data-dir", str(self.folder / "data")]
