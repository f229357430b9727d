"""Reads the messages of a Slack export that fall on a range of days."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime

from contextos_vault.errors import InputError
from contextos_vault.sources.decoding import opening_text
from contextos_vault.sources.export import Export, Member
from contextos_vault.sources.items import Contact, Item, Reading, Request
from contextos_vault.sources.json_stream import Record, array_records, record, string
from contextos_vault.sources.slack.text import marked_up, mentioned, resolved
from contextos_vault.sources.slack.workspace import Workspace, contact_of, read_workspace

# Files are named by the day in a zone that the export does not give, up to 26 hours from ours.
_MARGIN_DAYS = 2
_DAY_FILE = re.compile(r"(?:^|/)(\d{4}-\d\d-\d\d)[^/]*\.json$")
_TS = re.compile(r'"ts"\s*:\s*"\d{9,}\.\d+"')
_CHANNEL = re.compile(r'"id"\s*:\s*"[CG][A-Z0-9]+"')
_HOUSEKEEPING = re.compile(
    r"(?:channel|group)_\w+|bot_(?:add|remove|enable|disable)|(?:un)?pinned_item|tombstone"
    r"|message_(?:changed|deleted|replied)|reminder_add|joiner_notification\w*|huddle_thread"
)


def detect(export: Export) -> str | None:
    for member in export.members:
        if member.name.rpartition("/")[2] == "channels.json":
            sign = _CHANNEL
        elif _DAY_FILE.search(member.name) or len(export.members) == 1:
            sign = _TS
        else:
            continue
        if (opening := opening_text(member).lstrip()).startswith("[") and sign.search(opening):
            return "slack"
    return None


def read(export: Export, reading: Reading) -> None:
    request, workspace = reading.request, read_workspace(export, reading)
    items: dict[str, Item] = {}
    for day, members in sorted(_by_day(export).items(), reverse=True):
        if day == date.min or _may_hold(day, request):
            for member in members:
                found = _items(member, _folder(export, member), workspace, reading)
                items.update((item.id, item) for item in found)
        elif reading.newest is None and (day - request.today).days <= _MARGIN_DAYS:
            _learn_age(members, reading)
    if len(export.members) == 1 and reading.skipped and not (items or reading.newest):
        raise InputError("source-unreadable", f"{reading.skipped[0]} Export the workspace again.")
    reading.items.extend(sorted(items.values(), key=lambda item: item.id))


def _by_day(export: Export) -> dict[date, list[Member]]:
    """A file whose name gives no day is listed under `date.min`."""
    days: dict[date, list[Member]] = {}
    for member in export.members:
        if named := _DAY_FILE.search(member.name):
            try:
                day = date.fromisoformat(named[1])
            except ValueError:
                day = date.min
            days.setdefault(day, []).append(member)
        elif len(export.members) == 1 and _TS.search(opening_text(member)):
            days[date.min] = [member]
    return days


def _may_hold(day: date, request: Request) -> bool:
    return max((request.since - day).days, (day - request.until).days) <= _MARGIN_DAYS


def _folder(export: Export, member: Member) -> str:
    parts = member.path.absolute().parts if member.path else member.name.split("/")
    return parts[-2] if len(parts) > 1 else export.path.stem


def _learn_age(members: list[Member], reading: Reading) -> None:
    outside_window = Reading(reading.request)  # its faults cost the answer nothing
    for member in members:
        for _, message in array_records(member, outside_window):
            if time := _time(message):
                reading.saw(time)


def _items(member: Member, folder: str, workspace: Workspace, reading: Reading) -> Iterator[Item]:
    for place, message in array_records(member, reading):
        if not (time := _time(message)):
            reading.skip(f"{place} has no readable time (ts).")
            continue
        reading.saw(time)
        housekeeping = _HOUSEKEEPING.fullmatch(string(message.get("subtype")))
        if reading.request.holds(time) and not housekeeping:
            item = _item(message, reading.request.local(time), folder, workspace)
            if item.text:
                yield item
            else:
                reading.skip(f"{place} has no text that can be read.")


def _time(message: Record) -> datetime | None:
    try:
        time = datetime.fromtimestamp(float(message["ts"]), UTC)
    except (KeyError, TypeError, ValueError, OverflowError, OSError):
        return None
    return time if 1970 < time.year < 9000 else None


def _item(message: Record, start: datetime, folder: str, workspace: Workspace) -> Item:
    user, ts = string(message.get("user")), str(message["ts"])
    # An app that posts in a person's name leaves its bot_id on their message.
    person = user in workspace.people and user not in workspace.bots
    bot = not person and bool(message.get("bot_id") or user in workspace.bots or not user)
    markup = marked_up(message, bot=bot)
    return Item(
        kind="message",
        title=workspace.title_of(folder),
        start=start,
        people=(workspace.people.get(user) or _stranger(message),),
        text=resolved(markup, workspace),
        id=f"{folder}/{ts}",
        details={
            "thread": f"{folder}/{string(message.get('thread_ts')) or ts}",
            "channel": folder,
            "direct": folder in workspace.direct,
            "mentions_me": bool(mentioned(markup) & workspace.me),
            "mine": user in workspace.me,
            "bot": bot,
        },
    )


def _stranger(message: Record) -> Contact:
    """A bot, or a guest from another workspace."""
    known_as = (string(message.get(key)) for key in ("username", "user", "bot_id"))
    profile = record(message.get("user_profile") or message.get("bot_profile"))
    return contact_of({"profile": profile}, next(filter(None, known_as), "(unknown)"))
