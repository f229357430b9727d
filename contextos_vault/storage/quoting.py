"""Write a command that a person can paste into the terminal of this system."""

import shlex
import sys
from collections.abc import Iterable

from contextos_vault.markdown.lazy import lazy_pattern

_PLAIN = lazy_pattern(r"[\w./\\:-]+")
_ACTIVE_IN_DOUBLE_QUOTES = lazy_pattern(r'[$`"“”„]')  # in PowerShell
_SINGLE_QUOTE = lazy_pattern("['‘’‚‛]")  # PowerShell takes each of these for one


def command_line(words: Iterable[str]) -> str:
    """Join a command's words, and quote those that the shell would split or change."""
    if sys.platform == "win32":
        return " ".join(map(_quoted_for_windows, words))
    return shlex.join(words)


def _quoted_for_windows(word: str) -> str:
    """Quote a word for both cmd and PowerShell. Where no form suits both, suit PowerShell."""
    if _PLAIN.fullmatch(word):
        return word
    # A backslash before the closing quote would escape it, so those at the end are doubled.
    word += word[len(word.rstrip("\\")) :]
    if _ACTIVE_IN_DOUBLE_QUOTES.search(word):
        return "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", word) + "'"
    return f'"{word}"'
