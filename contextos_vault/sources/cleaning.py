"""Remove secrets and invisible characters from everything that a reader found."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from hashlib import sha256
from typing import Any

from contextos_vault.sources.items import Contact, Reading, SourceItem
from contextos_vault.vault.secrets import redacted

_LINE_BREAK = re.compile("\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
# A terminal's colours, controls, direction marks, zero-width spaces, half characters, and tags.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]{0,30}m|"
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)


def clean_text(text: str, never_store: Sequence[str]) -> str:
    """Return the text with plain line breaks, no invisible characters and its secrets masked."""
    # In this order, or an invisible character inside a secret would hide it.
    return redacted(_INVISIBLE.sub("", _LINE_BREAK.sub("\n", text)), never_store)


def clean_reading(reading: Reading, never_store: Sequence[str]) -> Reading:
    """Return a copy of the reading in which every string has been through `clean_text`."""
    # Names, labels and the keys of details repeat from item to item.
    clean = lru_cache(maxsize=4096)(partial(clean_text, never_store=never_store))
    return replace(
        reading,
        items=[_clean_item(item, clean) for item in reading.items],
        skipped=list(map(clean, reading.skipped)),
        notes=list(map(clean, reading.notes)),
    )


def _clean_item(item: SourceItem, clean: Callable[[str], str]) -> SourceItem:
    return replace(
        item,
        title=clean(" ".join(item.title.split())),
        people=tuple(Contact(clean(person.name), clean(person.email)) for person in item.people),
        text=clean(item.text),
        id=item.id if clean(item.id) == item.id else _digest(item.id),
        details=_clean_nested(item.details, clean),
    )


def _digest(text: str) -> str:
    """Return a stand-in for an id that holds a secret.

    Two ids that both became `[secret]` would pass for one record.
    """
    return sha256(text.encode(errors="replace")).hexdigest()[:24]


def _clean_nested(value: Any, clean: Callable[[str], str]) -> Any:
    """Return a JSON value with every key and string in it cleaned."""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, Mapping):
        return {clean(str(key)): _clean_nested(inner, clean) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_clean_nested(inner, clean) for inner in value]
    return value
