#!/usr/bin/env python3
"""Times `reprise run` from a RabbitMQ queue into PostgreSQL, beside a pika script.

Both commit 100 messages at a time, durably, and then acknowledge them. The script keeps no recovery
file and no keys, so a crash makes it write messages twice. Each time is that of a whole process,
from a full classic queue of persistent messages. The sides take turns, and every table is checked.
The limit is the time that the broker takes to send the messages to a client that drops them.

Needs Linux, `cargo build --release`, PostgreSQL, and RabbitMQ as `scripts/test` installs it.
"""

import argparse
import os
import subprocess
import tempfile
import venv
from pathlib import Path

import loads_data
import rabbitmq
from databases import Postgres, output_of
from postgres import cluster
from timing import RELEASE_BINARY, Reprise, Sample, check, measure, median, peak, print_row, spread

BENCH = Path(__file__).resolve().parent
TOOLS = Path(os.environ.get("REPRISE_TOOLS_DIR", BENCH.parent / ".tools"))
PEERS = ["pika==1.3.2", "psycopg[binary]==3.2.10"]


def peer_python() -> str:
    folder = TOOLS / "queue-peers"
    if not (folder / "bin/pip").exists():
        venv.create(folder, with_pip=True)
    subprocess.run(
        [folder / "bin/pip", "install", "-q", "--disable-pip-version-check", *PEERS], check=True
    )
    return str(folder / "bin/python")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rabbitmq", type=Path, default=TOOLS / "rabbitmq")
    parser.add_argument("--binary", type=Path, default=RELEASE_BINARY)
    arguments = parser.parse_args()
    count: int = arguments.messages

    with (
        tempfile.TemporaryDirectory(prefix="reprise-queues-", dir="/var/tmp") as folder,
        cluster() as url,
        rabbitmq.node(arguments.rabbitmq) as port,
    ):
        data = loads_data.write(loads_data.ORDER_COLUMNS, count, Path(folder) / "orders.csv")
        postgres, python = Postgres(url), peer_python()
        client = [python, str(BENCH / "apps/pika_client.py"), str(port)]
        drain = [python, str(BENCH / "apps/drain.py"), str(port), str(count)]
        source = {
            "url": f"amqp://guest:guest@127.0.0.1:{port}",
            "queue": "orders",
            "message_count": count,
        }
        mapping = {"source": source, "target": {"url": url, "table": "t"}}
        own: list[Sample] = []
        peer: list[Sample] = []
        limit: list[Sample] = []
        sides = [(own, True), (peer, False)]
        for turn in range(arguments.rounds):
            for samples, is_own in sides:
                postgres.query("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
                postgres.create("t", data.columns)
                output_of([*client, "fill", str(data.file)])
                reprise = Reprise(arguments.binary, Path(folder))
                samples.append(
                    measure(
                        reprise.command(mapping) if is_own else [*client, "load", str(count), url]
                    )
                )
                check(postgres.totals("t"), data.totals, f"Round {turn + 1}")
                check(output_of([*client, "depth"]), "0", "The queue")
            sides.reverse()
            output_of([*client, "fill", str(data.file)])
            os.sync()
            limit.append(Sample(float(output_of(drain)), peak_megabytes=0))
            check(output_of([*client, "depth"]), "0", "The drain")

    print("| pika script, ms | Reprise, ms | messages/s | speed-up | limit, ms | of it | peak MB |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    rate, speed_up = f"{count / median(own):,.0f}", f"{median(peer) / median(own):.2f}x"
    share = f"{median(limit) / median(own):.2f}"
    print_row(spread(peer), spread(own), rate, speed_up, spread(limit), share, peak(own))


if __name__ == "__main__":
    main()
