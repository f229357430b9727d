"""Collect what the vault knows of a repository's project: its goal, its decisions and its log."""

from collections.abc import Iterator
from typing import NamedTuple

from contextos_vault.editing.distill.evidence import recent_decisions
from contextos_vault.markdown.dates import first_iso_date
from contextos_vault.markdown.text import clipped, words
from contextos_vault.search.index.passages import passages_of
from contextos_vault.vault.content.domains import Project
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.facts import bare_value
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

_GOAL_HEADINGS = {"goal", "goals", "objective", "purpose"}
_MAX_LENGTH = 700  # characters, so that a long goal leaves room for the decisions
_MAX_LOG_ENTRIES = 3  # other than decisions


class HistoryLine(NamedTuple):
    """Holds one item of a project's history. Its path is empty if it comes from no note."""

    path: str
    line: int
    text: str


def project_history(snapshot: Snapshot, project: Project, note: PublicNote) -> list[HistoryLine]:
    """Return the goal, the decisions with the newest first, and the last few entries of the log.

    `note` is the project's own note.
    """
    vocabulary = snapshot.settings.vocabulary
    goals, decisions, log = [], [], []
    for passage in passages_of(note):
        item = HistoryLine(note.path, passage.line, passage.text)
        kinds = set(map(vocabulary.kind_of, passage.headings))
        label = passage.text.partition(":")[0].rpartition("—")[2]  # in `**date** — Decision: …`
        if any(words(section.title) in _GOAL_HEADINGS for section in passage.headings):
            goals.append(item)
        elif "decisions" in kinds or vocabulary.marker(label) == "decision":
            decisions.append(item)
        elif "log" in kinds:
            log.append(item)
    decisions += _undistilled_decisions(
        snapshot, project, words(" ".join(item.text for item in passages_of(note)))
    )
    history = [*_newest_first(decisions), *_newest_first(log)[:_MAX_LOG_ENTRIES]]
    if goals:
        history.insert(0, goals[0]._replace(text=f"Goal: {' '.join(goal.text for goal in goals)}"))
    return [
        item._replace(text=clipped(snapshot.redact(item.text), _MAX_LENGTH)) for item in history
    ]


def _undistilled_decisions(
    snapshot: Snapshot, project: Project, note_words: str
) -> Iterator[HistoryLine]:
    """Yield the project's decisions in recent journals and meetings that its note still lacks."""
    router = Router(snapshot)
    for item in recent_decisions(snapshot):
        is_for_project = project in router.route(item.note, item.lines)
        if is_for_project and words(bare_value(item.text)) not in note_words:
            text = f"**{item.day}** — Decision: {item.text}"
            yield HistoryLine(item.note.path, item.lines[0] + 1, text)


def _newest_first(items: list[HistoryLine]) -> list[HistoryLine]:
    return sorted(items, key=lambda item: str(first_iso_date(item.text[:30]) or ""), reverse=True)
