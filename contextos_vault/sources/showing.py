"""A reading as `vault sources read` prints it."""

from datetime import date, datetime
from typing import Any

from contextos_vault.markdown.text import counted
from contextos_vault.sources.items import Item, Reading

_MAX_NAMES = 4
_MAX_TEXT = 160  # characters of each item's text; the JSON has all of it


def as_json(reading: Reading) -> dict[str, Any]:
    request = reading.request
    return {
        "format": reading.format,
        "since": _iso(request.since),
        "until": _iso(request.until),
        "timezone": str(request.zone),
        "items": list(map(_item_json, reading.items)),
        "skipped": reading.skipped,
        "skipped_count": reading.skipped_count,
        "notes": reading.notes,
        "newest": _iso(reading.newest),
    }


def as_lines(reading: Reading) -> list[str]:
    request = reading.request
    window = f"from {request.since} to {request.until} ({request.zone} time)"
    lines = [f"{counted(len(reading.items), 'item')} {window}, read as {reading.format}."]
    if not reading.items:
        newest = f"Its newest record is from {reading.newest}. " if reading.newest else ""
        lines.append(f"{newest}Choose other days with --since and --until.")
    lines += (line for item in reading.items for line in _item_lines(item))
    if reading.skipped_count:
        more = reading.skipped_count - len(reading.skipped)
        lines += ["", f"Skipped {counted(reading.skipped_count, 'record')}:"]
        lines += [f"  {said}" for said in (*reading.skipped, *[f"And {more:,} more."] * bool(more))]
    return lines + [""] * bool(reading.notes) + reading.notes


def _item_json(item: Item) -> dict[str, Any]:
    return {
        "kind": item.kind,
        "title": item.title,
        "start": _iso(item.start),
        "end": _iso(item.end),
        "people": [who.name or who.email for who in item.people],
        "text": item.text,
        "id": item.id,
        "details": item.details,
    }


def _item_lines(item: Item) -> list[str]:
    start = item.start
    when = f"{start:%Y-%m-%d %H:%M}" if isinstance(start, datetime) else str(start or "no date")
    names = [who.name or who.email for who in item.people]
    more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    who = f" ({', '.join(names[:_MAX_NAMES])}{more})" if names else ""
    text = " ".join(item.text.split())
    text = text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}…"
    return [f"{when:16}  {item.title or '(no title)'}{who}", *[f"{'':18}{text}"] * bool(text)]


def _iso(moment: date | None) -> str | None:
    if isinstance(moment, datetime):
        return moment.isoformat(timespec="seconds")
    return moment.isoformat() if moment else None
