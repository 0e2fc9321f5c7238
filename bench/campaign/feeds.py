"""What keeps the endless workflows busy: a sender of messages, and a writer of changes."""

import json
import random

import pika

from campaign.rows import COLUMNS, Row
from campaign.targets import Table
from changes_workload import Session

MESSAGES_PER_SENDING = 4
FIRST_ROWS = 200


class Sender:
    def __init__(self, url: str, queue: str, chance: random.Random) -> None:
        self.queue, self.chance = queue, chance
        self.confirmed: list[Row] = []
        connection = pika.BlockingConnection(pika.URLParameters(f"{url}?heartbeat=0"))
        self._channel = connection.channel()
        self._channel.queue_declare(queue, durable=True)
        self._channel.tx_select()

    def send(self) -> None:
        first = len(self.confirmed)
        rows = [Row.random(self.chance, first + at) for at in range(MESSAGES_PER_SENDING)]
        for row in rows:
            properties = pika.BasicProperties(delivery_mode=2, message_id=str(row.id))
            self._channel.basic_publish("", self.queue, json.dumps(row._asdict()), properties)
        self._channel.tx_commit()
        self.confirmed += rows

    def unread(self) -> int:
        """Once no reader is attached, this counts the unacknowledged messages too."""
        return int(self._channel.queue_declare(self.queue, passive=True).method.message_count)


class ChangeWriter:
    """Changes two tables in each transaction.

    `journal` has no key, so a repeated insert stays visible. `stock` has one, and is updated.
    """

    def __init__(
        self, session: Session, journal: Table, stock: Table, chance: random.Random
    ) -> None:
        self.session, self.chance = session, chance
        self.journal, self.stock = journal.name, stock.name
        self.next_id = FIRST_ROWS
        session.run(f"CREATE TABLE {self.journal} ({COLUMNS})")
        session.run(f"CREATE TABLE {self.stock} ({COLUMNS}, PRIMARY KEY (id))")
        if session.url.startswith("postgres"):
            session.run(f"ALTER TABLE {self.journal} REPLICA IDENTITY FULL")
        for table in (journal, stock):
            table.add(*(Row.random(chance, number) for number in range(FIRST_ROWS)))

    def write(self) -> None:
        row = Row.random(self.chance, self.next_id)
        self.next_id += 1
        updated, deleted = (self.chance.randrange(self.next_id) for _ in range(2))
        statements = [
            f"INSERT INTO {self.journal} VALUES {row.as_sql()}",
            f"INSERT INTO {self.stock} VALUES {row.as_sql()}",
            f"UPDATE {self.stock} SET cents = cents + 1 WHERE id = {updated}",
            f"DELETE FROM {self.stock} WHERE id = {deleted}",
        ]
        # One in twenty is rolled back, and must not arrive.
        end = "ROLLBACK" if self.chance.randrange(20) == 0 else "COMMIT"
        self.session.run("; ".join(["BEGIN", *statements, end]))
