"""Compute the record that the index keeps for a note's text. No secret is part of it."""

import marshal
import zlib
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from contextos_vault.markdown.blocks import Kind
from contextos_vault.markdown.dates import ISO_DATE
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import likely_targets
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import fold, plain, without_prefix
from contextos_vault.search.index.backend import NoteEntry, PassageEntry
from contextos_vault.search.index.passages import Passage, passages_of
from contextos_vault.search.index.terms import plain_terms, terms_of
from contextos_vault.vault.cache import DIGEST_LENGTH, digest_of
from contextos_vault.vault.content.logs import entry_date
from contextos_vault.vault.content.sessions import read_importance
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.secrets import lines_to_scan, redacted, secrets_in

# This is part of every note key. Raise it with any change to how notes are cut or terms are made,
# so that the index is built again.
VERSION = 3

_LABEL = lazy_pattern(r"([^:.!?]{1,40})::? ")
_MAX_EMBEDDED = 2000  # characters; a small model reads no more


class IndexRecord(NamedTuple):
    """Holds all that scoring needs of a note, in flat lists that load quickly.

    Passages and sections count from 0. A section is a run of passages that no heading divides.
    Its *header terms* are those of the headings above it and of the note's name and properties.
    The fields are stored by position.
    """

    blocks: list[tuple[Kind, int, int, int]]  # the top blocks: kind, start, end and level
    pieces: list[tuple[int, int]]  # for each passage: its block, and its number in that block
    terms: str  # of all passages in order, each term with a space on both sides
    offsets: list[int]  # where each passage starts in `terms`, and then where the last one ends
    lengths: list[int]  # the number of terms in each passage
    labels: dict[int, str]  # by passage: the terms of the "Name:" or "Key:" that opens it
    keys: str  # the passage keys, joined with nothing between
    section_starts: list[int]  # each section's first passage, and then the number of passages
    header_terms: list[str]  # for each section, spaced like `terms`
    heading_days: list[int]  # for each section: its nearest dated heading's ordinal, or 0
    link_targets: dict[str, str]  # the note's link targets, one a line, by their `link_name`
    is_pinned: bool
    importances: dict[int, float]  # by passage, where one was given

    @classmethod
    def unpack(cls, data: bytes) -> "IndexRecord | None":
        """Return the record that `pack` stored, or None if the data is damaged."""
        is_intact = len(data) > 4 and data[:4] == zlib.crc32(data[4:]).to_bytes(4)
        return cls(*marshal.loads(data[4:])) if is_intact else None

    def pack(self) -> bytes:
        """Return the record as bytes, after a checksum."""
        data = marshal.dumps(tuple(self), 4)  # a version that every later Python reads
        return zlib.crc32(data).to_bytes(4) + data

    def to_entry(self, note_key: str) -> NoteEntry:
        """Return what a back end stores. A passage is found by its header terms as well."""
        sections = zip(pairwise(self.section_starts), self.header_terms, strict=True)
        passages = [
            PassageEntry(self.passage_key(number), self.passage_terms(number) + header_terms)
            for (first, end), header_terms in sections
            for number in range(first, end)
        ]
        return NoteEntry(note_key, passages, self.pack())

    def passage_key(self, number: int) -> str:
        """Return the key under which a passage's vector is stored."""
        return self.keys[number * DIGEST_LENGTH : (number + 1) * DIGEST_LENGTH]

    def passage_terms(self, number: int) -> str:
        """Return the terms of a passage's own text, each with a space on both sides."""
        return self.terms[self.offsets[number] : self.offsets[number + 1]]


def note_key(path: str, text_digest: str, never_store: Sequence[str]) -> str:
    """Return the key under which a note is indexed: a digest of all that its record depends on."""
    return digest_of(f"{VERSION} {never_store} {_title_of(path)}\n{text_digest}")


def build_record(note: PublicNote, never_store: Sequence[str]) -> IndexRecord:
    """Parse a note and return its record, with secrets masked before any term is made."""
    needs_redaction = _needs_redaction(note, never_store)

    def redact(text: str) -> str:
        return redacted(text, never_store) if needs_redaction else text

    title = redacted(_title_of(note.path), never_store)
    note_terms = terms_of(f"{title} {_property_values(note, never_store)}")
    subject = _subject(note, never_store)
    block_numbers = {block.start: number for number, block in enumerate(note.top_blocks)}
    pieces, terms, lengths, keys = [], [], [], []
    section_starts, header_terms, heading_days = [], [], []
    labels = {}
    current_section: Section | None = None
    prefix = ""
    for number, passage in enumerate(passages_of(note)):
        section = note.section_at(passage.block.start)
        if number == 0 or section is not current_section:
            current_section = section
            lineage = section.lineage if section else []
            headings = [plain(redact(ancestor.title)) for ancestor in lineage]
            prefix = _embedding_prefix(subject, headings[:1])
            section_starts.append(number)
            header_terms.append(_spaced(sorted({*note_terms, *plain_terms(" ".join(headings))})))
            heading_days.append(next((d.toordinal() for d in map(entry_date, lineage) if d), 0))
        text = plain(without_prefix(redact(passage.text)))
        passage_terms = plain_terms(text)
        if label := _LABEL.match(text):
            labels[number] = " ".join(sorted(set(plain_terms(label[1]))))
        pieces.append((block_numbers[passage.block.start], passage.number))
        terms.append(_spaced(passage_terms))
        lengths.append(len(passage_terms))
        keys.append(digest_of(prefix + text[:_MAX_EMBEDDED]))
    importance = read_importance(note.properties.text("importance"))
    return IndexRecord(
        blocks=[(block.kind, block.start, block.end, block.level) for block in note.top_blocks],
        pieces=pieces,
        terms="".join(terms),
        offsets=[0, *accumulate(map(len, terms))],
        lengths=lengths,
        labels=labels,
        keys="".join(keys),
        section_starts=[*section_starts, len(pieces)],
        header_terms=header_terms,
        heading_days=heading_days,
        link_targets=_link_targets(redact(note.text)),
        is_pinned=fold(note.properties.text("pinned")) in ("true", "yes"),
        importances={} if importance is None else dict.fromkeys(range(len(pieces)), importance),
    )


def embedding_text(passage: Passage, never_store: Sequence[str]) -> str:
    """Return a passage as an embedding model gets it: redacted, after its subject and heading."""
    headings = [plain(redacted(section.title, never_store)) for section in passage.headings[-1:]]
    text = plain(without_prefix(redacted(passage.text, never_store)))
    return _embedding_prefix(_subject(passage.note, never_store), headings) + text[:_MAX_EMBEDDED]


def link_name(target: str) -> str:
    """Return the folded file name, without `.md`, of a link's target or of a path."""
    return fold(target.rpartition("/")[2]).removesuffix(".md")


def _needs_redaction(note: Note, never_store: Sequence[str]) -> bool:
    """Return whether the note has any secret or forgotten sentence, as few do."""
    for number in lines_to_scan(note.lines, never_store):
        if any(secrets_in(note.lines[number], never_store)):
            return True
    return has_forgotten(note.text, never_store)


def _title_of(path: str) -> str:
    """Return a note's name, or its folder's name for a note such as `_context` or `_index`."""
    folder, _, name = path[: -len(".md")].rpartition("/")
    return folder.rpartition("/")[2] if name.startswith("_") and folder else name


def _subject(note: Note, never_store: Sequence[str]) -> str:
    """Return the note's title without any date."""
    return redacted(ISO_DATE.sub("", _title_of(note.path)).strip(), never_store)


def _embedding_prefix(subject: str, headings: list[str]) -> str:
    """Return "Subject, Heading: ", which tells a model what a passage is about."""
    prefix = ", ".join(part for part in (subject, *headings) if part)
    return f"{prefix}: " if prefix else ""


def _link_targets(text: str) -> dict[str, str]:
    by_name: dict[str, list[str]] = {}
    for target in sorted(likely_targets(text)):
        by_name.setdefault(link_name(target), []).append(target)
    return {name: "\n".join(targets) for name, targets in by_name.items()}


def _spaced(terms: list[str]) -> str:
    return f" {' '.join(terms)} "


def _property_values(note: Note, never_store: Sequence[str]) -> str:
    """Return the values of the note's properties as one text, without dates and numbers.

    A value is redacted together with its name, which may be what makes it a secret.
    """
    lines = [
        f"{name}: {value}"
        for name in note.properties.values
        for value in note.properties.texts(name)
        if not ISO_DATE.match(value) and not value.isdigit()
        if name != "importance" or read_importance(value) is None
    ]
    masked = redacted("\n".join(lines), never_store).split("\n")
    return " ".join(line.partition(": ")[2] for line in masked)[:_MAX_EMBEDDED]
