"""Parse tasks, with their dates in the ContextOS, Tasks-plugin and Dataview forms."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import MARKDOWN_LINK, WIKILINK
from contextos_vault.markdown.tags import TAG, without_tags
from contextos_vault.markdown.text import prefix_of, without_block_id

_DATE_FIELDS = {"📅": "due", "📆": "due", "🗓": "due", "✅": "completion"}
_EMOJI = "📅📆🗓⏳⌛🛫➕✅❌🔺⏫🔼🔽⏬🔁🏁🆔⛔"
# The Tasks plugin reads fields from the end of the line, and only tags may stand between them.
_TRAILING = lazy_pattern(
    r"(?:(?P<emoji>[📅📆🗓⏳⌛🛫➕✅❌])\ufe0f? *(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2})"
    r"|[🔺⏫🔼🔽⏬]\ufe0f?|[🔁🏁🆔⛔]\ufe0f? *[A-Za-z0-9, !_-]+"
    rf"|(?P<tag>{TAG.pattern}))$"
)
_DATAVIEW = lazy_pattern(
    r"[\[(](?P<key>due|scheduled|start|created|completion|cancelled|repeat|priority|onCompletion"
    rf"|id|dependsOn):: *(?P<value>(?:{WIKILINK}|[^\[\]()])*)[\])]",
    re.I,
)
_BOLD_DUE = lazy_pattern(r"\*\*due:? +(?P<value>[^*]{1,40})\*\*", re.I)
_PLAIN_DUE = lazy_pattern(r"\(?\bdue:? +(?P<value>[0-9]{4}-[0-9]{2}-[0-9]{2})(?![0-9])\)?", re.I)
# The original convention sets a deadline in bold alone, after the task's words or before them.
_BOLD_DATE = lazy_pattern(
    r"[ ,:—–-]{0,4}(?:\bby )?\*\*(?:(?:by|deadline):? )?"
    r"(?P<value>[0-9]{4}-[0-9]{2}-[0-9]{2})\*\*(?= *(?:$|[#(—–·|.-]))",
    re.I,
)
_MEANT_AS_DUE = lazy_pattern(
    r"[📅📆🗓]|\bdue(?::| +(?:[0-9]+[./]|[0-9]+\w{0,2} [A-Z][a-z]{2}|[A-Z][a-z]{2,8}\.? [0-9]))"
    r"|[—–-] \*\*(?:[0-9]{1,2}[./][0-9]|[0-9]{1,2} [A-Z][a-z]{2}|[A-Z][a-z]{2}\.? [0-9]{1,2}\b)"
)
_SOURCE = lazy_pattern(rf"\(source: (?:{WIKILINK}|{MARKDOWN_LINK}|[^()\[\]])*\)")
_MAX_FIELDS = 20


@dataclass(frozen=True, slots=True)
class Task:
    """Holds one checkbox item. `status` is the character in its box."""

    line: int
    status: str
    meaning: str  # the standard status that the vault's own stands for
    description: str  # without its fields
    fields: str  # the trailing fields as written
    due: date | None
    completed: date | None
    unread_due: bool  # it has something that looks like a due date and is not one

    @property
    def is_done(self) -> bool:
        return self.meaning in "xX"

    @property
    def is_open(self) -> bool:
        return self.meaning not in "xX-"

    @property
    def has_source(self) -> bool:
        return bool(_SOURCE.search(self.description))

    @property
    def title(self) -> str:
        """Return what is to be done, without tags or the source."""
        return without_tags(_SOURCE.sub("", self.description))


def task_in(
    line: str, masked: str, number: int = 0, statuses: Mapping[str, str] | None = None
) -> Task | None:
    """Parse a line as a task, if it is one. `masked` is the line with its code blanked out."""
    prefix = prefix_of(masked)
    if not prefix["box"] or not masked[prefix.end() :].strip():
        return None
    text = without_block_id(line[prefix.end() :])
    fields: list[str] = []
    values: dict[str, str] = {}
    if any(character in _EMOJI for character in text):
        text, fields, values = _split_trailing_fields(text)
    for pattern in (_BOLD_DUE, _DATAVIEW, _PLAIN_DUE):
        for match in pattern.finditer(text):
            key = match.groupdict().get("key", "due").lower()
            values.setdefault(key, match["value"])
            fields.insert(0, match[0])
        text = pattern.sub("", text)
    if "due" not in values and "**" in text and (bold := _BOLD_DATE.search(text)):
        values["due"] = bold["value"]
        fields.insert(0, f"**due {bold['value']}**")
        text = (text[: bold.start()] + text[bold.end() :]).lstrip(" —–·|-")
    due = date_value(values.get("due", ""))
    return Task(
        line=number,
        status=prefix["box"],
        meaning=(statuses or {}).get(prefix["box"], prefix["box"]),
        description=" ".join(text.split()),
        fields=" ".join(fields),
        due=due,
        completed=date_value(values.get("completion", "")),
        unread_due=not due and ("due" in values or bool(_MEANT_AS_DUE.search(text))),
    )


def _split_trailing_fields(text: str) -> tuple[str, list[str], dict[str, str]]:
    """Return the text without its emoji fields, those fields, and their dates."""
    fields: list[str] = []
    tags: list[str] = []
    values: dict[str, str] = {}
    while len(fields) + len(tags) < _MAX_FIELDS and (match := _TRAILING.search(text)):
        if match["tag"]:
            tags.insert(0, match[0])
        else:
            fields.insert(0, match[0])
        if match["emoji"] in _DATE_FIELDS:
            values[_DATE_FIELDS[match["emoji"]]] = match["date"]
        text = text[: match.start()].rstrip(" \t")
    return " ".join([text, *tags]), fields, values
