"""What the workflow cases need from a product, and the handling of its processes."""

import http.client
import itertools
import os
import re
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from clients import Work

PATIENCE_SECONDS = 60
TASKS_PER_WORKFLOW = 3

# The network namespace is the benchmark's own, so these are all free.
PORTS = itertools.count(17000)


class Side(ABC):
    """One product with its data in `folder`. Closing `cleanup` kills what it started."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.folder = folder
        self.cleanup = cleanup
        self.port = next(PORTS)
        self.processes: list[subprocess.Popen[bytes]] = []
        self.marks = folder / "marks"
        # Each workflow's tasks: a shell command, or None for one that only sets a value.
        self.workflows: dict[str, Sequence[str | None]] = {
            "values": [None] * TASKS_PER_WORKFLOW,
            "commands": ["true"] * TASKS_PER_WORKFLOW,
            "interrupted": [
                f"echo first >> {self.marks}",
                f"echo second $$ >> {self.marks}; "
                f"[ $(grep -c second {self.marks}) -gt 1 ] || exec sleep {PATIENCE_SECONDS}",
                f"echo third >> {self.marks}",
            ],
        }

    @abstractmethod
    def launch_server(self) -> None:
        """Starts the server's process and does not wait."""

    def launch_workers(self) -> None:
        """Starts any other process that tasks need, and does not wait."""
        return

    @abstractmethod
    def check_health(self) -> None:
        """Raises OSError until the server answers its health check."""

    @abstractmethod
    def deploy(self) -> None:
        """Makes `workflows` known to the running server."""

    @abstractmethod
    def work(self, workflow: str) -> Work:
        """How a client runs the workflow and checks the reply."""

    def start(self) -> None:
        self.launch_server()
        self.launch_workers()
        retry(self.check_health)
        self.deploy()

    def spawn(self, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        """Every side gets the same small environment, since its size slows each command."""
        basics = {"PATH": os.defpath, "HOME": str(self.folder), "DO_NOT_TRACK": "1"}
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**basics, **environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        self.processes.append(process)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(os.killpg, process.pid, signal.SIGKILL)

    def kill(self) -> None:
        """`kill -9` for the server and its workers, but not for their children."""
        for process in self.processes:
            os.kill(process.pid, signal.SIGKILL)
        while self.processes:
            # Left unreaped, so that its group's id is still ours to kill at the end.
            os.waitid(os.P_PID, self.processes.pop().pid, os.WEXITED | os.WNOWAIT)

    def resident_bytes(self) -> int:
        return sum(resident_bytes_of_tree(process.pid) for process in self.processes)


def resident_bytes_of_tree(process_id: int) -> int:
    folder = Path(f"/proc/{process_id}")
    resident = re.search(r"VmRSS:\s*(\d+) kB", (folder / "status").read_text())
    children = " ".join(path.read_text() for path in folder.glob("task/*/children")).split()
    own = int(resident[1]) * 1024 if resident else 0
    return own + sum(resident_bytes_of_tree(int(child)) for child in children)


def call(
    port: int, path: str, body: str | None = None, headers: Mapping[str, str] | None = None
) -> bytes:
    """A GET, or with a body a POST. Raises OSError unless it succeeds."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE_SECONDS)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        reply = connection.getresponse()
        if reply.status >= 300:
            raise OSError(f"{path} answered {reply.status}: {reply.read()!r}")
        return reply.read()


def retry(attempt: Callable[[], object]) -> None:
    """Tries every millisecond until `attempt` raises no OSError."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            attempt()
            return
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.001)
