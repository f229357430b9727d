"""Reads the messages of a Slack export that fall on a range of days."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime

from contextos_vault.errors import InputError
from contextos_vault.sources.decoding import opening_text
from contextos_vault.sources.export import Export, Member
from contextos_vault.sources.items import Contact, Item, Reading, Request, given_name_first
from contextos_vault.sources.json_stream import JsonObject, array_records, record, records, string

_MARKUP = re.compile(r"<((?:[@#!]|[\w+.-]+:)[^<>|\s]+)(?:\|([^<>]*))?>")
_MENTION = re.compile(r"<@(\w+)[|>]")
_INLINE = {
    "user": ("<@{}>", "user_id"),
    "channel": ("<#{}>", "channel_id"),
    "broadcast": ("<!{}>", "range"),
    "usergroup": ("<!subteam^{}>", "usergroup_id"),
    "emoji": (":{}:", "name"),
}
_RUNS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
# Files are named by the day in a zone that the export does not give, up to 26 hours from ours.
_MARGIN_DAYS = 2
_DAY_FILE = re.compile(r"(?:^|/)(\d{4}-\d\d-\d\d)[^/]*\.json$")
_TS = re.compile(r'"ts"\s*:\s*"\d{9,}\.\d+"')
_CHANNEL = re.compile(r'"id"\s*:\s*"[CG][A-Z0-9]+"')
_HOUSEKEEPING = re.compile(
    r"(?:channel|group)_\w+|bot_(?:add|remove|enable|disable)|(?:un)?pinned_item|tombstone"
    r"|message_(?:changed|deleted|replied)|reminder_add|joiner_notification\w*|huddle_thread"
)


@dataclass(frozen=True)
class SlackWorkspace:
    people: dict[str, Contact]
    bots: set[str]
    me: set[str]
    channels: dict[str, str]  # a name for each id
    direct: dict[str, list[str]]  # the members of each folder of direct messages

    def name_of(self, user: str) -> str:
        return self.people[user].name if user in self.people else user

    def title_of(self, folder: str) -> str:
        if folder not in self.direct:
            return f"#{folder}"
        members = self.direct[folder]
        others = [user for user in members if user not in self.me] or members
        return f"DM with {', '.join(dict.fromkeys(map(self.name_of, others))) or folder}"


def read_workspace(export: Export, reading: Reading) -> SlackWorkspace:
    users = dict(_listed(export, reading, "users.json", "org_users.json"))
    channels = _listed(export, reading, "channels.json", "groups.json")
    direct = _listed(export, reading, "dms.json", "mpims.json")
    people = {key: contact_of(user, key) for key, user in users.items()}
    me = _me(people, reading.request)
    if not people:
        reading.note("No users.json was read, so people may appear as ids and none as you.")
    elif not me:
        reading.note(
            "You were not found in users.json by email or name, so nothing is marked yours."
        )
    return SlackWorkspace(
        people,
        bots={"USLACKBOT", *(key for key, user in users.items() if user.get("is_bot"))},
        me=me,
        channels={key: string(channel.get("name")) for key, channel in channels},
        direct={string(chat.get("name")) or key: _members(chat) for key, chat in direct},
    )


def contact_of(user: JsonObject, fallback: str) -> Contact:
    profile = record(user.get("profile"))
    keys = ("real_name", "display_name", "name")
    names = (string(part.get(key)).strip() for key in keys for part in (profile, user))
    name = given_name_first(next(filter(None, names), fallback))
    return Contact(name, string(profile.get("email")).strip().lower())


def _listed(export: Export, reading: Reading, *files: str) -> Iterator[tuple[str, JsonObject]]:
    for member in export.members:
        if member.name.rpartition("/")[2] in files:
            for place, entry in array_records(member, reading):
                if key := string(entry.get("id")):
                    yield key, entry
                else:
                    reading.skip(f"{place} has no id.")


def _members(chat: JsonObject) -> list[str]:
    members = chat.get("members")
    return [string(user) for user in members] if isinstance(members, list) else []


def _me(people: dict[str, Contact], request: Request) -> set[str]:
    """By address, or else by a name that nobody shares."""
    emails = {email.strip().lower() for email in request.my_emails} - {""}
    name = given_name_first(request.my_name.strip()).casefold()
    by_email = {key for key, who in people.items() if who.email in emails}
    by_name = {key for key, who in people.items() if who.name.casefold() == name}
    return by_email or (by_name if len(by_name) == 1 else set())


def marked_up(message: JsonObject, *, bot: bool) -> str:
    """A person's blocks repeat their text; a bot's text is often only a notice of its blocks."""
    text = string(message.get("text"))
    blocks = [b for b in records(message.get("blocks")) if not text or b.get("type") != "rich_text"]
    parts = [text, *map(_block, blocks)]
    for attachment in records(message.get("attachments")):
        if bot or not text or attachment.get("is_share"):  # the others preview a link
            parts += _attachment(attachment)
    for file in records(message.get("files")):
        parts.append(f"[File: {string(file.get('title') or file.get('name')) or 'unnamed'}]")
    return "\n".join(dict.fromkeys(part.strip() for part in parts if part.strip()))


def mentioned(markup: str) -> set[str]:
    return set(_MENTION.findall(markup))


def resolved(markup: str, workspace: SlackWorkspace) -> str:
    """Entities come last, or a typed "<@U02>" would pass for a mention."""
    text = _MARKUP.sub(lambda found: _plain(found[1], found[2] or "", workspace), markup)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _plain(target: str, label: str, workspace: SlackWorkspace) -> str:
    sign, key = target[0], target[1:]
    if sign == "@":
        return f"@{workspace.name_of(key) if key in workspace.people else label or key}"
    if sign == "#":
        return f"#{workspace.channels.get(key) or label or key}"
    if sign == "!":
        return f"@{key}" if key in ("here", "channel", "everyone") else label or f"@{key}"
    address = target.removeprefix("mailto:").removeprefix("tel:")
    return (
        address if label in ("", address, address.partition("://")[2]) else f"{label} ({address})"
    )


def _attachment(attachment: JsonObject) -> Iterator[str]:
    parts = [string(attachment.get(key)) for key in ("pretext", "title", "text")]
    for field in records(attachment.get("fields")):
        parts.append(": ".join(filter(None, (string(field.get(k)) for k in ("title", "value")))))
    parts += map(_block, records(attachment.get("blocks")))
    yield from parts if any(parts) else [string(attachment.get("fallback"))]


def _block(block: JsonObject) -> str:
    kind, text = string(block.get("type")), block.get("text")
    if kind in _INLINE:
        form, key = _INLINE[kind]
        return form.format(string(block.get(key)))
    if kind == "link":
        return f"<{string(block.get('url'))}|{_escaped(string(text))}>"
    if kind == "text":
        return _escaped(string(text))
    if kind == "actions":
        return ""
    inner = [*records(block.get("fields")), *records(block.get("elements"))]
    parts = [string(text) or string(record(text).get("text")), *map(_block, inner)]
    return ("" if kind in _RUNS else "\n").join(filter(None, parts))


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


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


def _items(
    member: Member, folder: str, workspace: SlackWorkspace, reading: Reading
) -> Iterator[Item]:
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


def _time(message: JsonObject) -> datetime | None:
    try:
        time = datetime.fromtimestamp(float(message["ts"]), UTC)
    except (KeyError, TypeError, ValueError, OverflowError, OSError):
        return None
    return time if 1970 < time.year < 9000 else None


def _item(message: JsonObject, start: datetime, folder: str, workspace: SlackWorkspace) -> Item:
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


def _stranger(message: JsonObject) -> Contact:
    """A bot, or a guest from another workspace."""
    known_as = (string(message.get(key)) for key in ("username", "user", "bot_id"))
    profile = record(message.get("user_profile") or message.get("bot_profile"))
    return contact_of({"profile": profile}, next(filter(None, known_as), "(unknown)"))
