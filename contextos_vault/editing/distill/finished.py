"""Finished tasks as evidence. Those filed in earlier weeks are not parsed and routed again."""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain

from contextos_vault.markdown.note import Note, Section
from contextos_vault.vault.cache import digest_of
from contextos_vault.vault.content.domains import Owner
from contextos_vault.vault.content.evidence import linked_names, owners_of
from contextos_vault.vault.content.line_codes import LineCodes
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.tasks import completed_sections, finished_on, tasks_on
from contextos_vault.vault.content.vault_items import Item, ItemKind
from contextos_vault.vault.link_cache import Memo
from contextos_vault.vault.snapshot import Snapshot

# The names that a section links to. For each task its line in the section, its day's ordinal or 0,
# its code and its owners' homes.
_Filed = tuple[tuple[int, ...], list[tuple[int, int, str, list[str]]]]


class Finished:
    def __init__(self, snapshot: Snapshot, router: Router, note: Note) -> None:
        self._snapshot, self._router, self._note = snapshot, router, note
        filed = completed_sections(note, snapshot.settings.vocabulary)
        self._filed = {number for section in filed for number in section.lines}

    def all(self) -> Iterator[Item]:
        return self._on(range(len(self._note.lines)))

    def unfiled(self) -> Iterator[Item]:
        return self._on(n for n in range(len(self._note.lines)) if n not in self._filed)

    def filed(self, memo: Memo) -> list[tuple[Item, set[Owner]]]:
        """With their owners. Each has only its `code` until it is made `whole`."""
        note, router, found = self._note, self._router, []
        owners: list[Owner] = [*router.domains, *router.projects]
        by_home = {owner.home: owner for owner in owners}
        basis = ascii(sorted(owner.home for owner in router.of_note(note)))
        known: dict[str, _Filed] = memo.get(note.path, basis) or {}
        kept: dict[str, _Filed] = {}
        ends = [*(section.start for section in note.sections[1:]), len(note.lines)]
        for section, end in zip(note.sections, ends, strict=False):
            if section.start in self._filed:
                key = self._digest(section, end)
                kept[key] = known.get(key) or self._read(section, end)
                for offset, ordinal, code, homes in kept[key][1]:
                    day = date.fromordinal(ordinal) if ordinal else self._snapshot.today
                    lines = (section.start + offset,)
                    item = Item(ItemKind.DONE, note, day, lines, is_dated=bool(ordinal), code=code)
                    found.append((item, {by_home[home] for home in homes}))
        if kept.keys() != known.keys():
            linked = tuple({code for names, _ in kept.values() for code in names})
            memo.put(note.path, basis, linked, kept)
        return found

    def whole(self, item: Item) -> Item:
        return next(self._on(item.lines)) if item.code else item

    def _on(self, numbers: Iterable[int]) -> Iterator[Item]:
        note = self._note
        for task in (task for task in tasks_on(note, numbers) if task.is_done):
            day = finished_on(note, task)
            # Freshly ticked is today. Filed with no date could be any time.
            is_dated = bool(day) or task.line not in self._filed
            day, lines = day or self._snapshot.today, (task.line,)
            yield Item(ItemKind.DONE, note, day, lines, task.title, task=task, is_dated=is_dated)

    def _read(self, section: Section, end: int) -> _Filed:
        codes = LineCodes(self._snapshot.index)
        return linked_names(self._note, _bearing_on(section, end)), [
            (
                item.lines[0] - section.start,
                item.day.toordinal() if item.is_dated else 0,
                codes.of(self._note, item.lines[0]),
                [owner.home for owner in owners_of(self._router, item)],
            )
            for item in self._on(range(section.start, end))
        ]

    def _digest(self, section: Section, end: int) -> str:
        numbers, note = _bearing_on(section, end), self._note
        texts = (lines[number] for lines in (note.lines, note.visible) for number in numbers)
        return digest_of("\n".join([str(end - section.start), *texts]))


def _bearing_on(section: Section, end: int) -> list[int]:
    """The section's own lines, then the headings around it."""
    headings = (range(outer.start, outer.body) for outer in section.lineage[1:])
    return list(chain(range(section.start, end), *headings))
