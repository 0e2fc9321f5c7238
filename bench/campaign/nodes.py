"""The processes of one `reprise serve`."""

import os
import secrets
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from campaign.background import comes_true
from workflow_side import PATIENCE_SECONDS, PORTS, call


class Node:
    def __init__(
        self, binary: Path, options: Sequence[str], environment: Mapping[str, str], log: Path
    ) -> None:
        self.port = next(PORTS)
        self.command = [str(binary), "serve", f"--listen=127.0.0.1:{self.port}", *options]
        self.environment = {"PATH": os.defpath, "REPRISE_ADMIN_PASSWORD": secrets.token_hex()}
        self.environment.update(environment)
        self.log = log
        self.is_serving = False
        self.launch()

    def launch(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )

    def await_health(self) -> None:
        if not comes_true(self._is_healthy, PATIENCE_SECONDS, 0.02):
            raise SystemExit(f"The server did not answer after its start. See {self.log}.")
        self.is_serving = True

    def _is_healthy(self) -> bool:
        self.check_alive()
        with suppress(OSError):
            call(self.port, "/healthz")
            return True
        return False

    def check_alive(self) -> None:
        if (status := self.process.poll()) is not None:
            raise SystemExit(f"The server ended by itself, with status {status}. See {self.log}.")

    def children(self) -> list[int]:
        """Its guardian, once that has started."""
        found: list[int] = []
        for listing in Path(f"/proc/{self.process.pid}").glob("task/*/children"):
            with suppress(OSError):
                found += map(int, listing.read_text().split())
        return found

    def kill_guardian(self) -> bool:
        children = self.children()
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        return bool(children)

    def kill(self) -> None:
        self.is_serving = False
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        self.launch()
        self.await_health()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.is_serving = False
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)
            self.is_serving = self.process.poll() is None
