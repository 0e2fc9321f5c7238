"""The campaign's loop: wait until the work is under way, strike, and do it again."""

import random
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from campaign.background import comes_true
from campaign.faults import FAULTS, Aim, Fault
from campaign.shift import STUCK_SECONDS, Shift, Tempo
from campaign.workloads import Workload

TEMPO = Tempo(seconds_between_instances=0, seconds_between_feeds=0.08)
# About one paced commit, so that a fault may fall on any phase of it.
LONGEST_DELAY_SECONDS = 0.06
MAX_MISSES_IN_A_ROW = 20


class Stalled(Exception):
    def __init__(self, names: list[str]) -> None:
        self.names = names


@dataclass
class Strikes:
    by_fault: Counter[str] = field(default_factory=Counter)
    by_workload: Counter[str] = field(default_factory=Counter)
    # Those that found no connection or no commit. They were tried again.
    misses: int = 0
    stalled: list[str] = field(default_factory=list)


def run(shift: Shift, count: int, seed: int) -> Strikes:
    """It ends early if a workflow stalls."""
    strikes, workloads = Strikes(), [runner.workload for runner in shift.runners]
    with (shift.rig.folder / "faults.log").open("w", buffering=1) as log:
        for number, fault in enumerate(draw(count, random.Random(seed)), start=1):
            # Each has its own, so that a miss does not change the faults after it.
            chance = random.Random(f"{seed} {number}")
            workload = chance.choice(list(filter(fault.suits, workloads)))
            try:
                # A restart would hide a workflow that hangs. The rest fall on recoveries.
                if fault.restarts_server and chance.randrange(4) > 0:
                    await_progress(shift, workloads)
                for _ in range(MAX_MISSES_IN_A_ROW):
                    await_progress(shift, [workload])
                    time.sleep(chance.uniform(0, LONGEST_DELAY_SECONDS))
                    print(datetime.now(UTC), number, workload.name, fault.name, file=log)
                    if fault.strike(Aim(shift.rig, workload, chance)):
                        break
                    strikes.misses += 1
                else:
                    raise SystemExit(f"“{fault.name}” never took effect on {workload.name}.")
            except Stalled as stall:
                strikes.stalled = stall.names
                break
            strikes.by_fault[fault.name] += 1
            strikes.by_workload[workload.name] += 1
            if number % 50 == 0:
                print(f"{number:,} of {count:,} faults", file=sys.stderr)
    return strikes


def draw(count: int, chance: random.Random) -> list[Fault]:
    """Even a short campaign has every kind."""
    weights = [fault.weight for fault in FAULTS]
    faults = [*FAULTS, *chance.choices(FAULTS, weights, k=count)][:count]
    chance.shuffle(faults)
    return faults


def await_progress(shift: Shift, workloads: Sequence[Workload]) -> None:
    before = {workload.name: workload.progress() for workload in workloads}

    def idle() -> list[str]:
        shift.check()
        return [it.name for it in workloads if it.progress() == before[it.name]]

    if not comes_true(lambda: not idle(), STUCK_SECONDS):
        raise Stalled(idle())
