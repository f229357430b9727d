"""Rules about a domain's three files and its dashboard."""

import re
from collections.abc import Iterator

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.domains import (
    age_in_days,
    contradictions,
    domain_at,
    domains,
    is_stale,
)
from contextos_vault.vault.content.seals import stored_seals
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import Severity, Violation, note_rule, vault_rule

_STRAY = lazy_pattern(r"domains/([^/_][^/]*)/(?:.*/)?(_log|_context)\.md", re.I)


@vault_rule("domain-missing-file", Severity.ERROR)
def domain_missing_file(snapshot: Snapshot) -> Iterator[Violation]:
    """A domain lacks its `_context.md`, `_log.md` or `_index.md`."""
    for domain in domains(snapshot):
        for path in (domain.context, domain.log, domain.dashboard):
            if not snapshot.exists(path):
                advice = "`vault init` adds it and overwrites nothing."
                if path == domain.log and stored_seals(snapshot, path):
                    advice = "It had entries, so restore it from a backup or Obsidian's trash."
                yield Violation(path, 0, f"The domain {domain.name} lacks this file. {advice}")


@vault_rule("domain-stray-log", Severity.ERROR)
def domain_stray_log(snapshot: Snapshot) -> Iterator[Violation]:
    """A second `_log.md` or `_context.md` stands under `Domains/`, where it will go stale."""
    for path in snapshot.index.kinds if snapshot.layout.is_contextos else ():
        if match := _STRAY.fullmatch(path):
            domain = domain_at(snapshot, match[1])
            home = domain.log if match[2].lower() == "_log" else domain.context
            yield Violation(path, 0, f"This belongs in {home}. Move its text there and remove it.")


@note_rule("index-stale", Severity.WARNING, Kind.DASHBOARD)
def index_stale(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A dashboard has not been updated or reviewed for more than 14 days."""
    if is_stale(snapshot, note, "index"):
        yield stale_fault(snapshot, note)


@note_rule("index-contradicts-context", Severity.WARNING, Kind.DASHBOARD)
def index_contradicts_context(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A dashboard gives another value for a key fact. The context wins."""
    domain = domain_at(snapshot, note.path.split("/")[1])
    hidden = snapshot.is_private(domain.context)
    for shown, standing in contradictions(snapshot, domain):
        values = f'"{shown.value}" here but "{standing[0].value}" in the context'
        subject = "This fact differs from the context" if hidden else f"{shown.key} is {values}"
        yield Violation(
            note.path,
            shown.line,
            f"{subject}. Correct whichever is wrong.",
            f"{standing[0].key}: {standing[0].value}",
        )


def stale_fault(snapshot: Snapshot, note: Note) -> Violation:
    age = age_in_days(snapshot, note)
    said = "Not reviewed for too long" if age is None else f"Last updated {age} days ago"
    said = "Its date is far in the future" if age is not None and age < 0 else said
    advice = "Bring it up to date, or set `reviewed` to today's date if it still holds."
    return Violation(note.path, note.properties.line("updated"), f"{said}. {advice}")
