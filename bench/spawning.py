"""The limit for workflows of commands: how fast this machine starts and ends shells."""

import os
import time
from concurrent.futures import ProcessPoolExecutor

SHELL = ["/bin/sh", "-c", "true"]
TASKS = 3


def spawn_for(seconds: float) -> int:
    count, end = 0, time.perf_counter() + seconds
    while time.perf_counter() < end:
        os.waitpid(os.posix_spawn(SHELL[0], SHELL, {}), 0)
        count += 1
    return count


def workflows_a_second(seconds: float) -> float:
    """Two spawners for each core leave none of them idle."""
    spawners = 2 * len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(spawners) as pool:
        return sum(pool.map(spawn_for, [seconds] * spawners)) / TASKS / seconds
