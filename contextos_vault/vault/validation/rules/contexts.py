"""Check that a context is small, current and consistent."""

from collections.abc import Iterator

from contextos_vault.hints import Hint
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import counted
from contextos_vault.vault.content.dated_history import find_history
from contextos_vault.vault.content.domains import is_stale
from contextos_vault.vault.content.review_lists import notice_lines
from contextos_vault.vault.facts import Fact, confirm_lines, key_facts, normalize_for_comparison
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import note_tokens
from contextos_vault.vault.validation.registry import Severity, Violation, note_rule
from contextos_vault.vault.validation.rules.domains import stale_violation


@note_rule("context-over-budget", Severity.ERROR, Kind.CONTEXT, hints=[Hint.DISTILL, Hint.RUN_EOW])
def context_over_budget(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A context has more tokens than `context_limit`. Every conversation about it pays for them."""
    tokens = note_tokens(note)
    limit = snapshot.settings.context_limit
    if tokens > limit:
        advice = (
            f"Run {Hint.DISTILL} to move its history to the log."
            if any(passage.day for passage in find_history(snapshot, note))
            else f"Retire what no longer matters: {Hint.RUN_EOW} asks what."
        )
        yield Violation(note.path, 0, f"{tokens:,} tokens, and the limit is {limit:,}. {advice}")


@note_rule("context-dated-history", Severity.ERROR, Kind.CONTEXT, hints=[Hint.DISTILL])
def context_dated_history(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A section, bullet or paragraph opens with a date that is not in the future."""
    for passage in find_history(snapshot, note):
        if passage.day:
            message = f"History from {passage.day} belongs in the log. {Hint.DISTILL} moves it."
            yield Violation(note.path, passage.lines.start, message)


@note_rule("context-conflicting-facts", Severity.WARNING, Kind.CONTEXT)
def context_conflicting_facts(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """Key Facts gives two values for one key."""
    seen: dict[tuple[int, str], Fact] = {}
    for fact in key_facts(note, snapshot.settings.vocabulary):
        first = seen.setdefault((fact.scope, normalize_for_comparison(fact.key)), fact)
        if normalize_for_comparison(first.value) != normalize_for_comparison(fact.value):
            problem = f'{fact.key} is "{fact.value}" here but "{first.value}"'
            message = f"{problem} on line {first.line + 1}. Keep the true one."
            yield Violation(note.path, fact.line, message, quotes=note.lines[first.line])


@note_rule("context-twin-keys", Severity.WARNING, Kind.CONTEXT)
def context_twin_keys(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """Key Facts spells one key in two ways, such as "Order cutoff" and "Order cut-off"."""
    seen: dict[tuple[int, str], Fact] = {}
    for fact in key_facts(note, snapshot.settings.vocabulary):
        first = seen.setdefault((fact.scope, fact.name), fact)
        if normalize_for_comparison(first.key) != normalize_for_comparison(fact.key):
            problem = f'"{fact.key}" is the same key as "{first.key}" on line {first.line + 1}.'
            message = f"{problem} Keep the true one."
            yield Violation(note.path, fact.line, message, quotes=note.lines[first.line])


@note_rule("context-stale", Severity.WARNING, Kind.CONTEXT)
def context_stale(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A context has not been updated or reviewed for more than 14 days."""
    if is_stale(snapshot, note, "context"):
        yield stale_violation(snapshot, note)


@note_rule("confirm-open", Severity.NOTE, Kind.CONTEXT, hints=[Hint.CONFIRM])
def confirm_open(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A context has lines marked `[confirm]`."""
    if lines := sorted(set(confirm_lines(note)) - set(notice_lines(note))):
        marks = counted(len(lines), "line")
        advice = f"{Hint.CONFIRM} lists and settles them."
        yield Violation(note.path, lines[0], f"{marks} marked [confirm]. {advice}")
