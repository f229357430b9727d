"""What is worked out once for a note's text, and kept in the index. Secrets are no part of it."""

import marshal
import zlib
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from contextos_vault.markdown.blocks import Kind
from contextos_vault.markdown.dates import ISO_DATE
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import likely_targets
from contextos_vault.markdown.note import Section
from contextos_vault.markdown.text import fold, plain, without_prefix
from contextos_vault.search.index.backend import Entry
from contextos_vault.search.index.passages import Passage, passages_of
from contextos_vault.search.index.terms import plain_terms, terms_of
from contextos_vault.vault.cache import DIGEST_LENGTH, digest_of
from contextos_vault.vault.content.logs import entry_date
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.secrets import redacted, secrets_in, suspect_lines

# Part of every key: a change to how notes are cut or words are read builds the index anew.
VERSION = 1
_LABEL = lazy_pattern(r"([^:.!?]{1,40})::? ")
_EMBEDDED = 2000  # characters; a small model reads no more


class IndexRecord(NamedTuple):
    """Flat, since one is loaded for each note that a query looks at. Passages count from 0."""

    blocks: list[tuple[Kind, int, int, int]]  # the top blocks: kind, start, end and level
    pieces: list[tuple[int, int]]  # for each passage: its block, and its number in that
    terms: str  # of all passages in order, each with a space on both sides
    offsets: list[int]  # where each passage's begin, and the last one's end
    lengths: list[int]  # in terms
    labels: dict[int, str]  # the terms of "Name:" or "Key:" at a passage's start
    keys: str  # for each passage, a digest of what a model is given
    # A section is a run of passages that no heading divides.
    starts: list[int]  # each one's first passage, and the last one's end
    settings: list[str]  # the terms of its headings and its note's name and properties, spaced
    days: list[int]  # of its nearest dated heading, as an ordinal, else 0
    targets: dict[str, str]  # of the note's links, a line each, by the name that they ask for
    is_pinned: bool

    @classmethod
    def unpacked(cls, data: bytes) -> "IndexRecord | None":
        """None if it is damaged."""
        is_whole = len(data) > 4 and data[:4] == zlib.crc32(data[4:]).to_bytes(4)
        return cls(*marshal.loads(data[4:])) if is_whole else None

    def packed(self) -> bytes:
        data = marshal.dumps(tuple(self), 4)  # a version that every later Python reads
        return zlib.crc32(data).to_bytes(4) + data

    def entries(self) -> list[Entry]:
        found = []
        for first, end, setting in zip(self.starts, self.starts[1:], self.settings, strict=False):
            for number in range(first, end):
                own = self.terms[self.offsets[number] : self.offsets[number + 1]]
                found.append(Entry(self.key(number), own + setting))
        return found

    def key(self, number: int) -> str:
        return self.keys[number * DIGEST_LENGTH : (number + 1) * DIGEST_LENGTH]


def note_key(path: str, digest: str, never_store: Sequence[str]) -> str:
    return digest_of(f"{VERSION} {never_store} {title_of(path)}\n{digest}")


def title_of(path: str) -> str:
    """A `_context` or an `_index` is known by its folder."""
    above, _, name = path[: -len(".md")].rpartition("/")
    return above.rpartition("/")[2] if name.startswith("_") and above else name


def record_of(note: PublicNote, never_store: Sequence[str]) -> IndexRecord:
    suspects = (note.lines[number] for number in suspect_lines(note.lines, never_store))
    has_secrets = any(any(secrets_in(line, never_store)) for line in suspects)
    has_secrets = has_secrets or has_forgotten(note.text, never_store)

    def masked(text: str) -> str:
        return redacted(text, never_store) if has_secrets else text

    title = redacted(title_of(note.path), never_store)
    names = terms_of(f"{title} {_property_values(note, never_store)}")
    subject = _subject(note, never_store)
    numbers = {block.start: number for number, block in enumerate(note.top_blocks)}
    pieces, terms, lengths, labels, keys, starts, settings, days = [], [], [], {}, [], [], [], []
    last: Section | None = None
    place = ""
    for number, passage in enumerate(passages_of(note)):
        section = note.section_at(passage.block.start)
        if section is not last or not number:
            last, above = section, section.lineage if section else []
            headings = [plain(masked(one.title)) for one in above]
            place = _place(subject, headings[:1])
            starts.append(number)
            settings.append(_spaced(sorted({*names, *plain_terms(" ".join(headings))})))
            days.append(next((day.toordinal() for day in map(entry_date, above) if day), 0))
        shown = plain(without_prefix(masked(passage.text)))
        own = plain_terms(shown)
        if label := _LABEL.match(shown):
            labels[number] = " ".join(sorted(set(plain_terms(label[1]))))
        pieces.append((numbers[passage.block.start], passage.number))
        terms.append(_spaced(own))
        lengths.append(len(own))
        keys.append(digest_of(place + shown[:_EMBEDDED]))
    return IndexRecord(
        blocks=[(block.kind, block.start, block.end, block.level) for block in note.top_blocks],
        pieces=pieces,
        terms="".join(terms),
        offsets=[0, *accumulate(map(len, terms))],
        lengths=lengths,
        labels=labels,
        keys="".join(keys),
        starts=[*starts, len(pieces)],
        settings=settings,
        days=days,
        targets=_targets(masked(note.text)),
        is_pinned=fold(note.properties.text("pinned")) in ("true", "yes"),
    )


def prose_of(passage: Passage, never_store: Sequence[str]) -> str:
    """What a model is given."""
    headings = [plain(redacted(one.title, never_store)) for one in passage.headings[-1:]]
    shown = plain(without_prefix(redacted(passage.text, never_store)))
    return _place(_subject(passage.note, never_store), headings) + shown[:_EMBEDDED]


def link_name(target: str) -> str:
    return fold(target.rpartition("/")[2]).removesuffix(".md")


def _targets(text: str) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for target in sorted(likely_targets(text)):
        found.setdefault(link_name(target), []).append(target)
    return {name: "\n".join(targets) for name, targets in found.items()}


def _subject(note: PublicNote, never_store: Sequence[str]) -> str:
    return redacted(ISO_DATE.sub("", title_of(note.path)).strip(), never_store)


def _place(subject: str, headings: list[str]) -> str:
    return f"{place}: " if (place := ", ".join(filter(None, [subject, *headings]))) else ""


def _spaced(terms: list[str]) -> str:
    return f" {' '.join(terms)} "


def _property_values(note: PublicNote, never_store: Sequence[str]) -> str:
    """A value is masked together with its name, which may be what makes it a secret."""
    pairs = ((name, v) for name in note.properties.values for v in note.properties.texts(name))
    lines = (f"{name}: {v}" for name, v in pairs if not ISO_DATE.match(v) and not v.isdigit())
    masked = redacted("\n".join(lines), never_store).split("\n")
    return " ".join(line.partition(": ")[2] for line in masked)[:_EMBEDDED]
