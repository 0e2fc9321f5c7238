"""The one shape of row that every source and target has."""

import random
from typing import NamedTuple

COLUMNS = "batch integer, id integer, cents bigint, note varchar(100)"
# Every note has it, so that a link can tell rows from other traffic.
WATERMARK = "parcel"
ENDINGS = ["at the door", 'marked "fragile"', "for Zoë, upstairs", "到东京", "of O'Neil"]


class Row(NamedTuple):
    batch: int
    id: int
    cents: int
    note: str

    @classmethod
    def random(cls, chance: random.Random, number: int) -> "Row":
        return cls(0, number, chance.randrange(10**12), f"{WATERMARK} {chance.choice(ENDINGS)}")

    @classmethod
    def parse(cls, fields: list[str]) -> "Row":
        batch, number, cents, note = fields
        return cls(int(batch), int(number), int(cents), note)

    def as_sql(self) -> str:
        note = self.note.replace("'", "''")
        return f"({self.batch}, {self.id}, {self.cents}, '{note}')"
