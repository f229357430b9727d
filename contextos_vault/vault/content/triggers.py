"""Finding the ritual that a phrase calls, and what the phrase gives it to work on."""

from contextos_vault.errors import InputError, nearest
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.ritual_specs import Spec, all_specs
from contextos_vault.vault.snapshot import Snapshot

_WORD = lazy_pattern(r"[^\s\-_:,]+")
_MAX_LEAD = 4  # words that may stand before a trigger: "good morning", "ok, please wrap this up"
_MAX_WORDS = 40


def ritual_for(snapshot: Snapshot, said: str, given: str = "") -> tuple[str, str]:
    """The ritual's name and its input. The earliest trigger wins, then the longest."""
    callers: dict[str, set[str]] = {}
    specs = all_specs(snapshot)
    for name, spec in specs.items():
        for trigger in spec.triggers if isinstance(spec, Spec) else ():
            callers.setdefault(words(trigger), set()).add(name)
    callers |= {words(name): {name} for name in specs}
    callers.pop("", None)
    text = f"{said} {given}".strip()
    # Input that was given apart may complete a phrase, but a trigger inside it is only text.
    spans = [match.span() for match in _WORD.finditer(text[:1000]) if words(match[0])][:_MAX_WORDS]
    for start in (start for start, _ in spans[: _MAX_LEAD + 1] if start < len(said)):
        for end in (end for _, end in reversed(spans) if end > start):
            if names := callers.get(words(text[start:end])):
                rest = given if end == len(said) else text[end:].lstrip(" \t:,")
                return _the_one(names, text[start:end]), rest
    guess = nearest(words(said)[:200], callers)
    hint = f'Did you mean "{guess}"?' if guess else Message(Hint.LIST_RITUALS, " names them.")
    raise InputError("unknown-ritual", Message(f'There is no ritual "{said[:80]}". ', hint))


def _the_one(names: set[str], phrase: str) -> str:
    if len(names) > 1:
        message = f'"{phrase}" calls {" and ".join(sorted(names))}. Give the name of one.'
        raise InputError("unknown-ritual", message)
    return next(iter(names))
