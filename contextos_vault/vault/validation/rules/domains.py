"""Check a domain's three files, and its dashboard against its context."""

import re
from collections.abc import Iterator

from contextos_vault.hints import Hint
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.domains import (
    age_in_days,
    contradictions_between,
    domain_at,
    domains,
    is_stale,
)
from contextos_vault.vault.content.seals import stored_seals
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.own_layout import is_within
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import Severity, Violation, note_rule, vault_rule

_MISPLACED_FILE = lazy_pattern(r"/([^/_][^/]*)/(?:.*/)?(_log|_context)\.md", re.I)


@vault_rule("domain-missing-file", Severity.ERROR, hints=[Hint.INIT])
def domain_missing_file(snapshot: Snapshot) -> Iterator[Violation]:
    """A domain lacks its `_context.md`, `_log.md` or `_index.md`."""
    for domain in domains(snapshot):
        for path in (domain.context, domain.log, domain.dashboard):
            is_optional = path == domain.dashboard and snapshot.layout.own
            if not snapshot.exists(path) and not is_optional:
                advice = f"{Hint.INIT} adds it and overwrites nothing."
                if path == domain.log and stored_seals(snapshot, path):
                    advice = "It had entries, so restore it from a backup or Obsidian's trash."
                yield Violation(path, 0, f"The domain {domain.name} lacks this file. {advice}")


@vault_rule("domain-stray-log", Severity.ERROR)
def domain_stray_log(snapshot: Snapshot) -> Iterator[Violation]:
    """A second `_log.md` or `_context.md` stands under `Domains/`, where it will go stale."""
    if not snapshot.layout.is_contextos:
        return
    folder = snapshot.layout.dashboards
    for path in snapshot.index.kinds:
        if (match := _MISPLACED_FILE.fullmatch(path[len(folder) :])) and is_within(path, folder):
            domain = domain_at(snapshot, match[1])
            home = domain.log if match[2].lower() == "_log" else domain.context
            yield Violation(path, 0, f"This belongs in {home}. Move its text there and remove it.")


@note_rule("index-stale", Severity.WARNING, Kind.DASHBOARD)
def index_stale(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A dashboard with no generated summary was last updated or reviewed over 14 days ago."""
    if is_stale(snapshot, note, "index") and not generated_lines(note):
        yield stale_violation(snapshot, note)


@note_rule("index-contradicts-context", Severity.WARNING, Kind.DASHBOARD)
def index_contradicts_context(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A dashboard gives another value for a key fact. The context wins."""
    domain = domain_at(snapshot, note.path.split("/")[-2])
    context = snapshot.note_including_private(domain.context)
    if context is None:
        return
    is_private = snapshot.is_private(context.path)
    dashboard, context = snapshot.mask(note), snapshot.mask(context)
    vocabulary = snapshot.settings.vocabulary
    for fact, (original, *_) in contradictions_between(dashboard, context, vocabulary):
        if is_private:
            problem = "This fact differs from the context"
        else:
            problem = f'{fact.key} is "{fact.value}" here but "{original.value}" in the context'
        message = f"{problem}. Correct whichever is wrong."
        yield Violation(note.path, fact.line, message, quotes=f"{original.key}: {original.value}")


def stale_violation(snapshot: Snapshot, note: Note) -> Violation:
    """Return the violation for a stale context, dashboard or project."""
    age = age_in_days(snapshot, note)
    if age is None:
        problem = "Not reviewed for too long"
    elif age < 0:
        problem = "Its date is far in the future"
    else:
        problem = f"Last updated {age} days ago"
    advice = "Bring it up to date, or set `reviewed` to today's date if it still holds."
    return Violation(note.path, note.properties.line("updated"), f"{problem}. {advice}")
