"""Reprise as it is installed: one server, its SQLite store, and a sync before every answer."""

import json
import secrets
import subprocess
from contextlib import ExitStack
from pathlib import Path

from clients import Work, post
from workflow_side import TASKS_PER_WORKFLOW, Side, call


class Reprise(Side):
    def __init__(self, folder: Path, cleanup: ExitStack, binary: Path) -> None:
        super().__init__(folder, cleanup)
        self.binary = binary
        self.data_option = f"--data-dir={folder / 'data'}"
        self.authorization = ""
        self.environment: dict[str, str] = {}

    def options(self) -> list[str]:
        return [self.data_option]

    def launch_server(self) -> None:
        self.spawn(
            [self.binary, "serve", f"--listen=127.0.0.1:{self.port}", self.data_option],
            {"REPRISE_ADMIN_PASSWORD": secrets.token_hex()},
        )

    def check_health(self) -> None:
        call(self.port, "/healthz")

    def deploy(self) -> None:
        create_token = ["token", "create", "--role=administrator", *self.options()]
        token = subprocess.check_output(
            [self.binary, *create_token], env=self.environment, text=True
        )
        self.authorization = f"Bearer {token.strip()}"
        headers = {"authorization": self.authorization, "content-type": "application/yaml"}
        for name, commands in self.workflows.items():
            tasks = [task(number, command) for number, command in enumerate(commands)]
            # JSON is YAML too.
            definition = json.dumps({"workflow": name, "recovery": "automatic", "tasks": tasks})
            call(self.port, f"/api/v1/workflows?dir={self.folder}", definition, headers)

    def work(self, workflow: str) -> Work:
        path = f"/api/v1/workflows/{workflow}/instances?wait=true"
        request = post(path, f"authorization: {self.authorization}\r\n")
        return Work(self.port, lambda: request, is_complete)


def task(number: int, command: str | None) -> dict[str, object]:
    total = "vars.total + 1" if number else "1"
    action = {"command": command} if command else {"assignment": {"total": total}}
    return {"name": f"task_{number}", **action}


def is_complete(body: bytes) -> bool:
    instance = json.loads(body)
    return (
        bool(instance["state"] == "completed") and len(instance["attempts"]) == TASKS_PER_WORKFLOW
    )
