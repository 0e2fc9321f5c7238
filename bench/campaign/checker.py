"""Judges what the targets hold against what was put in. It asks Reprise nothing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from campaign.rows import Row


class Target(Protocol):
    def rows(self) -> list[Row]: ...

    def remove(self, row: Row) -> None: ...

    def add(self, row: Row) -> None: ...


@dataclass(frozen=True)
class Tally:
    expected: int
    lost: Sequence[Row]
    doubled: Sequence[Row]
    # Rows that the source does not have, such as one with a changed value.
    foreign: Sequence[Row]

    @property
    def is_clean(self) -> bool:
        return not (self.lost or self.doubled or self.foreign)


def judge(expected: Iterable[Row], found: Iterable[Row]) -> Tally:
    wanted, held = Counter(expected), Counter(found)
    surplus = list((held - wanted).elements())
    return Tally(
        expected=wanted.total(),
        lost=list((wanted - held).elements()),
        doubled=[row for row in surplus if row in wanted],
        foreign=[row for row in surplus if row not in wanted],
    )


def notices_damage(expected: Sequence[Row], target: Target) -> bool:
    """Removes one row from a sound target and doubles another, which keeps its count the same."""
    removed, doubled = expected[0], expected[-1]
    target.remove(removed)
    target.add(doubled)
    return judge(expected, target.rows()) == Tally(len(expected), [removed], [doubled], [])
