"""A throw-away MySQL server on loopback, with the default, durable settings."""

import getpass
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from postgres import free_port, wait_for


@contextmanager
def server(daemon: Path, *settings: str) -> Iterator[int]:
    """Yields its port. The user root needs no password."""
    if not daemon.is_file():
        raise SystemExit(f"{daemon} does not exist. Give the path of MySQL 8.4's with --mysqld.")
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="reprise-bench-", dir="/var/tmp") as folder:
        base = [str(daemon), "--no-defaults", f"--datadir={folder}/data"]
        base.append(f"--user={getpass.getuser()}")
        subprocess.run([*base, "--initialize-insecure"], check=True, capture_output=True)
        listen = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command = [*base, *listen, "--mysqlx=off", f"--server-id={port}", *settings]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(port, process)
                yield port
            finally:
                process.kill()
