"""A throw-away PostgreSQL cluster on loopback, with the default, durable settings."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def program(name: str) -> str:
    """One of PostgreSQL's programs, from Debian's folder or else from PATH."""
    debian_folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*debian_folders, *os.get_exec_path()]))
    if found is None:
        raise SystemExit(f"`{name}` was not found. Install Debian's `postgresql` package.")
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_for(port: int, process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise SystemExit(f"{process.args!r} did not start.")


@contextmanager
def cluster(*settings: str) -> Iterator[str]:
    """Yields the URL of an empty database. Its superuser needs no password.

    Each setting is written as `wal_level=logical`.
    """
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    port = free_port()
    # /tmp is often kept in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(prefix="reprise-bench-", dir="/var/tmp") as folder:
        if user:
            shutil.chown(folder, user)

        def run(name: str, *arguments: str) -> None:
            command = [program(name), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale")
        options = " -c ".join([f"-h 127.0.0.1 -p {port} -k ''", *settings])
        run("pg_ctl", "start", "--log=server.log", f"--options={options}")
        try:
            yield f"postgres://postgres@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
