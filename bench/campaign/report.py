"""Has the checker judge a finished run, and prints its findings as Markdown."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from campaign.api import Json
from campaign.checker import Tally, judge, notices_damage
from campaign.crashes import Strikes
from campaign.faults import FAULTS
from campaign.shift import Runner
from timing import print_row

FULL_DISK = re.compile("No space left|disk is full")
EXAMPLES = 5


@dataclass(frozen=True)
class Outcome:
    runner: Runner
    tallies: list[Tally]
    unread_messages: int
    stuck: int

    @classmethod
    def of(cls, runner: Runner, strikes: Strikes) -> "Outcome":
        workload = runner.workload
        tallies = [judge(it.rows(runner.batches), it.target.rows()) for it in workload.expectations]
        has_stalled = workload.name in strikes.stalled
        stuck = max(runner.unfinished, has_stalled) + len(runner.stops)
        return cls(runner, tallies, workload.unread_messages(), stuck)

    @property
    def is_clean(self) -> bool:
        is_whole = all(tally.is_clean and tally.expected for tally in self.tallies)
        return is_whole and not (self.stuck or self.unread_messages or self.misclassed())

    def misclassed(self) -> list[str]:
        """`other` has no retries by default. Of these faults, only a full disk may count as it."""
        errors = (it["error"] for it in self.attempts_cut_short() if it["failure_class"] == "other")
        return [error for error in errors if not FULL_DISK.search(error)]

    def attempts_cut_short(self) -> list[Json]:
        attempts = (attempt for instance in self.runner.ended for attempt in instance["attempts"])
        return [attempt for attempt in attempts if attempt["failure_class"]]

    def figures(self, strikes: Strikes) -> dict[str, int]:
        cut_short = self.attempts_cut_short()
        return {
            "faults aimed at it": strikes.by_workload[self.runner.workload.name],
            "instances": len(self.runner.batches),
            "attempts cut short": len(cut_short),
            "of those, after a commit": sum(map(has_committed, cut_short)),
            "rows": sum(tally.expected for tally in self.tallies),
            "lost": sum(len(tally.lost) for tally in self.tallies),
            "doubled": sum(len(tally.doubled) for tally in self.tallies),
            "foreign": sum(len(tally.foreign) for tally in self.tallies),
            "stuck": self.stuck,
        }


def has_committed(attempt: Json) -> bool:
    return bool(attempt["rows"] and attempt["rows"]["written"])


def print_counts(heading: str, counts: dict[str, int]) -> None:
    print_row(heading, "count")
    print_row("---", "--:")
    for name, count in counts.items():
        print_row(name, f"{count:,}")
    print()


def print_faults(strikes: Strikes, outcomes: Sequence[Outcome]) -> None:
    print_counts("fault", {fault.name: strikes.by_fault[fault.name] for fault in FAULTS})
    print(f"{strikes.misses:,} more found no connection or no commit, and are not counted.\n")
    attempts = [attempt for outcome in outcomes for attempt in outcome.attempts_cut_short()]
    causes = Counter(
        f"`{attempt['failure_class']}`{', a full disk' * bool(FULL_DISK.search(attempt['error']))}"
        for attempt in attempts
    )
    print_counts("attempts cut short, as Reprise classed them", dict(causes.most_common()))


def print_outcomes(strikes: Strikes, outcomes: Sequence[Outcome]) -> None:
    figures = {outcome.runner.workload.name: outcome.figures(strikes) for outcome in outcomes}
    headings = list(outcomes[0].figures(strikes))
    totals = {heading: sum(row[heading] for row in figures.values()) for heading in headings}
    print_row("workflow", *headings)
    print_row("---", *["--:"] * len(headings))
    for name, row in {**figures, "all": totals}.items():
        print_row(name, *(f"{figure:,}" for figure in row.values()))
    print()
    for outcome in outcomes:
        for finding in findings(outcome, strikes):
            print(f"{outcome.runner.workload.name}: {finding}")
    print(
        f"Lost rows: {totals['lost']:,}. Doubled rows: {totals['doubled']:,}. "
        f"Stuck instances: {totals['stuck']:,}."
    )


def findings(outcome: Outcome, strikes: Strikes) -> list[str]:
    runner, found = outcome.runner, []
    for tally in outcome.tallies:
        kinds = {"lost": tally.lost, "doubled": tally.doubled, "foreign": tally.foreign}
        found += [f"{kind} {row}" for kind, rows in kinds.items() for row in rows[:EXAMPLES]]
        found += [] if tally.expected else ["no row was expected, so nothing is shown"]
    found += [f"needed a person: {stop}" for stop in runner.stops[:EXAMPLES]]
    found += [f"classed as other: {error}" for error in outcome.misclassed()[:EXAMPLES]]
    if runner.workload.name in strikes.stalled:
        found.append("made no progress, which ended the campaign")
    if runner.unfinished:
        found.append(f"instance {runner.live_id} did not end")
    if outcome.unread_messages:
        found.append(f"{outcome.unread_messages:,} messages were never acknowledged")
    return found


def checker_can_fail(runners: Sequence[Runner]) -> bool:
    """Damages the targets, so it comes last. A table with a key cannot hold a row twice."""
    noticed = [
        notices_damage(rows, expectation.target)
        for runner in runners
        for expectation in runner.workload.expectations
        if not expectation.has_key and len(rows := expectation.rows(runner.batches)) > 1
    ]
    print(
        f"Self-test: a row was removed and another doubled in {len(noticed)} targets, "
        f"and the checker named just those two in {sum(noticed)}."
    )
    return all(noticed)
