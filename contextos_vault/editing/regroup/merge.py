"""Merge one domain into another. The notes that it had go to the archive as they were."""

import posixpath
import re
from collections.abc import Collection

from contextos_vault.editing.domains import create_domain_files
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import add_under_fact
from contextos_vault.editing.links import redirect_anchors, relocate_links
from contextos_vault.editing.log import NewEntry, add_entries, log_today
from contextos_vault.editing.move import free_archive_path, move_folders, require_still_private
from contextos_vault.editing.regroup import steps
from contextos_vault.editing.sections import append_lines, end_before_subsections
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.links import anchor_key
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import counted, numbered, trim_blank, without_prefix, words
from contextos_vault.vault.content.domains import Domain, domain_named
from contextos_vault.vault.content.ledger import Ledger
from contextos_vault.vault.content.logs import entry_headings
from contextos_vault.vault.content.seals import broken_seals
from contextos_vault.vault.facts import (
    Fact,
    facts_in,
    key_facts,
    normalize_for_comparison,
    proposal_text,
)
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import REVIEW_LIST
from contextos_vault.vault.snapshot import Snapshot

_FOOTNOTE = re.compile(r"\[\^([^\]\s]+)\]")
_STANDING_SECTIONS = ("true_now", "key_facts", "open_questions", "related_domains", "current_state")


def merge_domain(draft: Draft, name: str, into: str) -> str:
    """Merge the domain `name` into the domain `into`, and return a message."""
    start = draft.snapshot
    old, new = domain_named(start, name), domain_named(start, into)
    if old == new:
        raise InputError("bad-name", f"Both names mean the domain {new.name}. Nothing was written.")
    for domain in (old, new):
        steps.require_settled(draft, domain)
    successors = _successors(start, old, new)
    _require_as_private(start, successors)
    if start.exists(old.log) and broken_seals(start, draft.open(old.log)):
        opening = f"A finished entry of {old.log} was changed. Put it back, or accept it with "
        raise RefusedError("log-rewritten", Message(opening, Hint.SEAL, ". Nothing was written."))
    aliases = draft.open(old.context).properties.texts("aliases")
    if start.note(old.dashboard):
        aliases += draft.open(old.dashboard).properties.texts("aliases")

    for path in (new.log, new.dashboard):
        create_domain_files(draft, new, only=path)
    _merge_logs(draft, old, new)
    log_today(draft, new, [f"The domain {old.name} was merged into this one."])
    clashes = _merge_contexts(draft, old, new)
    if old.dashboard in successors:
        _merge_dashboards(draft, old, new)
    _merge_ledgers(draft, old, new)
    steps.add_aliases(draft, new, [old.name, *aliases])

    before = draft.snapshot
    moves = _moves(draft, old, new, successors)
    steps.require_folders_movable(before, old, new.name, moves)
    draft.move(moves)
    for path, moved in moves.items():
        if start.is_private(path) and (path in successors or path.endswith(REVIEW_LIST)):
            draft.write(moved, set_property(draft.open(moved).text, "private", True))
    require_still_private(draft, moves)
    folders = (steps.toolkit_folders(start, domain.name) for domain in (old, new))
    hidden = [path for pair in zip(*folders, strict=True) for path in move_folders(draft, *pair)]
    report = [f"Merged {old.name} into {new.name}. Its own notes are in the archive as they were."]
    report += steps.update_references(draft, before, old, new.name, moves, successors)
    report += steps.keep_area(draft, old, new.name)
    steps.finish(draft, {old.log: new.log})
    if clashes:
        report.append(
            f"The two disagreed on {counted(clashes, 'fact')}. Both values are kept, and that of "
            f"{old.name} is marked [confirm] for you to settle."
        )
    if start.is_private(new.context) and not start.is_private(old.context):
        report.append(f"{new.name} is private, so what {old.name} knew is now private too.")
    if hidden:
        report.append(f"Hidden, so left behind: {', '.join(hidden)}.")
    return "\n".join([*report, *steps.still_named_in(draft, old.name)])


def _successors(snapshot: Snapshot, old: Domain, new: Domain) -> dict[str, str]:
    """Return the note that takes over the lines of each note. The owner's notes are not merged."""
    pairs = {old.context: new.context, old.log: new.log}
    pairs[steps.ledger_path(snapshot, old.name)] = steps.ledger_path(snapshot, new.name)
    if not any(map(snapshot.layout.is_owners, (old.dashboard, new.dashboard))):
        pairs[old.dashboard] = new.dashboard
    return {path: other for path, other in pairs.items() if snapshot.exists(path)}


def _require_as_private(snapshot: Snapshot, successors: dict[str, str]) -> None:
    for path, other in successors.items():
        if snapshot.is_private(path) and not snapshot.is_private(other):
            raise RefusedError(
                "would-unmark-private",
                f"{path} is private, and its lines would go to {other}, which is not. Nothing was "
                "written. Make both private or both public first.",
            )


def _moves(draft: Draft, old: Domain, new: Domain, merged: Collection[str]) -> dict[str, str]:
    """Return where each file goes: a merged note to the archive, and any other to `new`."""
    snapshot = draft.snapshot
    moves = {path: free_archive_path(draft, path) for path in merged}
    folders = (steps.toolkit_folders(snapshot, domain.name) for domain in (old, new))
    for folder, target in zip(*folders, strict=True):
        for path in steps.files_in(snapshot, folder):
            if path in merged:
                continue
            rest = f"/{old.name}.md" if path == old.dashboard else path[len(folder) :]
            options = numbered(*posixpath.splitext(target + rest))
            moves[path] = next(
                option
                for option in map(snapshot.spelled, options)
                if not draft.is_taken(option) and option not in moves.values()
            )
    return moves


def _lines_for(draft: Draft, source: Note, home: str, domain: Domain) -> list[str]:
    """Return a note's lines with links and footnotes that mean the same in the note `home`."""
    lines = list(source.lines)
    for number in {link.line for link in source.links}:
        lines[number] = relocate_links(draft.snapshot, lines[number], source.path, home)
    taken = set(_FOOTNOTE.findall(draft.open(home).text))
    prefix = "-".join(domain.name.split())
    for number, visible in enumerate(source.visible):
        for label in taken.intersection(_FOOTNOTE.findall(visible)):
            lines[number] = lines[number].replace(f"[^{label}]", f"[^{prefix}-{label}]")
    return lines


def _merge_logs(draft: Draft, old: Domain, new: Domain) -> None:
    """Add each entry under its own day. What has no day goes to the end."""
    log = draft.open(old.log)
    lines = _lines_for(draft, log, new.log, old)
    dated = [(day, heading) for day, heading in entry_headings(log) if day]
    entries = [
        NewEntry(
            day, heading.title, trim_blank(lines[heading.lines.start + 1 : heading.lines.stop])
        )
        for day, heading in dated
    ]
    titles = add_entries(draft, new, entries)
    used = {number for _, heading in dated for number in heading.lines} | _title_lines(log)
    rest = [lines[n] for n in range(log.properties.end, len(lines)) if n not in used]
    if rest := trim_blank(rest):
        target = draft.open(new.log)
        block = [f"## From the log of {old.name}", "", *rest]
        draft.write(new.log, append_lines(target, len(target.lines), block))
    # An entry whose title the other log had already is now numbered.
    pairs = reversed(list(zip(entries, titles, strict=True)))
    anchors = {anchor_key(entry.title): title for entry, title in pairs if entry.title != title}
    if anchors:
        redirect_anchors(draft, old.log, new.log, lambda anchor: anchors.get(anchor_key(anchor)))


def _merge_contexts(draft: Draft, old: Domain, new: Domain) -> int:
    """Add one context's lines to the other, and return how many of their facts disagree.

    Such a fact becomes a proposed value, under the fact that it disagrees with.
    """
    vocabulary = draft.snapshot.settings.vocabulary
    source = draft.open(old.context)
    lines = _lines_for(draft, source, new.context, old)
    source = Note(source.path, "\n".join(lines))
    known = {
        fact.name for fact in key_facts(draft.open(new.context), vocabulary) if not fact.parent
    }

    def counterpart(fact: Fact) -> Fact:
        facts = key_facts(draft.open(new.context), vocabulary)
        return next(other for other in facts if other.name == fact.name and not other.parent)

    section = vocabulary.find(source, "key_facts")
    placed: set[int] = set()
    clashes = 0
    for fact in key_facts(source, vocabulary):
        # A key under a bullet or a sub-heading is about something else, and moves with that.
        if fact.name not in known or section is None or fact.scope != section.start:
            continue
        item = source.item_at(fact.line)
        own_lines = item.lines if item else fact.lines
        below = [without_prefix(lines[n]) for n in own_lines[len(fact.lines) :] if lines[n].strip()]
        current = counterpart(fact)
        if normalize_for_comparison(current.value) != normalize_for_comparison(fact.value):
            cited = fact.source or f"the domain {old.name}"
            block_id = [f"^{name}" for name, n in source.block_ids.items() if n in fact.lines]
            below.insert(0, " ".join([proposal_text(current.key, fact.value, cited), *block_id]))
            clashes += 1
        elif lines[fact.line] not in draft.open(new.context).lines:
            continue  # it has a source or a remark of its own
        for text in below:
            draft.write(
                new.context, add_under_fact(draft.open(new.context), counterpart(fact), text)
            )
        placed.update(own_lines)
    _merge_sections(draft, source, new.context, placed, old)
    return clashes


def _merge_dashboards(draft: Draft, old: Domain, new: Domain) -> None:
    """Add one dashboard's lines to the other, without copies of facts that both contexts had."""
    vocabulary = draft.snapshot.settings.vocabulary
    source = draft.open(old.dashboard)
    source = Note(source.path, "\n".join(_lines_for(draft, source, new.dashboard, old)))
    ours, theirs = (
        key_facts(Draft(draft.original).open(d.context), vocabulary) for d in (old, new)
    )
    shared = {fact.name for fact in ours} & {fact.name for fact in theirs}
    section = vocabulary.find(source, "current_state")
    facts = facts_in(source, section) if section else []
    copies = {number for fact in facts if fact.name in shared for number in fact.lines}
    _merge_sections(draft, source, new.dashboard, copies, old)


def _merge_sections(draft: Draft, source: Note, home: str, skipped: set[int], old: Domain) -> None:
    """Add each `##` section to its like in the note `home`, or else to the end of that note."""
    skipped = skipped | generated_lines(source) | _title_lines(source)

    def kept(start: int, end: int) -> list[str]:
        return trim_blank([source.lines[n] for n in range(start, end) if n not in skipped])

    def add(lines: list[str], end: int | None = None) -> None:
        if lines:
            note = draft.open(home)
            draft.write(home, append_lines(note, len(note.lines) if end is None else end, lines))

    outside = set(range(source.properties.end, len(source.lines))) - skipped
    for section in (section for section in source.sections if section.level == 2):
        outside -= set(section.lines)
        like = _like_section(draft, source, section, home)
        if like is None:
            add(kept(section.start, section.end))
            continue
        note = draft.open(home)
        own_end = max(end_before_subsections(source, section), section.body)
        add(kept(own_end, section.end), note.content_end(like.body, like.end))
        add(kept(section.body, own_end), end_before_subsections(note, like))
    if rest := trim_blank([source.lines[number] for number in sorted(outside)]):
        add([f"## From {old.name}", "", *rest])


def _like_section(draft: Draft, source: Note, section: Section, home: str) -> Section | None:
    """Return the section of the note `home` that has the same purpose, or else the same title."""
    vocabulary, note = draft.snapshot.settings.vocabulary, draft.open(home)
    for kind in _STANDING_SECTIONS:
        if vocabulary.find(source, kind) is section:
            return vocabulary.find(note, kind)
    titled = (other for other in note.sections if words(other.title) == words(section.title))
    return next((other for other in titled if other.level == 2), None)


def _title_lines(note: Note) -> set[int]:
    title = next((section for section in note.sections if section.level == 1), None)
    return set(range(title.start, title.body)) if title else set()


def _merge_ledgers(draft: Draft, old: Domain, new: Domain) -> None:
    """Add one ledger's rows and receipts to the other, which reads several rows as one."""
    snapshot = draft.snapshot
    source = Ledger(snapshot, f"domain-{old.name}", snapshot.today)
    if source.is_new:
        return
    target = Ledger(snapshot, f"domain-{new.name}", source.since)
    text = target.text()
    if source.since < target.since:
        text = set_property(text, "since", str(source.since))
    splice = Splice(text)
    rows = [line for line in draft.open(source.path).lines if line.startswith("- ")]
    splice.insert(len(Note(target.path, text).lines), rows)
    draft.write(target.path, splice.text())
