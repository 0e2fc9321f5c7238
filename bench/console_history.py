"""Gives a store a long history: real instances, copied by SQL over many days."""

import json
import sqlite3
import subprocess
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from console_site import Site
from databases import Postgres

WORKFLOWS = 40
DAYS = 80
# Of every 1,000 instances. Those that failed are still unmended, and the rejects are dealt with.
MIX = {"quick": 800, "slow": 140, "rejects": 20, "recovered": 32, "aborted": 5, "failed": 3}
DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"
FIRST_MILLISECOND = 1_735_689_600_000
MIGRATIONS = Path(__file__).resolve().parents[1] / "migrations"


class Store:
    """Runs SQL on a site's store."""

    def __init__(self, site: Site) -> None:
        self.postgres = Postgres(site.store) if site.store else None
        self.file = site.folder / "data/store.db"

    def run(self, script: str) -> None:
        if self.postgres:
            # It is too long for an argument.
            script = f"SET search_path = reprise; SET work_mem = '256MB'; {script}"
            psql = [*self.postgres.psql[:-1], "--single-transaction", "--file=-"]
            subprocess.run(psql, input=script, text=True, check=True)
            self.vacuum()
        else:
            with closing(sqlite3.connect(self.file)) as database:
                database.executescript(f"PRAGMA cache_size = -500000; BEGIN; {script}; COMMIT")

    def vacuum(self) -> None:
        """As autovacuum would have done over the months."""
        if self.postgres:
            subprocess.run([*self.postgres.psql, "VACUUM ANALYZE"], check=True)

    def columns(self, table: str) -> list[str]:
        if self.postgres:
            where = f"table_schema = 'reprise' AND table_name = '{table}'"
            query = f"SELECT column_name FROM information_schema.columns WHERE {where}"
            return self.postgres.query(query).split()
        with closing(sqlite3.connect(self.file)) as database:
            return [row[1] for row in database.execute(f"PRAGMA table_info({table})")]

    def time_text(self, seconds: str) -> str:
        """As `2027-01-31T02`."""
        if self.postgres:
            return f"to_char(to_timestamp({seconds}) AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24')"
        return f"strftime('%Y-%m-%dT%H', {seconds}, 'unixepoch')"

    def copy(self, table: str, instance_column: str, changes: Mapping[str, str | None]) -> str:
        """Copies each sample's rows for each instance of the plan. `None` leaves a column out."""
        hour_moved = "replace(body, old_hour || ':', new_hour || ':')"
        changes = {instance_column: "new_id", "body": hour_moved, **changes}
        values = {name: changes.get(name, name) for name in self.columns(table)}
        kept = {name: value for name, value in values.items() if value}
        return (
            f"INSERT INTO {table} ({', '.join(kept)}) SELECT {', '.join(kept.values())} "
            f"FROM plan CROSS JOIN sample_{table} WHERE {instance_column} = old_id;"
        )


def definition(name: str) -> dict[str, object]:
    target = {"url": f"sqlite:{name}.db", "table": "orders"}
    load = {"source": {"file": "orders.csv"}, "target": target, "max_rejects": 1}
    create = {"url": target["url"], "run": "CREATE TABLE orders (id INTEGER)"}
    check = (
        'case $PARAM_KIND in slow) sleep 1;; quick|rejects) ;; *) test -e "$PARAM_MENDED";; esac'
    )
    return {
        "workflow": name,
        "parameters": {"kind": "quick", "mended": f"{name}.mended"},
        "tasks": [
            {"name": "create", "when": "params.kind == 'rejects'", "sql": create},
            {"name": "check", "command": check},
            {"name": "load", "when": "params.kind == 'rejects'", "mapping": load},
        ],
    }


def run_samples(site: Site, name: str) -> dict[str, str]:
    """Runs one instance of each kind, and gives their ids."""
    site.api(f"/workflows?dir={site.folder}", definition(name), "application/yaml")
    ids = {}
    for kind in reversed(MIX):
        path = f"/workflows/{name}/instances?wait=true"
        ids[kind] = site.api(path, {"params": {"kind": kind}})["id"]
    (site.folder / f"{name}.mended").touch()
    site.api(f"/instances/{ids['recovered']}/recover?wait=true", {})
    site.api(f"/instances/{ids['aborted']}/abort", {})
    site.api(f"/instances/{ids['rejects']}/rejects/load/discard", {"all": True})
    return ids


def number(instance: str) -> int:
    return sum(DIGITS.index(digit) << 5 * place for place, digit in enumerate(reversed(instance)))


def plan(store: Store, samples: list[dict[str, str]], size: int) -> str:
    """A table that says which sample each new instance is a copy of, and when it ran."""
    kinds = [kind for kind, share in MIX.items() for _ in range(share)]
    slots = ",".join(
        f"({slot * WORKFLOWS + index}, {number(ids[kind])}, '{ids[kind]}')"
        for slot, kind in enumerate(kinds)
        for index, ids in enumerate(samples)
    )
    now = int(time.time() * 1000) - 600_000
    text = " || ".join(
        f"substr('{DIGITS}', CAST((new_id >> {5 * place}) & 31 AS INTEGER) + 1, 1)"
        for place in reversed(range(13))
    )
    old_time, new_time = (
        f"(({name} >> 22) + {FIRST_MILLISECOND}) / 1000" for name in ("old_id", "new_id")
    )
    return f"""
        CREATE TEMP TABLE slots (slot BIGINT PRIMARY KEY, old_id BIGINT, old_text TEXT);
        INSERT INTO slots VALUES {slots};
        CREATE TEMP TABLE plan AS
        WITH RECURSIVE numbers (n) AS (
            SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {size}),
        placed AS (
            SELECT ({now - FIRST_MILLISECOND} - ({size} - n) * {DAYS * 86_400_000 // size}) << 22
                AS new_id, old_id, old_text
            FROM numbers CROSS JOIN slots
            WHERE slot = n * 617 % 1000 * {WORKFLOWS} + (n + n / 1000 + n / 7) % {WORKFLOWS})
        SELECT placed.*, {text} AS new_text, (new_id >> 22) - (old_id >> 22) AS shift,
            {store.time_text(old_time)} AS old_hour, {store.time_text(new_time)} AS new_hour
        FROM placed ORDER BY new_id;"""


def fill(site: Site, size: int) -> dict[str, str]:
    """Leaves the site serving about `size` instances, all counted. Gives one of each kind."""
    (site.folder / "orders.csv").write_text("id\n1\nnot a number\n")
    site.start()
    alerts = {"send_email_alert": True, "emails_to_alert": ["oncall@example.com"]}
    site.api("/settings/recovery", alerts, method="PUT")
    with ThreadPoolExecutor(8) as pool:
        names = [f"flow-{index:02}" for index in range(WORKFLOWS)]
        samples = list(pool.map(lambda name: run_samples(site, name), names))
    site.kill()

    store = Store(site)
    owners = dict.fromkeys(["attempts", "events", "audit", "mails", "inboxes"], "instance_id")
    owners |= dict.fromkeys(["instances", "troubles", "starts"], "id")
    script = "UPDATE mails SET sent_at = next_try_at, next_try_at = NULL, tries = 1, counted = 0;"
    for table, column in owners.items():
        script += f"""
            CREATE TEMP TABLE sample_{table} AS
            SELECT *, row_number() OVER (PARTITION BY {column}) AS place FROM {table};
            CREATE INDEX sample_{table}_by_owner ON sample_{table} ({column});"""
    body = "replace(body, substr(old_hour, 1, 10), substr(new_hour, 1, 10))"
    body = f"replace({body}, substr(old_hour, 11) || ':', substr(new_hour, 11) || ':')"
    changes: dict[str, Mapping[str, str | None]] = {
        "instances": {
            "body": f"replace({body}, old_text, new_text)",
            "business_date": "substr(new_hour, 1, 10)",
        },
        "events": {"id": "new_id + place"},
        "audit": {"id": "new_id + 100 + place"},
        "mails": {
            "id": None,
            "message_key": "new_id + place",
            "sent_at": "sent_at + shift",
            "covered_by": None,
        },
        "troubles": {"at": "CASE WHEN at = 0 THEN 0 ELSE at + shift END"},
    }
    script += plan(store, samples, size - WORKFLOWS * len(MIX))
    script += "".join(store.copy(name, by, changes.get(name, {})) for name, by in owners.items())
    # The server counts this history as it does that of a store from an older release.
    script += "".join(
        f"DELETE FROM {it};" for it in ("tallies", "facts", "completions", "uncounted")
    )
    migration = MIGRATIONS / ("postgres" if site.store else "sqlite") / "0011_statistics.sql"
    text = migration.read_text()
    store.run(script + "\n" + text[text.index("-- The history that") :].rstrip().rstrip(";"))

    site.start()
    while not (summary := site.api(f"/statistics/summary?from={DAYS + 2}d"))["is_current"]:
        time.sleep(1)
    counted = sum(sum(step["outcomes"].values()) for step in summary["steps"])
    if counted != size:
        raise SystemExit(f"{counted} of {size} instances were counted: {json.dumps(summary)}")
    store.vacuum()
    return samples[0]
