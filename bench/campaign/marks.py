"""Commands that write down their own runs, and the reading of that record as rows."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from campaign.rows import Row

STEPS = range(1, 4)

# The lock stays held while the command or its detached child lives, so a later attempt that finds
# it taken is running beside an earlier one.
SCRIPT = """\
exec 9>>{file}.lock
flock -n 9 || echo "$PARAM_BATCH {step} overlapped" >>{file}
setsid sleep 60 &
echo "$PARAM_BATCH {step} began" >>{file}
echo working; sleep {seconds} && echo "$PARAM_BATCH {step} ended" >>{file}
"""


def row_of(batch: int, step: int) -> Row:
    return Row(batch, step, 0, "command")


@dataclass(frozen=True)
class Marks:
    """A command may run again until its follower has begun, and such runs are one row.

    Each run after that, and each run beside another, is a further row.
    """

    file: Path

    def command(self, step: int) -> str:
        return SCRIPT.format(file=self.file, step=step, seconds=0.2)

    def size(self) -> int:
        return self.file.stat().st_size

    def rows(self) -> list[Row]:
        ended: set[Row] = set()
        further: list[Row] = []
        furthest: defaultdict[int, int] = defaultdict(int)
        for line in self.file.read_text().splitlines():
            batch, step, event = line.split()
            row = row_of(int(batch), int(step))
            is_overtaken = row.id < furthest[row.batch]
            furthest[row.batch] = max(row.id, furthest[row.batch])
            if event == "overlapped" or (event == "began" and is_overtaken):
                further.append(row)
            elif event == "ended" and not is_overtaken:
                ended.add(row)
        return [*ended, *further]

    def remove(self, row: Row) -> None:
        lines = self.file.read_text().splitlines(keepends=True)
        own = f"{row.batch} {row.id} "
        self.file.write_text("".join(line for line in lines if not line.startswith(own)))

    def add(self, row: Row) -> None:
        with self.file.open("a") as file:
            print(row.batch, row.id, "overlapped", file=file)
