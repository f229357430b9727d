"""Keep count of the tokens that the server has served on this computer. No text is stored."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from contextos_vault.errors import require_known_format
from contextos_vault.markdown.dates import date_value
from contextos_vault.storage import disk

FORMAT = 1
START = "start"  # stands for the tool in the row that gives the cost of a server's tool list


@dataclass(frozen=True)
class Usage:
    """Holds the totals for some days. Its fields are the JSON of `vault stats`."""

    days: int
    calls: int
    served: int  # tokens, by all calls
    compared_calls: int  # the calls that served parts of notes
    compared_served: int  # tokens, by those calls
    compared_whole: int  # what the same notes cost whole, at the time of each call
    starts: int
    fixed_cost: int  # tokens of the tool list and the instructions, in each conversation
    by_tool: dict[str, dict[str, int]]
    unreadable: int  # lines of the record


def record_usage(folder: Path, day: date, tool: str, tokens: int, whole: int | None = None) -> None:
    """Append one call's tokens to the month's file. A failure to write must not fail the call.

    `whole` is the number of tokens in the notes that the call quoted from.
    """
    row = {"format": FORMAT, "day": str(day), "tool": tool, "tokens": tokens, "whole": whole}
    with suppress(OSError):
        disk.make_folder(folder, mode=0o700)
        disk.append(folder / f"served-{day:%Y-%m}.jsonl", f"{json.dumps(row)}\n".encode())


def read_usage(folder: Path, today: date, days: int, fixed_cost: int) -> Usage:
    """Return the totals of the `days` days that end today."""
    all_rows = list(_read_rows(folder))
    first_day = today - timedelta(days=days - 1)
    rows = [row for row in all_rows if row and str(first_day) <= row["day"] <= str(today)]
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
            tool: {"calls": count, "tokens": sum(r["tokens"] for r in calls if r["tool"] == tool)}
            for tool, count in counts.most_common()
        },
        unreadable=all_rows.count(None),
    )


def _read_rows(folder: Path) -> Iterator[dict[str, Any] | None]:
    """Yield each recorded row, and None for each line that is damaged."""
    for file in sorted(folder.glob("served-*.jsonl")):
        for line in file.read_bytes().splitlines():
            try:
                row = json.loads(line)
                require_known_format(row["format"], FORMAT, str(file))
                is_valid = date_value(row["day"]) and row["tokens"] + (row["whole"] or 0) >= 0
                yield row if is_valid and isinstance(row["tool"], str) else None
            except (ValueError, KeyError, TypeError, AttributeError):
                yield None
