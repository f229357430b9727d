"""Guess the short forms of a name. Search, filing and people's pages all use these guesses."""

from collections.abc import Sequence

from contextos_vault.markdown.text import words

_SHORTEST = 3  # letters of a first name, as in "Leo" for Leopold
_LONGEST_STEM = 5  # as in "Chrissie"
_ENDINGS = ("y", "ie", "e", "i")  # as in "Toby" and "Luce"


def short_forms(first_name: str) -> list[str]:
    """Return the usual ways to shorten a first name, which is given as its `words`."""
    stems = [first_name[:length] for length in range(_SHORTEST, len(first_name))]
    longest = min(_LONGEST_STEM, len(first_name) - 2)
    with_endings = (s + ending for s in stems if len(s) <= longest for ending in _ENDINGS)
    as_spoken = [f"{stem[:-1]}z" for stem in stems[:1] if stem.endswith("s")]  # "Roz" and "Dez"
    forms = dict.fromkeys([*stems, *with_endings, *as_spoken])
    return [form for form in forms if form != first_name]


def initials(parts: Sequence[str]) -> list[str]:
    """Return the initials of a name as its only such form, or none for a name of one word."""
    return ["".join(part[0] for part in parts)] if len(parts) > 1 else []


def guessed_forms(name: str) -> set[str]:
    """Return each single word by which somebody of this name may be known."""
    parts = words(name).split()
    if not parts:
        return set()
    return {*parts, *short_forms(parts[0]), parts[0][:2], *initials(parts)}
