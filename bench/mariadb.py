"""A throw-away MariaDB server on loopback, with the default, durable settings."""

import getpass
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from postgres import free_port, wait_for


@contextmanager
def server(*settings: str) -> Iterator[int]:
    """Yields its port. The user root needs no password."""
    daemon = shutil.which("mariadbd", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if daemon is None:
        raise SystemExit("`mariadbd` was not found. Install Debian's `mariadb-server` package.")
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="reprise-bench-", dir="/var/tmp") as folder:
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal"]
        subprocess.run(install, check=True, capture_output=True)
        listen = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command = [daemon, *options, *listen, *settings]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(port, process)
                yield port
            finally:
                process.kill()
