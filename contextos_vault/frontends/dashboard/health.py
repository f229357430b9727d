"""Build the Health view: the domains and their sizes, the findings, and the `[confirm]` lines."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import date, timedelta
from functools import lru_cache
from hashlib import sha256
from itertools import groupby

from contextos_vault.editing.confirms import text_to_reject
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.remedies import changed_meanwhile
from contextos_vault.errors import InputError, VaultError
from contextos_vault.frontends.dashboard.buttons import STALE_RULES, finding_buttons
from contextos_vault.frontends.dashboard.inline_text import Json, spans
from contextos_vault.frontends.dashboard.wording import HINT_BUTTONS, for_page
from contextos_vault.hints import Message
from contextos_vault.markdown.dates import days_ago, first_iso_date
from contextos_vault.markdown.note import Note
from contextos_vault.setup.upgrade import upgrade
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.journal import ChangeRecord, Journal
from contextos_vault.vault.content.confirms import Unconfirmed, unconfirmed_lines
from contextos_vault.vault.content.conflicts import conflict_copies
from contextos_vault.vault.content.domains import Domain, domains
from contextos_vault.vault.content.journals import FULL_REPORT, notes_by_day
from contextos_vault.vault.content.status import domain_health
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.generated import generated_blocks
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import note_tokens
from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.registry import RULES
from contextos_vault.vault.validation.validate import validate

_MAX_LISTED = 200  # of each rule's findings, and of the lines to confirm
_LOOK_BACK = timedelta(weeks=26)
# A line of a distillation report: a domain, and its context's size before and after.
_REPORTED_SIZES = re.compile(r"- \*\*(.+)\*\*: [\w-]+, (\d[\d,]{0,11}) → (\d[\d,]{0,11}) tokens")

SizeOnDay = tuple[date, int]  # in tokens


def health_view(snapshot: Snapshot, journal: Journal) -> Json:
    """Return the data of the Health view. `journal` is the undo history."""
    validation = validate(snapshot)
    to_confirm = unconfirmed_lines(snapshot)
    return {
        "today": str(snapshot.today),
        "unread": unread_queue(snapshot).summary,
        "limit": snapshot.settings.context_limit,
        "stale_after": snapshot.settings.stale_days["context"],
        "domains": list(_domain_rows(snapshot, _SizeHistory(snapshot, journal))),
        "can_upgrade": _can_upgrade(snapshot),
        "is_set_up": snapshot.layout.is_contextos,
        "summary": validation.summary(),
        "rules": [
            {
                "rule": rule,
                "severity": findings[0].severity,
                "description": spans(snapshot, RULES[rule].description),
                "count": len(findings),
                "findings": [_finding_row(snapshot, found) for found in findings[:_MAX_LISTED]],
            }
            for rule, findings in validation.by_rule().items()
        ],
        "confirm": [_confirm_row(snapshot, item) for item in to_confirm[:_MAX_LISTED]],
        "confirm_count": len(to_confirm),
    }


def conflict_view(snapshot: Snapshot, path: str) -> Json:
    """Return a conflict copy, with a hash `seen` of what is shown of it."""
    for copy in conflict_copies(snapshot):
        if copy.path == path:
            return asdict(copy) | {"seen": sha256(ascii(copy).encode()).hexdigest()}
    raise changed_meanwhile(path)


class _SizeHistory:
    """Gives each context's size over time, from records that are kept anyway.

    Distillation reports travel with the vault. Undo copies are finer, but only on this computer.
    """

    def __init__(self, snapshot: Snapshot, journal: Journal) -> None:
        self._today = snapshot.today
        self._journal = journal
        self._reported = list(_reported_sizes(snapshot))
        self._records: Sequence[ChangeRecord] = []
        with suppress(InputError):  # the Changes view says what is wrong with the history
            self._records = journal.done()

    def sizes_of(self, domain: Domain, current: int) -> list[SizeOnDay]:
        """Return a context's recent sizes, oldest first and ending on its `current` size today."""
        from_copies = [
            (date.fromisoformat(record.time[:10]), tokens)
            for record in reversed(self._records)
            if domain.context in record.paths
            for tokens in _sizes_of_copies(self._journal, record, domain.context)
        ]
        days_with_copies = {day for day, _ in from_copies}
        from_reports = [
            (day, tokens)
            for name, (day, tokens) in self._reported
            if name == domain.name and day not in days_with_copies
        ]
        sizes = sorted([*from_reports, *from_copies], key=lambda size: size[0])
        first_day = self._today - _LOOK_BACK
        recent = [(day, tokens) for day, tokens in sizes if first_day <= day <= self._today]
        return [size for size, _ in groupby([*recent, (self._today, current)])]  # without repeats


def _reported_sizes(snapshot: Snapshot) -> Iterator[tuple[str, SizeOnDay]]:
    """Yield a domain's name with each size that a recent weekly journal's report gives for it."""
    for monday, path in notes_by_day(snapshot, Kind.WEEKLY).items():
        note = snapshot.note(path) if snapshot.today - monday <= _LOOK_BACK else None
        if note is None:
            continue
        for block in generated_blocks(note):
            if block.name.startswith(FULL_REPORT):
                yield from _sizes_in_report(
                    note.lines[block.lines.start + 1 : block.lines.stop - 1]
                )


def _sizes_in_report(lines: Sequence[str]) -> Iterator[tuple[str, SizeOnDay]]:
    """Yield each domain's size before and after a distillation, on the report's first date."""
    report_day = next((day for day in map(first_iso_date, lines) if day), None)
    if report_day is None:
        return
    for line in lines:
        if match := _REPORTED_SIZES.match(line):
            name, before, after = match.groups()
            for size in (before, after):
                yield name, (report_day, int(size.replace(",", "")))


@lru_cache(maxsize=4096)
def _sizes_of_copies(journal: Journal, record: ChangeRecord, path: str) -> list[int]:
    """Return the tokens in each undo copy that a change kept of a file."""
    try:
        copies = journal.copies_of(record, path)
        return [note_tokens(Note(path, decode(data).text)) for data in copies]
    except UnreadableError:
        return []


def _domain_rows(snapshot: Snapshot, history: _SizeHistory) -> Iterator[Json]:
    for domain, health in zip(domains(snapshot), domain_health(snapshot), strict=True):
        sizes = [] if health.tokens is None else history.sizes_of(domain, health.tokens)
        yield asdict(health) | {
            "age": health.age,
            "reviewed": _last_review(snapshot, domain),
            "path": domain.context if snapshot.exists(domain.context) else None,
            "sizes": [{"day": str(day), "tokens": tokens} for day, tokens in sizes],
        }


def _last_review(snapshot: Snapshot, domain: Domain) -> str | None:
    """Return a phrase such as "reviewed 2 days ago", if the review is later than the update."""
    note = snapshot.note(domain.context)
    if note is None:
        return None
    reviewed = note.properties.date("reviewed")
    if reviewed is None or reviewed <= (note.properties.date("updated") or date.min):
        return None
    return f"reviewed {days_ago((snapshot.today - reviewed).days)}"


def _finding_row(snapshot: Snapshot, finding: Finding) -> Json:
    """Return a finding with its buttons. Its message quotes notes, and so is not read as markup."""
    pieces = []
    for span in finding.with_hints.spans:
        button = HINT_BUTTONS.get(span.hint) if span.hint else None
        pieces.append({"text": for_page(Message(span)), "button": button})
    return asdict(finding) | {
        "message": for_page(finding.with_hints),
        "pieces": pieces,
        "buttons": finding_buttons(snapshot, finding),
        "exists": snapshot.exists(finding.path),
        "body": _body_of(snapshot, finding.path) if finding.rule in STALE_RULES else "",
    }


def _body_of(snapshot: Snapshot, path: str) -> str:
    """Return a public note's text without its properties, to be read before it is vouched for."""
    note = snapshot.note(path)
    return snapshot.redact("\n".join(note.lines[note.properties.end :])).strip() if note else ""


def _can_upgrade(snapshot: Snapshot) -> bool:
    """Return whether an upgrade would change a note."""
    draft = Draft(snapshot, by_owner=True)
    try:
        upgrade(draft)
    except VaultError:  # the vault is not set up, or a finding says what is wrong
        return False
    return any(path.endswith(".md") for path in draft.change("").paths)


def _confirm_row(snapshot: Snapshot, item: Unconfirmed) -> Json:
    """Return a `[confirm]` line, with what rejecting it would remove."""
    note = snapshot.note(item.path)
    rejected = text_to_reject(note, item.line - 1) if note else None
    first, *others = rejected or [item.text]
    is_whole_line = first.strip() == item.text.strip()
    return {
        "can_reject": bool(rejected),
        "only": None if is_whole_line else spans(snapshot, first, item.path),
        "with_it": [spans(snapshot, line.strip(), item.path) for line in others if line.strip()],
        "id": item.id,
        "path": item.path,
        "line": item.line,
        "spans": spans(snapshot, item.text, item.path),
    }
