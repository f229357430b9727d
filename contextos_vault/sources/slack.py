"""Read the messages of a Slack export, with its ids turned into names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime

from contextos_vault.errors import InputError
from contextos_vault.sources.decoding import opening_text
from contextos_vault.sources.export import Export, ExportFile
from contextos_vault.sources.items import (
    Contact,
    Reading,
    ReadRequest,
    SourceItem,
    given_name_first,
)
from contextos_vault.sources.json_stream import (
    JsonObject,
    array_records,
    as_object,
    as_objects,
    as_string,
)

_MARKUP = re.compile(r"<((?:[@#!]|[\w+.-]+:)[^<>|\s]+)(?:\|([^<>]*))?>")
_MENTION = re.compile(r"<@(\w+)[|>]")
_INLINE_BLOCKS = {
    "user": ("<@{}>", "user_id"),
    "channel": ("<#{}>", "channel_id"),
    "broadcast": ("<!{}>", "range"),
    "usergroup": ("<!subteam^{}>", "usergroup_id"),
    "emoji": (":{}:", "name"),
}
_ONE_LINE_BLOCKS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
# Files are named by the day in a zone that the export does not give, up to 26 hours from ours.
_MARGIN_DAYS = 2
_DAY_FILE = re.compile(r"(?:^|/)(\d{4}-\d\d-\d\d)[^/]*\.json$")
_TIMESTAMP = re.compile(r'"ts"\s*:\s*"\d{9,}\.\d+"')
_CHANNEL = re.compile(r'"id"\s*:\s*"[CG][A-Z0-9]+"')
_SYSTEM_SUBTYPES = re.compile(
    r"(?:channel|group)_\w+|bot_(?:add|remove|enable|disable)|(?:un)?pinned_item|tombstone"
    r"|message_(?:changed|deleted|replied)|reminder_add|joiner_notification\w*|huddle_thread"
)


@dataclass(frozen=True)
class SlackWorkspace:
    """Holds the people and channels that the ids in an export stand for."""

    people: dict[str, Contact]
    bots: set[str]
    me: set[str]  # the user's own ids
    channels: dict[str, str]  # a name for each id
    direct: dict[str, list[str]]  # the members of each folder of direct messages

    def name_of(self, user: str) -> str:
        """Return a user's name, or the id if the export does not list them."""
        return self.people[user].name if user in self.people else user

    def title_of(self, folder: str) -> str:
        """Return "#channel" or "DM with ..." for a folder of messages."""
        if folder not in self.direct:
            return f"#{folder}"
        members = self.direct[folder]
        others = [user for user in members if user not in self.me] or members
        return f"DM with {', '.join(dict.fromkeys(map(self.name_of, others))) or folder}"


def detect(export: Export) -> str | None:
    """Return "slack" if the export has Slack's list of channels or a file of its messages."""
    for member in export.members:
        if member.name.rpartition("/")[2] == "channels.json":
            signature = _CHANNEL
        elif _DAY_FILE.search(member.name) or len(export.members) == 1:
            signature = _TIMESTAMP
        else:
            continue
        opening = opening_text(member).lstrip()
        if opening.startswith("[") and signature.search(opening):
            return "slack"
    return None


def read(export: Export, reading: Reading) -> None:
    """Add the messages of the requested days, opening only the files near those days."""
    request = reading.request
    workspace = _read_workspace(export, reading)
    items: dict[str, SourceItem] = {}
    for day, members in sorted(_files_by_day(export).items(), reverse=True):
        if day == date.min or _is_near_window(day, request):
            for member in members:
                found = _items_in_file(member, _channel_folder(export, member), workspace, reading)
                items.update((item.id, item) for item in found)
        elif reading.newest is None and (day - request.today).days <= _MARGIN_DAYS:
            _update_newest_from(members, reading)
    if len(export.members) == 1 and reading.skipped and not (items or reading.newest):
        raise InputError("source-unreadable", f"{reading.skipped[0]} Export the workspace again.")
    reading.items.extend(sorted(items.values(), key=lambda item: item.id))


def _read_workspace(export: Export, reading: Reading) -> SlackWorkspace:
    """Read the export's lists of users, channels and direct messages."""
    users = dict(_entries_by_id(export, reading, "users.json", "org_users.json"))
    channels = _entries_by_id(export, reading, "channels.json", "groups.json")
    direct = _entries_by_id(export, reading, "dms.json", "mpims.json")
    people = {key: _contact(user, key) for key, user in users.items()}
    me = _my_user_ids(people, reading.request)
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
        channels={key: as_string(channel.get("name")) for key, channel in channels},
        direct={as_string(chat.get("name")) or key: _members(chat) for key, chat in direct},
    )


def _contact(user: JsonObject, fallback: str) -> Contact:
    """Return a user's best name and their address. `fallback` serves if they have no name."""
    profile = as_object(user.get("profile"))
    keys = ("real_name", "display_name", "name")
    names = (as_string(part.get(key)).strip() for key in keys for part in (profile, user))
    name = given_name_first(next(filter(None, names), fallback))
    return Contact(name, as_string(profile.get("email")).strip().lower())


def _entries_by_id(
    export: Export, reading: Reading, *files: str
) -> Iterator[tuple[str, JsonObject]]:
    """Yield the id and the record of each entry in the files of those names."""
    for member in export.members:
        if member.name.rpartition("/")[2] in files:
            for place, entry in array_records(member, reading):
                if key := as_string(entry.get("id")):
                    yield key, entry
                else:
                    reading.skip(f"{place} has no id.")


def _members(chat: JsonObject) -> list[str]:
    members = chat.get("members")
    return [as_string(user) for user in members] if isinstance(members, list) else []


def _my_user_ids(people: dict[str, Contact], request: ReadRequest) -> set[str]:
    """Return the user's own ids, found by address or else by a name that nobody shares."""
    emails = request.my_addresses
    name = given_name_first(request.my_name.strip()).casefold()
    by_email = {key for key, person in people.items() if person.email in emails}
    by_name = {key for key, person in people.items() if person.name.casefold() == name}
    return by_email or (by_name if len(by_name) == 1 else set())


def _message_markup(message: JsonObject, *, bot: bool) -> str:
    """Return all the words of a message in Slack's markup, wherever in its record they are.

    A person's blocks repeat their text. A bot's text is often only a notice of its blocks.
    """
    text = as_string(message.get("text"))
    blocks = as_objects(message.get("blocks"))
    if text:
        blocks = [block for block in blocks if block.get("type") != "rich_text"]
    parts = [text, *map(_block_markup, blocks)]
    for attachment in as_objects(message.get("attachments")):
        if bot or not text or attachment.get("is_share"):  # the others preview a link
            parts += _attachment_texts(attachment)
    comment = as_string(as_object(message.get("comment")).get("comment"))
    if comment not in text:
        parts.append(comment)
    for file in [] if _file_notice(message) else _files(message):
        parts.append(f"[File: {as_string(file.get('title') or file.get('name')) or 'unnamed'}]")
    return "\n".join(dict.fromkeys(part.strip() for part in parts if part.strip()))


def _mentioned_ids(markup: str) -> set[str]:
    return set(_MENTION.findall(markup))


def _plain_text(markup: str, workspace: SlackWorkspace) -> str:
    """Turn Slack's markup into plain text, with names in place of ids.

    Entities are replaced last, or a typed "<@U02>" would pass for a mention.
    """
    text = _MARKUP.sub(lambda match: _reference_text(match[1], match[2] or "", workspace), markup)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _reference_text(target: str, label: str, workspace: SlackWorkspace) -> str:
    """Return the plain text for one `<target|label>`: a person, a channel or a link."""
    sign, key = target[0], target[1:]
    if sign == "@":
        return f"@{workspace.name_of(key) if key in workspace.people else label or key}"
    if sign == "#":
        return f"#{workspace.channels.get(key) or label or key}"
    if sign == "!":
        return f"@{key}" if key in ("here", "channel", "everyone") else label or f"@{key}"
    address = target.removeprefix("mailto:").removeprefix("tel:")
    if label in ("", address, address.partition("://")[2]):
        return address
    return f"{label} ({address})"


def _attachment_texts(attachment: JsonObject) -> list[str]:
    """Return the texts of an attachment, or its fallback text if it has none."""
    parts = [as_string(attachment.get(key)) for key in ("pretext", "title", "text")]
    for field in as_objects(attachment.get("fields")):
        pair = [as_string(field.get("title")), as_string(field.get("value"))]
        parts.append(": ".join(text for text in pair if text))
    parts += map(_block_markup, as_objects(attachment.get("blocks")))
    return parts if any(parts) else [as_string(attachment.get("fallback"))]


def _block_markup(block: JsonObject) -> str:
    """Return a layout block, and the blocks within it, as Slack's markup."""
    kind = as_string(block.get("type"))
    text = block.get("text")
    if kind in _INLINE_BLOCKS:
        form, key = _INLINE_BLOCKS[kind]
        return form.format(as_string(block.get(key)))
    if kind == "link":
        return f"<{as_string(block.get('url'))}|{_escaped(as_string(text))}>"
    if kind == "text":
        return _escaped(as_string(text))
    if kind == "actions":
        return ""
    inner = [*as_objects(block.get("fields")), *as_objects(block.get("elements"))]
    parts = [as_string(text) or as_string(as_object(text).get("text")), *map(_block_markup, inner)]
    separator = "" if kind in _ONE_LINE_BLOCKS else "\n"
    return separator.join(part for part in parts if part)


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _files_by_day(export: Export) -> dict[date, list[ExportFile]]:
    """Group the files of messages by the day in their names, or `date.min` if none."""
    days: dict[date, list[ExportFile]] = {}
    for member in export.members:
        if match := _DAY_FILE.search(member.name):
            try:
                day = date.fromisoformat(match[1])
            except ValueError:
                day = date.min
            days.setdefault(day, []).append(member)
        elif len(export.members) == 1 and _TIMESTAMP.search(opening_text(member)):
            days[date.min] = [member]
    return days


def _is_near_window(day: date, request: ReadRequest) -> bool:
    return max((request.since - day).days, (day - request.until).days) <= _MARGIN_DAYS


def _channel_folder(export: Export, member: ExportFile) -> str:
    """Return the name of the folder that a file is in, which is that of its channel."""
    parts = member.path.absolute().parts if member.path else member.name.split("/")
    return parts[-2] if len(parts) > 1 else export.path.stem


def _update_newest_from(members: list[ExportFile], reading: Reading) -> None:
    """Read files outside the window only to learn the date of the newest message."""
    outside_window = Reading(reading.request)  # so that faults in these files are not reported
    for member in members:
        for _, message in array_records(member, outside_window):
            if time := _message_time(message):
                reading.update_newest(time)


def _items_in_file(
    member: ExportFile, folder: str, workspace: SlackWorkspace, reading: Reading
) -> Iterator[SourceItem]:
    """Yield an item for each message of a file that is in the window and no system notice."""
    for place, message in array_records(member, reading):
        if not (time := _message_time(message)):
            reading.skip(f"{place} has no readable time (ts).")
            continue
        reading.update_newest(time)
        is_system_notice = _SYSTEM_SUBTYPES.fullmatch(as_string(message.get("subtype")))
        if reading.request.includes(time) and not is_system_notice:
            item = _message_item(message, reading.request.local(time), folder, workspace)
            if item.text:
                yield item
            else:
                reading.skip(f"{place} has no text that can be read.")


def _message_time(message: JsonObject) -> datetime | None:
    try:
        time = datetime.fromtimestamp(float(message["ts"]), UTC)
    except (KeyError, TypeError, ValueError, OverflowError, OSError):
        return None
    return time if 1970 < time.year < 9000 else None


def _message_item(
    message: JsonObject, start: datetime, folder: str, workspace: SlackWorkspace
) -> SourceItem:
    user = _author_id(message)
    ts = str(message["ts"])
    # An app that posts in a person's name leaves its bot_id on their message.
    is_person = user in workspace.people and user not in workspace.bots
    bot = not is_person and bool(message.get("bot_id") or user in workspace.bots or not user)
    markup = _message_markup(message, bot=bot)
    mentioned = _mentioned_ids(markup)
    if _file_notice(message):
        mentioned.discard(user)
    return SourceItem(
        kind="message",
        title=workspace.title_of(folder),
        start=start,
        people=(workspace.people.get(user) or _unlisted_sender(message, user),),
        text=_plain_text(markup, workspace),
        id=f"{folder}/{ts}",
        details={
            "thread": f"{folder}/{as_string(message.get('thread_ts')) or ts}",
            "channel": folder,
            "direct": folder in workspace.direct,
            "mentions_me": bool(mentioned & workspace.me),
            "mine": user in workspace.me,
            "bot": bot,
        },
    )


def _author_id(message: JsonObject) -> str:
    """Return the id of a message's author, which some subtypes give only in a nested record."""
    nested = (as_object(message.get(key)) for key in ("comment", "message"))
    ids = [record.get("user") for record in (message, *nested)]
    # A file's owner comes last, because others can comment on it and share it.
    if opening := _MENTION.match(_file_notice(message)):
        ids.append(opening[1])
    if message.get("subtype") == "file_share" and not message.get("bot_id"):
        ids += [file.get("user") for file in _files(message)]
    return next(filter(None, map(as_string, ids)), "")


def _file_notice(message: JsonObject) -> str:
    """Return the text if Slack worded it, as in "<@U01> commented on a file: ...", or else ""."""
    is_old_form = "files" not in message and as_string(message.get("subtype")).startswith("file_")
    return as_string(message.get("text")) if is_old_form else ""


def _files(message: JsonObject) -> list[JsonObject]:
    """Return a message's files. Older exports have a single `file`."""
    return as_objects(message.get("files")) or as_objects([message.get("file")])


def _unlisted_sender(message: JsonObject, user: str) -> Contact:
    """Return the sender of a message from a bot, or from a guest of another workspace."""
    known_as = (as_string(message.get("username")), user, as_string(message.get("bot_id")))
    profile = as_object(message.get("user_profile") or message.get("bot_profile"))
    return _contact({"profile": profile}, next(filter(None, known_as), "(unknown)"))
