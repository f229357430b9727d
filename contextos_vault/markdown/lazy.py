"""Compile regular expressions at their first use, since a command needs few of them.

Without this, a cached `validate` takes 13% longer.
"""

import re
from typing import Any, AnyStr, cast


class _Lazy:
    """Stands in for a compiled pattern, and compiles it when a method is first used."""

    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, found)
        return found


def lazy_pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return a pattern that compiles on use. Call its methods: `re`'s functions refuse it."""
    return cast(re.Pattern[AnyStr], _Lazy(source, flags))
