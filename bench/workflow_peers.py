"""The peers: Restate with a Node.js worker, and DBOS for Python or TypeScript on PostgreSQL.

All keep their default durability. They are installed into .tools/ at first use.
"""

import json
import os
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import postgres
from clients import Work, post
from workflow_side import PORTS, TASKS_PER_WORKFLOW, Side, call, retry

APPS = Path(__file__).resolve().parent / "apps"
TOOLS = APPS.parents[1] / ".tools"
RESTATE_VERSION = "1.8.1"
RESTATE_SDK_VERSION = "1.17.2"
NODE_VERSION = "22.22.3"
DBOS_VERSION = "3.9.0"
DBOS_TYPESCRIPT_VERSION = "5.3.0"
RESTATE = TOOLS / f"restate-{RESTATE_VERSION}-sdk-{RESTATE_SDK_VERSION}-node-{NODE_VERSION}"
DBOS = TOOLS / f"dbos-{DBOS_VERSION}"
DBOS_TYPESCRIPT = TOOLS / f"dbos-typescript-{DBOS_TYPESCRIPT_VERSION}-node-{NODE_VERSION}"


def install(folder: Path, *commands: list[str]) -> None:
    if (folder / "installed").exists():
        return
    print(f"Installing {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    environment = {**os.environ, "PATH": f"{folder}/node/bin:{os.environ['PATH']}"}
    for command in commands:
        try:
            subprocess.run(command, cwd=folder, env=environment, stdout=sys.stderr, check=True)
        except FileNotFoundError:
            raise SystemExit(f"Install `{command[0]}`, which gets this peer.") from None
    (folder / "installed").touch()


def install_with_node(folder: Path, *packages: str) -> None:
    install(
        folder,
        ["micromamba", "create", "-qy", "-p./node", "-cconda-forge", f"nodejs={NODE_VERSION}"],
        # Restate's install script reports to its makers.
        ["npm", "install", "--prefix=.", "--ignore-scripts", "--no-audit", "--no-fund", *packages],
    )


def install_restate() -> None:
    install_with_node(
        RESTATE,
        f"@restatedev/restate-server@{RESTATE_VERSION}",
        f"@restatedev/restate-sdk@{RESTATE_SDK_VERSION}",
    )


def install_dbos_typescript() -> None:
    install_with_node(DBOS_TYPESCRIPT, f"@dbos-inc/dbos-sdk@{DBOS_TYPESCRIPT_VERSION}")


def install_dbos() -> None:
    install(
        DBOS,
        [sys.executable, "-m", "venv", "."],
        ["bin/pip", "install", "--quiet", "--disable-pip-version-check", f"dbos=={DBOS_VERSION}"],
    )


def counts_every_task(body: bytes) -> bool:
    return bool(json.loads(body) == TASKS_PER_WORKFLOW)


class Restate(Side):
    def __init__(self, folder: Path, cleanup: ExitStack, partitions: int) -> None:
        super().__init__(folder, cleanup)
        self.partitions = partitions
        self.admin_port, self.node_port, self.worker_port = next(PORTS), next(PORTS), next(PORTS)

    def launch_server(self) -> None:
        settings = {
            "BASE_DIR": str(self.folder / "data"),
            "NODE_NAME": "bench",
            "DEFAULT_NUM_PARTITIONS": str(self.partitions),
            "DISABLE_TELEMETRY": "true",
            "LOG_FILTER": "warn",
            "LISTEN_MODE": "tcp",
            "BIND_IP": "127.0.0.1",
            "ADVERTISED_HOST": "127.0.0.1",
            "BIND_ADDRESS": f"127.0.0.1:{self.node_port}",
            "ADVERTISED_ADDRESS": f"http://127.0.0.1:{self.node_port}",
            "ADMIN__BIND_ADDRESS": f"127.0.0.1:{self.admin_port}",
            "INGRESS__BIND_ADDRESS": f"127.0.0.1:{self.port}",
        }
        # The binary itself, without the Node.js launcher that npm puts in front of it.
        server = next(RESTATE.glob("node_modules/@restatedev/restate-server-*/bin/restate-server"))
        self.spawn([server], {f"RESTATE_{name}": value for name, value in settings.items()})

    def launch_workers(self) -> None:
        arguments = [str(self.worker_port), json.dumps(self.workflows)]
        self.spawn(
            [RESTATE / "node/bin/node", APPS / "restate_worker.cjs", *arguments],
            {"NODE_PATH": str(RESTATE / "node_modules"), "RESTATE_LOGGING": "WARN"},
        )

    def check_health(self) -> None:
        call(self.admin_port, "/health")

    def deploy(self) -> None:
        as_json = {"content-type": "application/json"}
        worker = json.dumps({"uri": f"http://127.0.0.1:{self.worker_port}"})
        retry(lambda: call(self.admin_port, "/deployments", worker, as_json))
        retry(lambda: call(self.port, f"/values/{uuid.uuid4().hex}/run", "{}", as_json))

    def work(self, workflow: str) -> Work:
        def next_request() -> bytes:
            return post(f"/{workflow}/{os.urandom(16).hex()}/run")

        return Work(self.port, next_request, counts_every_task)


class Dbos(Side):
    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        super().__init__(folder, cleanup)
        self.database_url = cleanup.enter_context(postgres.cluster())

    def launch_server(self) -> None:
        url = self.database_url.replace("postgres:", "postgresql:", 1)
        self.spawn([DBOS / "bin/python", APPS / "dbos_server.py", str(self.port), url], {})

    def check_health(self) -> None:
        call(self.port, "/health")

    def deploy(self) -> None:
        """Its one workflow, `values`, is part of its program."""

    def work(self, workflow: str) -> Work:
        request = post(f"/{workflow}")
        return Work(self.port, lambda: request, counts_every_task)


class DbosTypeScript(Dbos):
    def launch_server(self) -> None:
        program = [DBOS_TYPESCRIPT / "node/bin/node", APPS / "dbos_server.cjs"]
        self.spawn(
            [*program, str(self.port), self.database_url],
            {"NODE_PATH": str(DBOS_TYPESCRIPT / "node_modules")},
        )
