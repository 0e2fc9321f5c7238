"""Does what people and their scripts would: starts instances, feeds them, and presses Retry now."""

import time
from contextlib import suppress
from dataclasses import dataclass

from campaign.api import Api, Json, Refusal
from campaign.background import Background, comes_true
from campaign.checker import judge
from campaign.rig import Rig
from campaign.workloads import Workload

LIVE_STATES = {"queued", "running", "waiting"}
# A workflow that does nothing for so long, with no fault in its way, is stuck.
STUCK_SECONDS = 90
RETRY_NOW_SECONDS = 0.1
RAISED_BUDGET = 10_000


@dataclass(frozen=True)
class Tempo:
    seconds_between_instances: float
    seconds_between_feeds: float


class Runner:
    """Runs one workflow's instances, one after another."""

    def __init__(self, api: Api, workload: Workload, pause: float) -> None:
        self.api, self.workload = api, workload
        self.batches: list[int] = []
        self.ended: list[Json] = []
        self.live_id: str | None = None
        # Why each instance stopped that then had to be recovered by hand.
        self.stops: list[str] = []
        self.thread = Background(self._run_instance, pause)

    def _run_instance(self) -> None:
        batch = len(self.batches) + 1
        self.batches.append(batch)
        start = {"params": {"batch": batch}, "key": f"batch-{batch}"}
        path = f"/workflows/{self.workload.name}/instances"
        self.live_id = self.api.call("POST", path, start)["id"]
        while True:
            instance = self.api.call("GET", f"/instances/{self.live_id}?wait=true")
            if instance["state"] in ("completed", "canceled"):
                break
            if instance["state"] not in LIVE_STATES:
                self._recover(instance)
        self.ended.append(instance)
        self.live_id = None

    def _recover(self, instance: Json) -> None:
        self.stops.append(instance["reason"])
        # A repeat is refused if the first request was obeyed and only its reply was lost.
        with suppress(Refusal):
            self.api.call("POST", f"/instances/{instance['id']}/recover")
        time.sleep(0.5)

    def has_caught_up(self) -> bool:
        return all(
            not judge(expectation.rows(self.batches), expectation.target.rows()).lost
            for expectation in self.workload.expectations
        )

    def finish(self, deadline: float) -> None:
        """An endless instance is canceled once its targets have everything."""
        if self.workload.feed:
            comes_true(self.has_caught_up, deadline - time.monotonic(), pause=0.5)
            self.api.attempt("POST", f"/instances/{self.live_id}/cancel")
        self.thread.stop(patience=max(deadline - time.monotonic(), 10))

    @property
    def unfinished(self) -> int:
        return len(self.batches) - len(self.ended)


class Shift:
    def __init__(self, rig: Rig, workloads: list[Workload], tempo: Tempo) -> None:
        self.rig = rig
        classes = rig.api.call("GET", "/settings/recovery")["attempts"]
        budgets = dict.fromkeys(classes, RAISED_BUDGET)
        rig.api.call("PUT", "/settings/recovery", {"attempts": budgets})
        for workload in workloads:
            # JSON is YAML too.
            rig.api.call("POST", f"/workflows?dir={rig.folder}", workload.definition())
        self.runners = [Runner(rig.api, it, tempo.seconds_between_instances) for it in workloads]
        self._feeds = [
            Background(it.feed, tempo.seconds_between_feeds) for it in workloads if it.feed
        ]
        self._retries = Background(self._retry_now, RETRY_NOW_SECONDS)

    def _retry_now(self) -> None:
        self.rig.api.attempt("POST", "/instances/recover", {"filter": {"state": "waiting"}})

    def check(self) -> None:
        """Raises what has gone wrong in the background."""
        for thread in [*self._feeds, self._retries, *(runner.thread for runner in self.runners)]:
            thread.check()
        for node in self.rig.nodes:
            node.check_alive()

    def finish(self) -> None:
        for feed in self._feeds:
            feed.stop()
        for runner in self.runners:
            runner.thread.ask_to_stop()
        deadline = time.monotonic() + STUCK_SECONDS
        for runner in self.runners:
            runner.finish(deadline)
        self._retries.stop()
        self.check()
