"""Find the public domains, and bring them the statements that an answer writes in a note.

A statement is first written in a journal or meeting note, which becomes its source. Distillation
then takes it to its domain, with the same checks and the same link back as a line that the user
typed.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from contextos_vault.editing.distill.report import Action, DistillReport
from contextos_vault.editing.distill.run import distill
from contextos_vault.markdown.note import Note
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import (
    Domain,
    DomainOrProject,
    projects,
    public_domains,
)
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.snapshot import Snapshot


def public_domains_and_projects(snapshot: Snapshot) -> list[DomainOrProject]:
    """Return the domains and live projects whose notes may be read."""
    live = [p for p in projects(snapshot) if p.is_live and snapshot.note(p.home)]
    return [*public_domains(snapshot), *live]


def domains_among(snapshot: Snapshot, owners: Iterable[DomainOrProject]) -> list[Domain]:
    """Return the public domains that are among `owners`, in the vault's order."""
    candidates = set(owners)
    return [domain for domain in public_domains(snapshot) if domain in candidates]


def domains_of(snapshot: Snapshot, note: Note) -> list[Domain]:
    """Return the public domains that a note is about."""
    return domains_among(snapshot, Router(snapshot).of_note(note))


@contextmanager
def propagating(
    run: Run, touched: list[Domain], messages: list[str], *, just_said: bool
) -> Iterator[None]:
    """Distill what is written inside the block into the `touched` domains.

    `messages` gains a line for each domain that changed. `just_said` marks the statements as the
    user's latest word. Earlier notes are distilled first, so that the order is kept and their
    problems are not blamed on the answer.
    """
    if touched:
        distill(run.draft, touched)
        run.checked_from = run.snapshot
    yield
    if touched:
        messages += summarize_distillation(distill(run.draft, touched, just_said=just_said))


def summarize_distillation(report: DistillReport) -> list[str]:
    """Return a line for each domain or project that changed or was skipped.

    Tasks that were listed already, and remarks that every distillation repeats, are left out.
    """
    lines = []
    for outcome in (*report.domains, *report.projects):
        actions = [pair for pair in outcome.deeds if pair[0] is not Action.TASK_KNOWN]
        parts = outcome.notes if outcome.skipped else replace(outcome, deeds=actions).summary()
        if parts:
            lines.append(f"{outcome.name}: {', '.join(parts)}")
    return lines
