"""The measurements of a large estate. Each yields rows of a table."""

import json
import os
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from clients import Work, drive, drive_count, post
from workflow_cases import CLIENTS
from workflow_reprise import Reprise, task
from workflow_side import call, retry

Row = tuple[str, str, str]
Task = dict[str, object]

WINDOW_SECONDS = 2
IDLE_SECONDS = 10
TICK_SECONDS = 8
SMALL_GRAPH = 10


def api(side: Reprise, path: str, body: object = None) -> dict[str, Any]:
    headers = {"authorization": side.authorization, "content-type": "application/json"}
    text = None if body is None else json.dumps(body)
    return dict(json.loads(call(side.port, f"/api/v1{path}", text, headers)))


def deploy(side: Reprise, workflows: dict[str, dict[str, object]]) -> None:
    files = [
        {"text": json.dumps({"workflow": name, "recovery": "automatic", **keys})}
        for name, keys in workflows.items()
    ]
    api(side, "/deployments", {"workflows": files})


def starts(side: Reprise, path: str, state: str) -> Work:
    """Each reply must have an instance in this state."""
    request = post(f"/api/v1/workflows/{path}", f"authorization: {side.authorization}\r\n")
    return Work(side.port, lambda: request, lambda reply: json.loads(reply)["state"] == state)


def any_instance(side: Reprise, *states: str) -> bool:
    return bool(api(side, f"/instances?state={','.join(states)}&limit=1")["items"])


def recovery(side: Reprise, size: int) -> Iterator[Row]:
    """From starting a killed server until all its interrupted instances have completed.

    The guardian is frozen first, so that every instance is in its first task at the kill. With
    `values`, that command's failure is skipped, and the work left is to set two values. With
    `commands`, it runs again, and so do two more.
    """
    side.start()
    skipped: Task = {**task(0, "true"), "recovery_strategy": "skip"}
    values = [{**task(0, None), "name": "first"}, task(1, None)]
    commands = [task(number, "true") for number in range(3)]
    deploy(side, {"cut-values": {"tasks": [skipped, *values]}, "cut-commands": {"tasks": commands}})
    for kind in ("values", "commands"):
        drive(side.work("commands"), 1, 0)
        drive(side.work(kind), CLIENTS, WINDOW_SECONDS / 2)
        plain_rate = len(drive(side.work(kind), CLIENTS, WINDOW_SECONDS)) / WINDOW_SECONDS
        interrupt(side, f"cut-{kind}", size)
        began = time.perf_counter()
        side.launch_server()
        retry(side.check_health)
        while any_instance(side, "queued", "running", "waiting"):
            time.sleep(0.02)
        rate = size / (time.perf_counter() - began)
        if any_instance(side, "failed", "interrupted", "canceled", "aborted"):
            raise RuntimeError("some instances did not complete")
        figure = f"{rate:,.0f}/s, beside {plain_rate:,.0f}/s with no kill: {rate / plain_rate:.2f}×"
        yield f"{size:,} interrupted, {kind}", figure, "0.5× or more"


def interrupt(side: Reprise, workflow: str, count: int) -> None:
    threads = Path(f"/proc/{side.processes[0].pid}/task")
    (guardian,) = (int(id) for it in threads.glob("*/children") for id in it.read_text().split())
    os.kill(guardian, signal.SIGSTOP)
    try:
        drive_count(starts(side, f"{workflow}/instances", "running"), CLIENTS, count)
    except BaseException:
        os.kill(guardian, signal.SIGCONT)
        raise
    # The server is frozen too, so that it cannot note the guardian's death.
    os.kill(side.processes[0].pid, signal.SIGSTOP)
    os.kill(guardian, signal.SIGKILL)
    side.kill()


def waiting(side: Reprise, size: int) -> Iterator[Row]:
    """A third each wait for a file of their own, for another workflow, and for a person."""
    side.start()
    waits: dict[str, Task] = {
        "file": {"wait": {"file": f"{side.folder}/drop/{{{{ instance.id }}}}.csv"}},
        "workflow": {"wait": {"workflow": "values"}},
        "person": {"human": {"message": "Go on?"}},
    }
    (side.folder / "drop").mkdir()
    tasks = {name: [{"name": "wait", "timeout": "1d", **wait}] for name, wait in waits.items()}
    deploy(side, {name: {"tasks": tasks[name]} for name in waits})
    for index, name in enumerate(waits):
        share = len(range(index, size, len(waits)))
        drive_count(starts(side, f"{name}/instances", "waiting"), CLIENTS, share)
    time.sleep(WINDOW_SECONDS)
    before = processor_seconds(side)
    time.sleep(IDLE_SECONDS)
    used = (processor_seconds(side) - before) / IDLE_SECONDS
    yield f"{size:,} waiting", f"{used:.1%} of a core", "under 1%"
    yield f"{size:,} waiting", f"{side.resident_bytes() / 1e6:,.0f} MB resident", ""


def processor_seconds(side: Reprise) -> float:
    fields = Path(f"/proc/{side.processes[0].pid}/stat").read_text().rpartition(")")[2].split()
    user, system = fields[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def chain(number: int, _count: int) -> range:
    return range(number - 1, number)


def fan(number: int, count: int) -> range:
    """One task leads to all the others, which the last one joins."""
    return range(1, number) if number == count - 1 else range(1)


def layers(number: int, _count: int) -> range:
    """Each task follows all three of the layer before."""
    first = number - (number - 1) % 3
    return range(max(0, first - 3), first)


# What the task with each number does.
ACTIONS: dict[str, Callable[[int], Task]] = {
    "values": lambda number: {"assignment": {f"v{number}": "vars.start + 1"}},
    "commands": lambda _: {"command": "true"},
    "templated commands": lambda _: {"command": "true", "env": {"START": "{{ vars.start }}"}},
}


def graph(
    shape: Callable[[int, int], range], action: Callable[[int], Task], count: int
) -> list[Task]:
    tasks: list[Task] = [{"name": "t0", "assignment": {"start": "1"}}]
    for number in range(1, count):
        after = [f"t{it}" for it in shape(number, count)]
        tasks.append({"name": f"t{number}", "after": after, **action(number)})
    return tasks


def graphs(side: Reprise, size: int) -> Iterator[Row]:
    """One instance at a time, from its start to the reply, divided by its tasks."""
    side.start()
    for shape in (chain, fan, layers):
        for kind, action in ACTIONS.items():
            small, large = (
                time_per_task(side, graph(shape, action, n)) for n in (SMALL_GRAPH, size)
            )
            figure = f"{large:,.0f} µs a task, beside {small:,.0f} with {SMALL_GRAPH} tasks"
            label = f"{shape.__name__} of {size:,} {kind}"
            yield label, f"{figure}: {large / small:.2f}×", "2× or less"


def time_per_task(side: Reprise, tasks: list[Task]) -> float:
    """In microseconds: the median of about 1,000 tasks' worth of instances, and of one at least."""
    deploy(side, {"graph": {"tasks": tasks}})
    work = starts(side, "graph/instances?wait=true", "completed")
    latencies = drive_count(work, 1, max(1, min(30, 1000 // len(tasks))))
    return statistics.median(latencies) / len(tasks) * 1e6


def schedules(side: Reprise, size: int) -> Iterator[Row]:
    """From the tick to the latest `started_at`, for as many workflows with one schedule each."""
    side.start()
    keys: dict[str, object] = {"schedule": {"every": f"{TICK_SECONDS}s"}, "tasks": [task(0, None)]}
    deploy(side, {f"due-{number}": keys for number in range(size)})
    tick = (time.time() + 1) // TICK_SECONDS * TICK_SECONDS + TICK_SECONDS
    time.sleep(tick + TICK_SECONDS / 2 - time.time())
    delays = [
        seconds(instance["started_at"]) - tick
        for instance in instances(side)
        if instance["started_at"] and seconds(instance["scheduled_at"]) == tick
    ]
    if len(delays) != size:
        raise RuntimeError(f"only {len(delays)} had started after {TICK_SECONDS / 2} seconds")
    yield f"{size:,} schedules due together", f"all started in {max(delays):.2f} s", "1 s or less"


def instances(side: Reprise) -> Iterator[Any]:
    cursor = ""
    while True:
        page = api(side, f"/instances?limit=1000{cursor}")
        yield from page["items"]
        if not page["next"]:
            return
        cursor = f"&cursor={page['next']}"


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
