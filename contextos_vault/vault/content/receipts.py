"""Check that what a ledger calls done has its result in the note that it was written to.

A ledger and a log are two files, and a sync may keep one computer's ledger and the other's log. So
a ledger also holds a *receipt* for each line that it caused: which lines of which source led to
which line of which note. The toolkit drops a receipt when it removes that line on purpose.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import date, timedelta
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from contextos_vault.markdown.fingerprints import fingerprint
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import encoded, targets_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import without_prefix, words
from contextos_vault.vault.content.line_codes import LineCodes
from contextos_vault.vault.facts import CONFIRM
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import possible_originals
from contextos_vault.vault.snapshot import Snapshot

KEPT_FOR = timedelta(days=90)
CITATION = "(source:"

_INBOX_DAYS = 14  # how long two computers may go without a sync
# It must not end in a backtick, or earlier releases would take it for a ledger's row.
_LINE = lazy_pattern(r"- ([0-9-]{10}) (.+?) `([\w ]+)` became `([\w.]+)` in (.+[\])])\s*")
_NEGATION = r"no|not|never|don['’]?t|won['’]?t|cannot"
_DECISIVE = lazy_pattern(rf"[0-9]|^(?:{_NEGATION})$")
_CORRECTED = lazy_pattern(rf"(?i)\b(?:[0-9]+|(?:{_NEGATION})\b)")
_PROJECT_DAY = lazy_pattern(r"^\*\*[0-9-]{10}\*\* — ")


class Receipt(NamedTuple):
    """Says that some lines of a source led to one line of another note."""

    day: str  # on which it was written, as YYYY-MM-DD
    source: str
    codes: tuple[str, ...]  # the fingerprints that ledgers hold for those lines
    result: str  # the code of the line's statement
    destination: str

    def line(self, snapshot: Snapshot) -> str:
        """Return the receipt as a line of a ledger."""
        source, destination = map(snapshot.resolver.short_link_to, (self.source, self.destination))
        codes = " ".join(self.codes)
        return f"- {self.day} {source} `{codes}` became `{self.result}` in {destination}"


def statement_of(line: str) -> str:
    """Return what a line says before it cites its source, without bullet, date and mark."""
    text = _PROJECT_DAY.sub("", without_prefix(line.partition(CITATION)[0]))
    return CONFIRM.sub("", text).strip()


def is_correction(line: str, other: str) -> bool:
    """Return whether two lines are rewordings of each other, apart from amounts and negations."""
    return is_rewording(*(_CORRECTED.sub(" ", statement_of(text)) for text in (line, other)))


def is_rewording(line: str, other: str) -> bool:
    """Return whether two lines may say the same: one only adds words, or spells some differently.

    A number or a negation that only one of them has makes them differ.
    """
    texts = (statement_of(text).split(": ", 1)[-1] for text in (line, other))
    fewer, more = sorted((set(words(text).split()) for text in texts), key=len)
    if not fewer & more or any(_DECISIVE.search(word) for word in fewer ^ more):
        return False
    return all(get_close_matches(word, more - fewer) for word in fewer - more)


def cited_lines(note: Note) -> Iterator[str]:
    """Yield the lines of a note that cite a source."""
    return (line for line in note.lines if CITATION in line)


def are_namesakes(path: str, other: str) -> bool:
    """Return whether two paths are the same, or may be versions of one note by their names."""
    return not {path, *possible_originals(path)}.isdisjoint([other, *possible_originals(other)])


def lines_citing(snapshot: Snapshot, note: Note, source: str) -> list[str]:
    """Return the lines of a note that cite this source, or a note that is named as its copy."""
    family = {source, *possible_originals(source)}
    name = min((path.rpartition("/")[2][: -len(".md")] for path in family), key=len)
    spellings = {name, quote(name), encoded(name)}
    if not any(spelling in note.text for spelling in spellings):  # as for nearly every new source
        return []
    found = []
    for line in cited_lines(note):
        citation = line.partition(CITATION)[2]
        if any(spelling in citation for spelling in spellings):
            for target in targets_in(citation)[:1]:
                path = snapshot.resolver.resolve(target, note.path)
                if path and are_namesakes(path, source):
                    found.append(line)
    return found


def lines_from_inbox(snapshot: Snapshot, note: Note, day: date) -> list[str]:
    """Return the lines of a note that may come from an inbox item of about that day.

    Two computers can each deal with one item, by filing it or by moving it into the day's journal.
    """
    days = (day + timedelta(days=step) for step in range(-_INBOX_DAYS, _INBOX_DAYS + 1))
    sources = [snapshot.layout.inbox, *filter(snapshot.exists, map(snapshot.layout.daily, days))]
    return [line for source in sources for line in lines_citing(snapshot, note, source)]


def was_captured_again(snapshot: Snapshot, line: str) -> bool:
    """Return whether the inbox and its archive have a line more than once."""
    inbox = snapshot.note(snapshot.layout.inbox)
    opening = without_prefix(line)[:12]
    alike = (other for other in inbox.lines if opening in other) if inbox else ()
    return list(map(fingerprint, alike)).count(fingerprint(line)) > 1


def is_log(snapshot: Snapshot, path: str) -> bool:
    """Return whether a note's results are meant to stay. A context's or a task list's are not."""
    return snapshot.kind(path) in (Kind.LOG, Kind.PROJECT)


def receipts_in(snapshot: Snapshot, ledger: Note) -> dict[int, Receipt]:
    """Return a ledger's receipts by line, except those whose links lead nowhere."""
    found = {}
    paths: dict[str, str | None] = {}
    for number, line in enumerate(ledger.lines):
        if "` became `" in line and (receipt := _parse(line)):
            for target in (receipt.source, receipt.destination):
                if target not in paths:
                    paths[target] = snapshot.resolver.resolve(target, ledger.path)
            source, destination = paths[receipt.source], paths[receipt.destination]
            if source and destination:
                found[number] = receipt._replace(source=source, destination=destination)
    return found


def day_of_receipt(line: str) -> str | None:
    """Return the day of a ledger's line, if it is a receipt."""
    receipt = _parse(line) if "` became `" in line else None
    return receipt.day if receipt else None


def oldest_kept(today: date) -> str:
    """Return the day of the oldest receipt that is still kept once its result has been found."""
    return str(today - KEPT_FOR)


def missing_results(snapshot: Snapshot, receipts: Iterable[Receipt]) -> set[Receipt]:
    """Return the receipts whose line is in its note neither on disk nor as planned."""
    by_destination: dict[str, list[Receipt]] = {}
    for receipt in receipts:
        by_destination.setdefault(receipt.destination, []).append(receipt)
    missing: set[Receipt] = set()
    for path, group in by_destination.items():
        on_disk = getattr(snapshot.load_from_disk(snapshot.origins.get(path, path)), "note", None)
        results = {receipt.result for receipt in group}
        notes = [note for note in (on_disk, snapshot.edited.get(path)) if note]
        for note in notes:
            results = results_not_in(snapshot, note, results)
        if notes:  # an unreadable note proves nothing
            missing.update(receipt for receipt in group if receipt.result in results)
    return missing


def lost_results(snapshot: Snapshot, receipts: Collection[Receipt]) -> set[Receipt]:
    """Return the receipts whose line was lost, and not just removed by the owner.

    A log's line is lost when it is missing. The owner freely edits any other note, so its line is
    lost only if a conflict copy of the note still has it.
    """
    lost = missing_results(snapshot, (r for r in receipts if is_log(snapshot, r.destination)))
    copied = set(snapshot.index.copies.values())
    others = (r for r in receipts if r.destination in copied and r not in lost)
    return lost | {r for r in missing_results(snapshot, others) if is_in_a_copy(snapshot, r)}


def is_in_a_copy(snapshot: Snapshot, receipt: Receipt) -> bool:
    """Return whether a conflict copy of the receipt's note has its line."""
    copies = (c for c, original in snapshot.index.copies.items() if original == receipt.destination)
    notes = filter(None, map(snapshot.note_including_private, copies))
    return any(not results_not_in(snapshot, note, {receipt.result}) for note in notes)


def results_not_in(snapshot: Snapshot, note: Note, results: set[str]) -> set[str]:
    """Return those of the codes that no line of the note has, allowing for renamed links."""
    if not results:
        return set()
    absent = note.cached(_absent, frozenset(code.partition(".")[0] for code in results))
    left = {code for code in results if code.partition(".")[0] in absent}
    if any("." in code for code in left):
        codes = LineCodes(snapshot.index)
        linking = (statement_of(line) for line in cited_lines(note))
        present = [codes.of_line(note.path, text) for text in linking if "[" in text]
        left = set(codes.match(dict(enumerate(present)), Counter(left))[1])
    return left


def _absent(note: Note, fingerprints: frozenset[str]) -> set[str]:
    """Return the fingerprints that no statement has. A log is newest first, so this ends early."""
    absent = set(fingerprints)
    for line in cited_lines(note):
        absent.discard(_statement_fingerprint(line))
        if not absent:
            break
    return absent


@lru_cache(maxsize=20_000)  # each edit of a log makes a new `Note` with nearly the same lines
def _statement_fingerprint(line: str) -> str:
    return fingerprint(statement_of(line))


@lru_cache(maxsize=20_000)
def _parse(line: str) -> Receipt | None:
    """Return a line's receipt, with the targets of its links in place of paths."""
    match = _LINE.fullmatch(line)
    if match and (source := targets_in(match[2])) and (destination := targets_in(match[5])):
        return Receipt(match[1], source[0], tuple(match[3].split()), match[4], destination[0])
    return None
