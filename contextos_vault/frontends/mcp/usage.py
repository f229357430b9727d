"""What the server has served, kept on this computer: counts only, and none of the text."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from contextos_vault.markdown.dates import date_value
from contextos_vault.storage import disk
from contextos_vault.vault.settings import require_known_format

FORMAT = 1
START = "start"  # a server's first call, with what its tool list costs


@dataclass(frozen=True)
class Usage:
    days: int
    calls: int
    served: int  # tokens, by all calls
    compared_calls: int  # those that served parts of notes
    compared_served: int
    compared_whole: int  # what the same notes cost whole, at the time of each call
    starts: int
    fixed_cost: int  # of the tool list and the instructions, for each conversation
    by_tool: dict[str, dict[str, int]]
    unreadable: int  # lines of the record


def note_use(folder: Path, day: date, tool: str, tokens: int, whole: int | None = None) -> None:
    """A count that cannot be kept must not fail the call."""
    row = {"format": FORMAT, "day": str(day), "tool": tool, "tokens": tokens, "whole": whole}
    with suppress(OSError):
        disk.make_folder(folder, mode=0o700)
        disk.append(folder / f"served-{day:%Y-%m}.jsonl", f"{json.dumps(row)}\n".encode())


def usage_in(folder: Path, today: date, days: int, fixed_cost: int) -> Usage:
    found = list(_rows(folder))
    first = today - timedelta(days=days - 1)
    rows = [row for row in found if row and str(first) <= row["day"] <= str(today)]
    calls = [row for row in rows if row["tool"] != START]
    compared = [row for row in calls if row["whole"]]
    counts = Counter(row["tool"] for row in calls)
    return Usage(
        days=days,
        calls=len(calls),
        served=sum(row["tokens"] for row in calls),
        compared_calls=len(compared),
        compared_served=sum(row["tokens"] for row in compared),
        compared_whole=sum(row["whole"] for row in compared),
        starts=len(rows) - len(calls),
        fixed_cost=fixed_cost,
        by_tool={
            tool: {"calls": number, "tokens": sum(r["tokens"] for r in calls if r["tool"] == tool)}
            for tool, number in counts.most_common()
        },
        unreadable=found.count(None),
    )


def _rows(folder: Path) -> Iterator[dict[str, Any] | None]:
    for file in sorted(folder.glob("served-*.jsonl")):
        for line in file.read_bytes().splitlines():
            try:
                row = json.loads(line)
                require_known_format(row["format"], FORMAT, str(file))
                is_sound = date_value(row["day"]) and row["tokens"] + (row["whole"] or 0) >= 0
                yield row if is_sound and isinstance(row["tool"], str) else None
            except (ValueError, KeyError, TypeError, AttributeError):
                yield None
