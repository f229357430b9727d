"""Build the queue of unread passages: what the user wrote, and no reader or marker dealt with.

Unread is the default. Only what has been read is stored, so a lost record makes a passage come
back, and never makes one disappear.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import counted
from contextos_vault.vault.content.conflicts import merge_conflict_notice
from contextos_vault.vault.content.domains import DomainOrProject, domains, project_in
from contextos_vault.vault.content.inbox import INBOX_QUESTION, inbox_items, misplaced_lines
from contextos_vault.vault.content.items import ItemKind
from contextos_vault.vault.content.journals import (
    WEEK,
    day_of,
    days_of,
    first_reported_week,
    last_closed_week,
    set_up_day,
)
from contextos_vault.vault.content.ledger import (
    Baseline,
    Ledger,
    asked_passage_ids,
    ledger_start_days,
)
from contextos_vault.vault.content.review_lists import ReviewLists
from contextos_vault.vault.content.source_passages import (
    SourcePassage,
    passages_from_rows,
    rows_by_note,
    source_paths,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.snapshot import Snapshot

QUESTION_ROW = lazy_pattern(r"- (?:\[\[.*?\]\]|\[.*?\]\(.*?\)): (?P<text>.+) %% (?P<id>\w+) %%\s*")
HOW_TO_FILE = Message(Hint.FILE_NOTES, ".")
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class UnreadQueue:
    """Holds the passages that wait for a reader, oldest first."""

    passages: list[SourcePassage] = field(default_factory=list)
    backlog: list[SourcePassage] = field(default_factory=list)  # from before the vault was set up
    questions: Mapping[str, str] = field(default_factory=dict)  # for the user, by passage id
    problems: list[str] = field(default_factory=list)  # a sentence for each text that is left out
    unreadable: int = 0  # unreadable notes that may be newer than the backlog
    conflict: str = ""  # words on the notes that have a merge conflict
    is_adopted: bool = False  # the contexts were drafted without the backlog, so they lack its news

    @property
    def oldest(self) -> date | None:
        return self.passages[0].day if self.passages else None

    @property
    def summary(self) -> str:
        """Return a phrase such as "3 unread passages, the oldest from 2026-03-09", or ""."""
        if not self.passages:
            return ""
        which = "the oldest from" if len(self.passages) > 1 else "from"
        return f"{counted(len(self.passages), 'unread passage')}, {which} {self.oldest}"

    @property
    def warning(self) -> str:
        """Return the line that is served with every context while it may be outdated, or ""."""
        unreadable = f"{counted(self.unreadable, 'note')} cannot be read" if self.unreadable else ""
        earlier = ""
        if self.is_adopted and self.backlog:
            earlier = f"a backlog of {counted(len(self.backlog), 'unfiled passage')}"
            earlier += f", the newest from {self.backlog[-1].day}"
        reasons = "; ".join(filter(None, [self.summary, earlier, unreadable, self.conflict]))
        return f"May be outdated: {reasons}.\n" if reasons else ""

    def routed_to(self, owner: DomainOrProject) -> list[SourcePassage]:
        """Return the passages that are routed to a domain or a project."""
        return [passage for passage in self.passages if owner.home in passage.homes]


def unread_queue(snapshot: Snapshot) -> UnreadQueue:
    """Return the queue. A vault with no domains has none, since nothing could be filed there."""
    if not domains(snapshot):
        return UnreadQueue(conflict=merge_conflict_notice(snapshot))
    return snapshot.cached(_build_queue, snapshot.today)


def ledger_of_read_passages(snapshot: Snapshot) -> Ledger:
    """Return the ledger of the passages that have been read. Its `since` is when filing began."""
    days = ledger_start_days(snapshot)
    if not days:
        closed = last_closed_week(snapshot)
        days = [first_window_day(snapshot, domain, closed) for domain in domains(snapshot)]
        # If the ledgers are lost, the first report still tells when the toolkit was in use.
        if monday := first_reported_week(snapshot):
            days.append(monday)
    return Ledger(snapshot, "read", min(days, default=snapshot.today))


def first_window_day(snapshot: Snapshot, owner: DomainOrProject, closed: date | None) -> date:
    """Return the first day whose notes may be news to a domain or project that has no ledger.

    `closed` is the Monday of the last closed week.
    """
    home = snapshot.metadata.get(owner.home)
    updated = home.properties.date("updated") if home else None
    if closed:
        first = min(closed + WEEK, snapshot.today, (updated or date.max - _DAY) + _DAY)
    else:
        # With no closed week to go by, the day of `updated` counts: a new vault's first day.
        first = min(updated, snapshot.today) if updated else date(1970, 1, 1)
    # What was written before a vault was adopted is its backlog, whatever its notes' dates say.
    return max(first, set_up_day(snapshot)) if snapshot.layout.own else first


def unrecorded_passages(snapshot: Snapshot, ledger: Ledger) -> Iterator[SourcePassage]:
    """Yield the passages that `ledger` lacks, of the public notes up to today."""
    metadata = snapshot.metadata
    private = snapshot.private_paths
    paths = [p for p in source_paths(snapshot) if metadata[p].digest and p not in private]
    days = days_of(snapshot, [path for path in paths if snapshot.kind(path) is not Kind.LOG])
    paths = [path for path in paths if (days.get(path) or date.min) <= snapshot.today]
    for path, rows in rows_by_note(snapshot, paths).items():
        day = days.get(path)
        codes = [row.code for row in rows]
        if not ledger.has_taken(path, day or snapshot.today, " ".join(codes)):
            unknown = ledger.unknown_codes(path, day or snapshot.today, dict(enumerate(codes)))
            passages = passages_from_rows(snapshot, path, day, rows)
            yield from (passages[index] for index in sorted(unknown))


def _build_queue(snapshot: Snapshot, _today: date) -> UnreadQueue:
    """Return the queue. The day is an argument only so that it is part of the cache's key."""
    ledger = ledger_of_read_passages(snapshot)
    passages, backlog = _unread_and_backlog(snapshot, ledger)
    questions = _questions(snapshot)
    for passage, question in _inbox_passages(snapshot):
        passages.append(passage)
        if question:
            questions[passage.id] = question
    for group in (passages, backlog):
        group.sort(key=lambda passage: (passage.day, passage.is_in_inbox, passage.path))
    waiting = {passage.id for passage in (*passages, *backlog)} if questions else set()
    unreadable = list(_unreadable_notes(snapshot, ledger.since))
    return UnreadQueue(
        passages=passages,
        backlog=backlog,
        questions={key: text for key, text in questions.items() if key in waiting},
        problems=[*(problem for problem, _ in unreadable), *_misplaced_inbox_text(snapshot)],
        unreadable=sum(is_new for _, is_new in unreadable),
        conflict=merge_conflict_notice(snapshot),
        is_adopted=snapshot.layout.own is not None,
    )


def _unread_and_backlog(
    snapshot: Snapshot, ledger: Ledger
) -> tuple[list[SourcePassage], list[SourcePassage]]:
    """Return the passages written since filing began, and those from before, that nobody read."""
    review_lists = ReviewLists(snapshot)
    baseline = None  # large, and so loaded only if an old passage turns up
    unread = []
    backlog = []
    for passage in unrecorded_passages(snapshot, ledger):
        if review_lists.was_dealt_with(passage) or _was_distilled(snapshot, passage):
            continue
        if passage.day >= ledger.since or snapshot.kind(passage.path) is Kind.LOG:
            unread.append(passage)
            continue
        baseline = baseline or Baseline(snapshot)
        if baseline.has_lines(snapshot, passage.path, passage.day, passage.lines):
            backlog.append(passage)
        else:
            unread.append(passage)  # it was added to an old note
    return unread, backlog


def _was_distilled(snapshot: Snapshot, passage: SourcePassage) -> bool:
    """Return whether a marked passage has its result everywhere, though a sync left it unread."""
    if passage.kind is ItemKind.PROSE or not passage.homes:
        return False
    key = passage.path, passage.code.partition(".")[0]
    return all(key in snapshot.cached(_distilled_into, home) for home in passage.homes)


def _distilled_into(snapshot: Snapshot, home: str) -> set[tuple[str, str]]:
    """Return the source and the code of each line that a domain or project has a receipt for."""
    if snapshot.kind(home) is Kind.CONTEXT:
        name = f"domain-{home.split('/')[-2]}"
    else:
        name = f"project-{project_in(snapshot, Note(home, '')).name}"
    ledger = Ledger(snapshot, name, snapshot.today)
    lost = {(receipt.source, code) for receipt in ledger.lost for code in receipt.codes}
    return {(receipt.source, code) for receipt in ledger.receipts for code in receipt.codes} - lost


def _inbox_passages(snapshot: Snapshot) -> Iterator[tuple[SourcePassage, str]]:
    """Yield each inbox item with its question, if any. An item is unread until it leaves."""
    inbox = snapshot.layout.inbox
    seen: list[str] = []
    for item in inbox_items(snapshot):
        passage_id = digest(f"{inbox} {item.code} {seen.count(item.code)}", 8).lower()
        seen.append(item.code)
        texts = item.note.lines
        lines = tuple(
            number for number in item.lines if not INBOX_QUESTION.fullmatch(texts[number])
        )
        passage = SourcePassage(
            id=passage_id,
            path=item.note.path,
            lines=lines or tuple(item.lines),
            part=0,
            day=snapshot.today,
            kind=ItemKind.PROSE,
            code=item.code,
            imported=texts[item.lines.start].lstrip().startswith(">"),
            is_dated=False,
            is_in_inbox=True,
        )
        yield passage, item.question


def _questions(snapshot: Snapshot) -> dict[str, str]:
    """Return the open questions by passage id. One that may not be shown is a placeholder."""
    questions = dict.fromkeys(asked_passage_ids(snapshot), WITHHELD)
    if note := snapshot.note(snapshot.layout.questions):
        for line in note.lines:
            if row := QUESTION_ROW.fullmatch(line):
                questions[row["id"]] = row["text"]
    return questions


def _unreadable_notes(snapshot: Snapshot, since: date) -> Iterator[tuple[str, bool]]:
    """Yield a sentence on each unreadable note, and whether it may be newer than the backlog."""
    metadata = snapshot.metadata
    private = snapshot.private_paths
    for path in (*source_paths(snapshot), snapshot.spelled(snapshot.layout.inbox)):
        if path in metadata and not metadata[path].digest and path not in private:
            reason = snapshot.why_unreadable(path)
            is_new = (day_of(snapshot, path) or since) >= since
            yield f"{path} cannot be read, so its passages are not counted: {reason}.", is_new


def _misplaced_inbox_text(snapshot: Snapshot) -> Iterator[str]:
    """Yield a warning if the inbox has text that is not under "To Process"."""
    if lines := misplaced_lines(snapshot):
        inbox = snapshot.layout.inbox
        where = f'{inbox} has text outside "To Process", first on line {lines[0] + 1}'
        yield f"{where}. Move it under that heading to have it read."
