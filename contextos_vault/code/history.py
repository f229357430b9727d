"""What the vault knows of a repository's project: its goal, its decisions and its log."""

from collections.abc import Iterator
from typing import NamedTuple

from contextos_vault.editing.distill.evidence import noted_decisions
from contextos_vault.markdown.dates import first_iso_date
from contextos_vault.markdown.text import clipped, words
from contextos_vault.search.index.passages import passages_of
from contextos_vault.vault.content.domains import Project
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.facts import bare_value
from contextos_vault.vault.snapshot import Snapshot

_GOALS = {"goal", "goals", "objective", "purpose"}
_LONGEST = 700  # characters, so that a long goal leaves room for the decisions
_LOG_ENTRIES = 3  # other than decisions


class Remark(NamedTuple):
    path: str
    line: int
    text: str


def project_history(snapshot: Snapshot, project: Project) -> list[Remark]:
    """The goal, the decisions with the newest first, and the last few entries of the log."""
    note, vocabulary = snapshot.note(project.home), snapshot.settings.vocabulary
    if note is None:
        return []
    goal, decided, logged = [], [], []
    for passage in passages_of(note):
        kinds, text = set(map(vocabulary.kind_of, passage.headings)), passage.text
        marks = (vocabulary.marker(before.rpartition("—")[2]) for before in text.split(":")[:1])
        if any(words(section.title) in _GOALS for section in passage.headings):
            goal.append(Remark(note.path, passage.line, text))
        elif "decisions" in kinds or "decision" in marks:
            decided.append(Remark(note.path, passage.line, text))
        elif "log" in kinds:
            logged.append(Remark(note.path, passage.line, text))
    decided += _not_yet_distilled(snapshot, project, words(note.text))
    goal = [one._replace(text=f"Goal: {' '.join(part.text for part in goal)}") for one in goal[:1]]
    found = [*goal, *_newest_first(decided), *_newest_first(logged)[:_LOG_ENTRIES]]
    texts = (clipped(snapshot.redact(one.text), _LONGEST) for one in found)
    return [one._replace(text=text) for one, text in zip(found, texts, strict=True)]


def _not_yet_distilled(snapshot: Snapshot, project: Project, known: str) -> Iterator[Remark]:
    router = Router(snapshot)
    for item in noted_decisions(snapshot):
        if (
            project in router.route(item.note, item.lines)
            and words(bare_value(item.text)) not in known
        ):
            yield Remark(
                item.note.path, item.lines[0] + 1, f"**{item.day}** — Decision: {item.text}"
            )


def _newest_first(remarks: list[Remark]) -> list[Remark]:
    return sorted(
        remarks, key=lambda remark: str(first_iso_date(remark.text[:30]) or ""), reverse=True
    )
