"""Writing statements into a journal or a meeting note, and carrying them on to their domains.

The note is their source. The distillation does the carrying, so they get the same care, and the
same link back, as a line that the person typed there.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from contextos_vault.editing.distill.report import Action, DistillReport
from contextos_vault.editing.distill.run import distill
from contextos_vault.markdown.note import Note
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain, DomainOrProject, choice, domains, projects
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.snapshot import Snapshot


def open_domains(snapshot: Snapshot) -> list[Domain]:
    """Those whose context may be read."""
    return [domain for domain in domains(snapshot) if snapshot.note(domain.context)]


def open_owners(snapshot: Snapshot) -> list[DomainOrProject]:
    """Return the domains and live projects whose notes may be read."""
    live = [p for p in projects(snapshot) if p.is_live and snapshot.note(p.home)]
    return [*open_domains(snapshot), *live]


def domains_among(snapshot: Snapshot, owners: Iterable[DomainOrProject]) -> list[Domain]:
    wanted = set(owners)
    return [domain for domain in open_domains(snapshot) if domain in wanted]


def domains_of(snapshot: Snapshot, note: Note) -> list[Domain]:
    return domains_among(snapshot, Router(snapshot).of_note(note))


def tag_of(name: str) -> str:
    return f"#domain/{choice(name)}"


@contextmanager
def carried(run: Run, touched: list[Domain], said: list[str], *, now: bool) -> Iterator[None]:
    """What is written inside reaches the `touched` domains, and `said` gets a line for each.

    What waited from before goes first, so that it is in order, and is no part of the answer.
    """
    if touched:
        distill(run.draft, touched)
        run.checked_from = run.snapshot
    yield
    if touched:
        said += deeds_in(distill(run.draft, touched, just_said=now))


def deeds_in(report: DistillReport) -> list[str]:
    """Less what is no news: a task's copy, and remarks that each distillation repeats."""
    said = []
    for outcome in (*report.domains, *report.projects):
        deeds = [pair for pair in outcome.deeds if pair[0] is not Action.TASK_KNOWN]
        if parts := outcome.notes if outcome.skipped else replace(outcome, deeds=deeds).summary():
            said.append(f"{outcome.name}: {', '.join(parts)}")
    return said
