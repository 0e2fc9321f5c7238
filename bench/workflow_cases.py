"""The measurements. Each readies a side, and then yields one figure whenever it is asked."""

import shutil
import socket
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from clients import drive
from workflow_side import Side, retry

CLIENTS = 64
IDLE_SECONDS = 2
# Time for a side to record what it has done, before it is killed.
SETTLE_SECONDS = 1


def throughput(workflow: str, side: Side, seconds: float) -> Iterator[float]:
    """Workflows a second, from 64 clients. Two windows of warm-up let Node.js compile its code."""
    side.start()
    drive(side.work(workflow), CLIENTS, 2 * seconds)
    while True:
        yield len(drive(side.work(workflow), CLIENTS, seconds)) / seconds


def latency(side: Side, seconds: float) -> Iterator[float]:
    """Median milliseconds for a workflow that sets values, from one client."""
    side.start()
    drive(side.work("values"), 1, seconds / 2)
    while True:
        yield statistics.median(drive(side.work("values"), 1, seconds)) * 1000


def restart(side: Side, _seconds: float) -> Iterator[float]:
    """Milliseconds from starting a killed server until the interrupted command runs again.

    The kill comes in the second of three commands. The workflow must then finish, with the first
    command run once. A new attempt that runs beside the old one is reported.
    """
    side.start()
    work = side.work("interrupted")
    while True:
        side.marks.write_text("")
        with socket.create_connection(("127.0.0.1", work.port)) as client:
            client.sendall(work.next_request())
            old_command = Path("/proc", wait_for_marks(side, 2)[1][1], "cmdline")
            time.sleep(SETTLE_SECONDS)
            side.kill()
        began = time.perf_counter()
        side.launch_server()
        side.launch_workers()
        wait_for_marks(side, 3)
        elapsed = time.perf_counter() - began

        if is_sleeping(old_command):
            print(f"{type(side).__name__} ran the new attempt beside the old", file=sys.stderr)
        tasks = [mark[0] for mark in wait_for_marks(side, 4)]
        if tasks != ["first", "second", "second", "third"]:
            raise RuntimeError(f"after the restart, the tasks had run as {tasks}")
        retry(lambda: drive(side.work("values"), 1, 0))
        yield elapsed * 1000


def wait_for_marks(side: Side, count: int) -> list[list[str]]:
    def read() -> list[list[str]]:
        marks = [line.split() for line in side.marks.read_text().splitlines()]
        if len(marks) < count:
            raise TimeoutError(f"only these tasks have run: {marks}")
        return marks

    retry(read)
    return read()


def is_sleeping(command_line: Path) -> bool:
    try:
        return command_line.read_bytes().startswith(b"sleep")
    except OSError:
        return False


def first_start(side: Side, _seconds: float) -> Iterator[float]:
    """Milliseconds until the server alone answers its health check, with no data yet."""
    while True:
        yield time_start_up(side)
        shutil.rmtree(side.folder / "data")


def start_up(side: Side, _seconds: float) -> Iterator[float]:
    """The same, on the data of an earlier run."""
    side.start()
    time.sleep(SETTLE_SECONDS)
    side.kill()
    while True:
        yield time_start_up(side)


def time_start_up(side: Side) -> float:
    began = time.perf_counter()
    side.launch_server()
    retry(side.check_health)
    elapsed = time.perf_counter() - began
    time.sleep(SETTLE_SECONDS)
    side.kill()
    return elapsed * 1000


def idle_memory(side: Side, _seconds: float) -> Iterator[float]:
    """Megabytes resident in all of a side's processes, shortly after one workflow of commands.

    That counts Reprise's guardian and Restate's worker. Shared pages count once for each process.
    """
    side.start()
    while True:
        drive(side.work("commands"), 1, 0)
        time.sleep(IDLE_SECONDS)
        yield side.resident_bytes() / 1e6
