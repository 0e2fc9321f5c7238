"""Starts everything that a run needs: the databases, the broker, the disks and Reprise."""

import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import mariadb
import rabbitmq
from campaign.api import Api
from campaign.disks import Disk, disk
from campaign.links import Link
from campaign.nodes import Node
from databases import MariaDb, Postgres
from postgres import cluster

LEASE_SECONDS = 2
POSTGRES_SETTINGS = ["wal_level=logical", "max_connections=300"]
MARIADB_SETTINGS = [
    "--log-bin=binlog",
    "--binlog-format=ROW",
    "--binlog-row-metadata=FULL",
    "--sync-binlog=1",
    "--server-id=1",
    # Its default shuts a host out after a hundred connections that were cut while logging in.
    "--max-connect-errors=1000000",
]


class Store(StrEnum):
    SQLITE = "sqlite"
    POSTGRES = "postgres"


@dataclass(frozen=True)
class Servers:
    """The shops are sources, and the warehouses are targets."""

    postgres_shop: Postgres
    postgres_warehouse: Postgres
    mariadb_shop: MariaDb
    mariadb_warehouse: MariaDb
    broker_url: str


@dataclass(frozen=True)
class Rig:
    folder: Path
    servers: Servers
    data_disk: Disk
    target_disk: Disk
    # Only a store in PostgreSQL has one.
    store_link: Link | None
    nodes: list[Node]
    api: Api


def start_servers(cleanup: ExitStack, rabbitmq_folder: Path) -> Servers:
    postgres = Postgres(cleanup.enter_context(cluster(*POSTGRES_SETTINGS)))
    mariadb_port = cleanup.enter_context(mariadb.server(*MARIADB_SETTINGS))
    broker_port = cleanup.enter_context(rabbitmq.node(rabbitmq_folder))
    return Servers(
        postgres.another("shop"),
        postgres.another("warehouse"),
        MariaDb(mariadb_port, "shop"),
        MariaDb(mariadb_port, "warehouse"),
        f"amqp://guest:guest@127.0.0.1:{broker_port}",
    )


def start_rig(
    cleanup: ExitStack,
    folder: Path,
    servers: Servers,
    binary: Path,
    store: Store,
    server_environment: Mapping[str, str],
) -> Rig:
    """A store in SQLite gets one node, and a store in PostgreSQL gets two."""
    data_disk = cleanup.enter_context(disk(folder / "data"))
    target_disk = cleanup.enter_context(disk(folder / "targets"))
    environment = {"REPRISE_KEY_FILE": str(folder / "secret.key")}
    store_link, names = None, ["a"]
    if store is Store.POSTGRES:
        store_link, names = Link(servers.postgres_shop.another("store").url), ["a", "b"]
        environment["REPRISE_STORE"] = store_link.url

    create_token = [str(binary), "token", "create", "--role=administrator"]
    create_token.append(f"--data-dir={data_disk.folder / names[0]}")
    token = subprocess.check_output(create_token, env=environment, text=True).strip()
    nodes = []
    for name in names:
        options = [f"--node={name}", f"--data-dir={data_disk.folder / name}"]
        options += [f"--lease={LEASE_SECONDS}s"] if store_link else []
        node = Node(binary, options, {**environment, **server_environment}, folder / f"{name}.log")
        cleanup.callback(node.kill)
        node.await_health()
        nodes.append(node)
    return Rig(folder, servers, data_disk, target_disk, store_link, nodes, Api(nodes, token))
