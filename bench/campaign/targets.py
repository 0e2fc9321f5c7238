"""Reads tables and files back, through their own clients."""

import csv
import gzip
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from campaign.rows import COLUMNS, Row


class Database(Protocol):
    url: str

    def query(self, sql: str) -> str:
        """A line for each row, with `|` between its values."""


class SqliteFile:
    """Unlike the benchmarks' SQLite, it needs no `sqlite3` program."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.url = f"sqlite:{path}"

    def query(self, sql: str) -> str:
        with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database:
            return "\n".join("|".join(map(str, row)) for row in database.execute(sql))


@dataclass(frozen=True)
class Table:
    database: Database
    name: str

    @classmethod
    def create(cls, database: Database, name: str) -> "Table":
        """It has no key, so that nothing but Reprise keeps a row from being written twice."""
        database.query(f"CREATE TABLE {name} ({COLUMNS})")
        return cls(database, name)

    def rows(self) -> list[Row]:
        lines = self.database.query(f"SELECT batch, id, cents, note FROM {self.name}")
        return [Row.parse(line.split("|")) for line in lines.splitlines()]

    def remove(self, row: Row) -> None:
        self.database.query(f"DELETE FROM {self.name} WHERE batch = {row.batch} AND id = {row.id}")

    def add(self, *rows: Row) -> None:
        self.database.query(f"INSERT INTO {self.name} VALUES {', '.join(map(Row.as_sql, rows))}")


class CapturedTable(Table):
    """Reprise creates it, so it may not be there yet."""

    def rows(self) -> list[Row]:
        find = f"SELECT 1 FROM information_schema.tables WHERE table_name = '{self.name}'"
        return super().rows() if self.database.query(find) else []


@dataclass(frozen=True)
class CsvFolder:
    """One file for each batch, named by its number."""

    folder: Path
    ending: str

    def rows(self) -> list[Row]:
        return [row for file in self.folder.glob(f"*{self.ending}") for row in read_csv(file)]

    def remove(self, row: Row) -> None:
        file = self.folder / f"{row.batch}{self.ending}"
        write_csv(file, [other for other in read_csv(file) if other != row])

    def add(self, row: Row) -> None:
        file = self.folder / f"{row.batch}{self.ending}"
        write_csv(file, [*read_csv(file), row])


def read_csv(file: Path) -> list[Row]:
    opener = gzip.open if file.suffix == ".gz" else open
    with opener(file, "rt", encoding="utf-8", newline="") as lines:
        _header, *records = csv.reader(lines)
        return list(map(Row.parse, records))


def write_csv(file: Path, rows: list[Row]) -> None:
    opener = gzip.open if file.suffix == ".gz" else open
    with opener(file, "wt", encoding="utf-8", newline="") as lines:
        csv.writer(lines).writerows([Row._fields, *rows])
