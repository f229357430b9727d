"""Check what notes say: unknown tags, unfilled placeholders, and others' active content."""

from collections.abc import Iterator

from contextos_vault.errors import nearest
from contextos_vault.hints import Hint
from contextos_vault.markdown.active_content import disarm_fragment, find_active_content
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, words
from contextos_vault.vault.content.feedback import feedback_lines
from contextos_vault.vault.content.tags import is_known_tag, suggestible_tags
from contextos_vault.vault.content.templates import placeholders
from contextos_vault.vault.facts import CONFIRM
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.privacy import holds_transcript
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import CHECKED_KINDS, Severity, Violation, note_rule

_IMPORTED_PROPERTIES = {Kind.MEETING: ("title", "attendees"), Kind.PERSON: ("aliases", "email")}
_BLANK_IN_CAPITALS = lazy_pattern(r"(?<![\[\]\\])\[[A-Z]{2,}(?:[ _][A-Z]+)+\](?![\](\[:])")

# Instructions and READMEs describe tags and blanks; they do not use them.
_WRITTEN_KINDS = CHECKED_KINDS - {Kind.INSTRUCTIONS, Kind.RITUAL, Kind.README}


@note_rule("tag-unknown", Severity.WARNING, *_WRITTEN_KINDS)
def tag_unknown(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A tag is not built in, not in `_rules-tagging.md`, and not in the `tags` setting."""
    if not snapshot.layout.has_contracts(note.path):
        return
    generated = generated_lines(note)
    for tag in note.tags:
        if tag.line not in generated and not is_known_tag(snapshot, tag.name):
            guess = nearest(tag.name, suggestible_tags(snapshot), cutoff=75)
            advice = (
                f"Did you mean #{guess}?"
                if guess
                else "Remove it, or add it to `tags` in the settings."
            )
            yield Violation(note.path, tag.line, f"#{tag.name} is not a known tag. {advice}")


@note_rule("placeholder-left", Severity.ERROR, *(CHECKED_KINDS - {Kind.RITUAL, Kind.README}))
def placeholder_left(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """`[YYYY-MM-DD]`, `[domain-name]`, `[PLACEHOLDER]` or `[example]` stands outside a template.

    So does a blank in capitals, such as `[FULL VAULT PATH]`, in the router. A sample row may stay
    in the system's reference notes, which are optional.
    """
    if snapshot.layout.has_contracts(note.path):
        generated = generated_lines(note)
        for line, text in _blanks_to_fill(snapshot, note):
            if line not in generated:
                yield Violation(
                    note.path, line, f"{text} was never filled in. Fill it in or remove it."
                )


def _blanks_to_fill(snapshot: Snapshot, note: Note) -> Iterator[tuple[int, str]]:
    """Yield the line and text of each placeholder that must not stay in this note."""
    path = fold(note.path).removeprefix(f"{fold(snapshot.layout.system)}/")
    is_optional = path != fold(note.path) and path.startswith("reference/")
    found = list(placeholders(note))
    samples = {line for line, text in found if is_optional and text.lower() == "[example]"}
    yield from ((line, text) for line, text in found if line not in samples)
    if path == "project-instructions/router.md":  # it is pasted whole, so code counts too
        for number, line in enumerate(note.lines):
            blanks = ((number, match[0]) for match in _BLANK_IN_CAPITALS.finditer(line))
            yield from (blank for blank in blanks if blank not in found)


@note_rule("feedback-open", Severity.WARNING, *CHECKED_KINDS)
def feedback_open(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A `> FEEDBACK:` line asks an assistant for a change, and is still there."""
    if snapshot.layout.is_contextos:
        for line in feedback_lines(note):
            message = "This feedback waits. Ask Claude to act on it, then remove the line."
            yield Violation(note.path, line, message)


@note_rule("active-content", Severity.WARNING, *CHECKED_KINDS, Kind.GENERATED, hints=[Hint.FIX])
def active_content(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """Text that came from a calendar, mail or a transcript has something that a plugin may run."""
    imported = _imported_lines(snapshot, note)
    if not imported:
        return
    kinds = {item.line: item.kind for item in find_active_content(note.text)}
    for line in sorted(imported & set(kinds)):
        message = f"This line has {kinds[line]}, which may have come from somebody else."
        yield Violation(note.path, line, f"{message} {Hint.FIX} makes it plain text.")


def _imported_lines(snapshot: Snapshot, note: Note) -> set[int]:
    """Return the lines in which an earlier release may have written other people's text."""
    if holds_transcript(note.path):
        return set(range(len(note.lines)))
    found = generated_lines(note)
    if "[confirm" in note.text.lower():
        found.update(number for number, line in enumerate(note.lines) if CONFIRM.search(line))
    names = _IMPORTED_PROPERTIES.get(snapshot.kind(note.path), ())
    found.update(note.properties.line(name) for name in names if name in note.properties.lines)
    title = note.properties.text("title") if "title" in names else None
    if title and disarm_fragment(title) != title:  # a template may repeat it in the body
        found.update(n for n, line in enumerate(note.lines) if words(title) in words(line))
    return found
