"""The words of a Slack message, wherever in its record they are."""

import re
from collections.abc import Iterator

from contextos_vault.sources.json_stream import Record, record, records, string
from contextos_vault.sources.slack.workspace import Workspace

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


def marked_up(message: Record, *, bot: bool) -> str:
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


def resolved(markup: str, workspace: Workspace) -> str:
    """Entities come last, or a typed "<@U02>" would pass for a mention."""
    text = _MARKUP.sub(lambda found: _plain(found[1], found[2] or "", workspace), markup)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _plain(target: str, label: str, workspace: Workspace) -> str:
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


def _attachment(attachment: Record) -> Iterator[str]:
    parts = [string(attachment.get(key)) for key in ("pretext", "title", "text")]
    for field in records(attachment.get("fields")):
        parts.append(": ".join(filter(None, (string(field.get(k)) for k in ("title", "value")))))
    parts += map(_block, records(attachment.get("blocks")))
    yield from parts if any(parts) else [string(attachment.get("fallback"))]


def _block(block: Record) -> str:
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
