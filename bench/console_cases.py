"""The measurements of the console. Each yields the rows of a table."""

import html
import re
import socket
import statistics
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from http.client import HTTPException

from clients import drive
from console_site import Site
from workflow_cases import CLIENTS

CONSOLES = 50
ENTRANCES = ["/monitor", "/manage/workflows", "/logs", "/reports", "/security/users"]
LISTS = [
    "workflow=flow-07",
    "state=failed&workflow=flow-07",
    "state=completed&workflow=flow-07",
    "since=12h",
    "class=other",
    "connection=none",
    "from=40d&to=30d",
    "state=completed&took=1s-10s&from=30d",
    "state=completed&took=over-1h",
    "had=failure:other&from=30d",
    "search=status+1",
    "search=nowhere",
    "sort=started",
    "sort=-duration",
    "sort=workflow",
    "sort=state&workflow=flow-07",
]
PERIODS = ["from=7d", "from=90d", "from=30d&workflow=flow-07"]
EVENTS = ["severity=error", "workflow=flow-07", "text=nowhere"]


def first_visit(site: Site) -> Iterator[list[str]]:
    """What a browser that takes Brotli is sent for the list of instances."""
    with closing(site.connect()) as connection:
        page = site.text(connection, "/monitor")
        folder = re.findall(r'"(/assets/[^/]+)/', page)[0]
        names = set(re.findall(r'"/assets/[^/]+/([^"]+)"', page))
        # A script names what it loads in turn.
        for script in ("start.js", "app.js"):
            text = site.text(connection, f"{folder}/{script}")
            names.update(re.findall(r"""(?:from "\./|URL\(['"])(\w+\.\w+)""", text))
        sizes = {it: len(site.get(connection, f"{folder}/{it}", "gzip, br")) for it in names}
        for name, size in sorted(sizes.items()):
            yield [name, f"{size / 1000:.1f} KB"]
        yield ["scripts, styles and wasm (target: 190 KB)", f"{sum(sizes.values()) / 1000:.1f} KB"]
        yield ["the page itself", f"{len(site.get(connection, '/monitor')) / 1000:.1f} KB"]


def paths(site: Site) -> list[str]:
    """Each page in the navigators, each list of the API, and their filters."""
    found: list[str] = []
    with closing(site.connect()) as connection:
        for entrance in ENTRANCES:
            with suppress(OSError):
                page = site.text(connection, entrance)
                navigator = page[page.index('id="navigator"') :].split("</nav>")[0]
                found += map(html.unescape, re.findall(r'href="([^"]+)"', navigator))
    for path, methods in site.api("/openapi.json")["paths"].items():
        path = "/api/v1" + path.removeprefix("/api/v1")
        # An export of everything is as long as the history, and a token has no account.
        if "get" in methods and not re.search(r"\{|csv|download|follow|export|account", path):
            found.append(path)
    found += [f"{page}?{it}" for page in ("/monitor", "/api/v1/instances") for it in LISTS]
    found += [f"{page}?{it}" for page in ("/monitor/summary", "/reports/tasks") for it in PERIODS]
    found += [f"/logs?{it}" for it in EVENTS]
    found += ["/monitor/rejects?all=true", "/manage/workflows/flow-07"]
    found += ["/monitor/instances/{recovered}", "/api/v1/instances/{recovered}/events"]
    return list(dict.fromkeys(found))


def pages(sites: list[tuple[Site, Mapping[str, str]]], rounds: int) -> Iterator[list[str]]:
    """Median milliseconds on a small and a large store, asked in turn."""
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(site.connect())) for site, _ in sites]
        for path in paths(sites[0][0]):
            times: list[list[float]] = [[], []]
            sizes = [0, 0]
            try:
                for _ in range(rounds):
                    for side, (site, ids) in enumerate(sites):
                        began = time.perf_counter()
                        body = site.get(connections[side], path.format(**ids), "identity")
                        times[side].append(1000 * (time.perf_counter() - began))
                        sizes[side] = len(body)
            except OSError as error:
                yield [path, str(error)[:80], "", "", ""]
                continue
            small, large = map(statistics.median, times)
            ratio = f"{large / small:.2f}" + (" (over 2)" if large > 2 * small else "")
            sent = " and ".join(f"{size / 1000:.0f}" for size in sizes)
            yield [path, f"{small:.1f}", f"{large:.1f}", ratio, sent]


class Console:
    """As the real one does: it follows the changes, with one fetch of its page at a time."""

    def __init__(self, site: Site, path: str) -> None:
        self.site, self.path = site, path
        self.fetched: list[tuple[float, str]] = []
        self.is_open = True
        self.stale = threading.Event()
        self.changes = site.connect()
        self.changes.request("GET", "/changes", headers={"cookie": site.cookie})
        self.threads = [threading.Thread(target=it) for it in (self.listen, self.refresh)]
        for thread in self.threads:
            thread.start()

    def listen(self) -> None:
        stream = self.changes.getresponse()
        with suppress(OSError, HTTPException):
            while line := stream.readline():
                if line.startswith(b"data:"):
                    self.stale.set()

    def refresh(self) -> None:
        with closing(self.site.connect()) as connection:
            while self.stale.wait() and self.is_open:
                self.stale.clear()
                page = self.site.text(connection, self.path)
                newest = re.search(r'id="instance-(\w+)"', page)
                self.fetched.append((time.perf_counter(), newest[1] if newest else ""))

    def close(self) -> None:
        self.is_open = False
        self.stale.set()
        self.changes.sock.shutdown(socket.SHUT_RDWR)
        for thread in self.threads:
            thread.join()
        self.changes.close()


def open_consoles(site: Site, stack: ExitStack) -> list[Console]:
    shown = ["/monitor"] * 3 + ["/monitor/summary", "/manage/workflows"]
    consoles = [Console(site, shown[index % len(shown)]) for index in range(CONSOLES)]
    for console in consoles:
        stack.callback(console.close)
    time.sleep(2)
    return consoles


def consoles(site: Site, rounds: int, seconds: float) -> Iterator[list[str]]:
    work = site.work("values")
    drive(work, CLIENTS, seconds)
    alone, watched, fetches = [], [], []
    for _ in range(rounds):
        alone.append(len(drive(work, CLIENTS, seconds)) / seconds)
        with ExitStack() as stack:
            pages = open_consoles(site, stack)
            # Under a steady load, the server takes some seconds to slow the pages down.
            drive(work, CLIENTS, 2 * seconds)
            before = sum(len(it.fetched) for it in pages)
            watched.append(len(drive(work, CLIENTS, seconds)) / seconds)
            fetches.append((sum(len(it.fetched) for it in pages) - before) / seconds)
    without, beside, fetched = map(statistics.median, (alone, watched, fetches))
    yield ["workflows a second, with no console", f"{without:,.0f}"]
    yield [f"with {CONSOLES} consoles", f"{beside:,.0f}"]
    yield ["slowed by (target: under 10%)", f"{100 * (1 - beside / without):.1f}%"]
    yield ["pages fetched a second meanwhile, by all together", f"{fetched:.1f}"]

    delays = []
    with ExitStack() as stack:
        lists = [it for it in open_consoles(site, stack) if it.path == "/monitor"]
        for _ in range(rounds):
            began = time.perf_counter()
            instance = site.api("/workflows/values/instances?wait=true", {})["id"]
            time.sleep(3)
            for console in lists:
                shown = [at for at, newest in console.fetched if newest == instance]
                delays.append(1000 * (shown[0] - began) if shown else float("inf"))
    measured = f"{statistics.median(delays):.0f} ms, and at worst {max(delays):.0f} ms"
    yield ["from a start on a quiet server until a list shows it (target: 250 ms)", measured]
