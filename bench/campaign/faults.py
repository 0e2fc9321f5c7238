"""The faults. Each is aimed at a workflow that is at work, and says whether it took effect."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from campaign.links import Link, Passage
from campaign.nodes import Node
from campaign.rig import LEASE_SECONDS, Rig
from campaign.workloads import Workload

COMMIT_PATIENCE_SECONDS = 3


@dataclass(frozen=True)
class Aim:
    rig: Rig
    workload: Workload
    chance: random.Random

    def node(self) -> Node:
        return self.chance.choice(self.rig.nodes)

    def link(self, *candidates: Link | None) -> Link:
        """The link to a store in PostgreSQL takes one in five."""
        if self.rig.store_link and self.chance.randrange(5) == 0:
            return self.rig.store_link
        return self.chance.choice([link for link in candidates if link])

    def any_link(self) -> Link:
        return self.link(self.workload.source_link, self.workload.target_link)

    def linger(self, longest_seconds: float) -> None:
        time.sleep(self.chance.uniform(0.1, 1) * longest_seconds)


def kill(aim: Aim) -> bool:
    node = aim.node()
    node.kill()
    node.restart()
    return True


def kill_twice(aim: Aim) -> bool:
    node = aim.node()
    node.kill()
    node.launch()
    aim.linger(0.2)
    node.check_alive()
    node.kill()
    node.restart()
    return True


def kill_with_guardian(aim: Aim) -> bool:
    """The server is frozen first, so that neither can clean up after the other."""
    node = aim.node()
    with node.frozen():
        had_guardian = node.kill_guardian()
        node.kill()
    node.restart()
    return had_guardian


def freeze(aim: Aim) -> bool:
    """With two nodes, one in four outlasts the lease, so the node wakes to find its work taken."""
    outlasts_lease = len(aim.rig.nodes) > 1 and aim.chance.randrange(4) == 0
    with aim.node().frozen():
        time.sleep(1.5 * LEASE_SECONDS if outlasts_lease else 0)
        aim.linger(0.6)
    return True


def freeze_and_drop(aim: Aim) -> bool:
    with aim.node().frozen():
        aim.linger(0.3)
        return drop(aim)


def drop(aim: Aim) -> bool:
    passages = aim.any_link().open_passages()
    for passage in passages:
        passage.cut()
    return bool(passages)


def drop_and_refuse(aim: Aim) -> bool:
    link = aim.any_link()
    link.is_down = True
    passages = link.open_passages()
    for passage in passages:
        passage.cut()
    aim.linger(0.5)
    link.is_down = False
    return bool(passages)


def drop_one_end(aim: Aim) -> bool:
    passages = aim.any_link().open_passages()
    for passage in passages:
        passage.cut_client()
        cut_later(passage, aim.chance.uniform(0.2, 1.5))
    return bool(passages)


def cut_later(passage: Passage, seconds: float) -> None:
    timer = threading.Timer(seconds, passage.cut)
    timer.daemon = True
    timer.start()


def lose_commit_reply(aim: Aim, meanwhile: Callable[[Aim], object] = lambda _: None) -> bool:
    commit = aim.link(aim.workload.target_link).hold_next_commit(COMMIT_PATIENCE_SECONDS)
    if commit is None:
        return False
    commit.deliver()
    is_confirmed = commit.is_confirmed()
    meanwhile(aim)
    commit.passage.cut()
    return is_confirmed


def deliver_commit_late(aim: Aim) -> bool:
    """The commit reaches the database when the next attempt may already have begun."""
    commit = aim.link(aim.workload.target_link).hold_next_commit(COMMIT_PATIENCE_SECONDS)
    if commit is None:
        return False
    commit.passage.cut_client()
    aim.linger(0.4)
    commit.deliver()
    cut_later(commit.passage, 0.2)
    return True


def fill_data_disk(aim: Aim) -> bool:
    with aim.rig.data_disk.full():
        aim.linger(0.8)
    return True


def fill_data_disk_and_kill(aim: Aim) -> bool:
    node = aim.node()
    with aim.rig.data_disk.full():
        aim.linger(0.5)
        node.check_alive()
        node.kill()
    node.restart()
    return True


def fill_target_disk(aim: Aim) -> bool:
    with aim.rig.target_disk.full():
        aim.linger(0.8)
    return True


def commits_over_link(workload: Workload) -> bool:
    return workload.target_link is not None


def writes_to_disk(workload: Workload) -> bool:
    return workload.target_link is None


def runs_commands(workload: Workload) -> bool:
    return any("command" in task for task in workload.tasks)


def moves_rows(workload: Workload) -> bool:
    return not runs_commands(workload)


@dataclass(frozen=True)
class Fault:
    name: str
    weight: int
    strike: Callable[[Aim], bool]
    suits: Callable[[Workload], bool] = lambda _: True
    restarts_server: bool = False


FAULTS = [
    Fault("`kill -9`", 10, kill, restarts_server=True),
    Fault("`kill -9`, and again during the start", 3, kill_twice, restarts_server=True),
    Fault("`kill -9` of server and guardian", 4, kill_with_guardian, runs_commands, True),
    Fault("SIGSTOP", 7, freeze),
    Fault("SIGSTOP, and connections dropped meanwhile", 5, freeze_and_drop, moves_rows),
    Fault("connections dropped", 12, drop, moves_rows),
    Fault("connections dropped, and new ones too", 6, drop_and_refuse, moves_rows),
    Fault("connections dropped at Reprise's end alone", 9, drop_one_end, moves_rows),
    Fault("commit reply lost", 17, lose_commit_reply, commits_over_link),
    Fault(
        "commit reply lost to `kill -9`",
        5,
        lambda aim: lose_commit_reply(aim, meanwhile=kill),
        commits_over_link,
        restarts_server=True,
    ),
    Fault("commit delivered after the drop", 8, deliver_commit_late, commits_over_link),
    Fault("data folder's disk full", 6, fill_data_disk),
    Fault(
        "data folder's disk full, and `kill -9`", 2, fill_data_disk_and_kill, restarts_server=True
    ),
    Fault("targets' disk full", 6, fill_target_disk, writes_to_disk),
]
