"""Writing Markdown into any note: creating it, adding to it, or replacing a piece of it."""

from contextos_vault.edits.draft import Draft
from contextos_vault.edits.facts import touch
from contextos_vault.edits.given_text import as_record, checked
from contextos_vault.edits.links import relocated
from contextos_vault.edits.log import log_today
from contextos_vault.edits.relinking import Relinker
from contextos_vault.edits.sections import own_end, with_heading
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.notes.note import Note, Section
from contextos_vault.notes.splice import Splice
from contextos_vault.notes.text import (
    prefix_of,
    split_lines,
    trim_blank,
    without_block_id,
    without_prefix,
    words,
)
from contextos_vault.vault.domains import domain_at
from contextos_vault.vault.fingerprints import digest
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.review import NOTICE
from contextos_vault.vault.secrets import redacted


def version_of(note: Note) -> str:
    return digest(note.text, 8)


def section_called(note: Note, title: str) -> Section | None:
    """By its whole heading, else by how that opens. Several that fit are refused."""
    wanted = words(title)
    found = [s for s in note.sections if words(s.title) == wanted] or [
        s for s in note.sections if wanted and f"{words(s.title)} ".startswith(f"{wanted} ")
    ]
    if len(found) > 1:
        places = ", ".join(str(section.start + 1) for section in found[:8])
        message = (
            f'Several headings of {note.path} fit "{title[:80]}", at lines {places}. Go by line.'
        )
        raise InputError("ambiguous-section", message)
    return next(iter(found), None)


def add_text(draft: Draft, path: str, text: str, title: str = "") -> str:
    """At the end of the note or of that section, either of which is made if it is absent."""
    before, lines = draft.snapshot, trim_blank(split_lines(checked(text, "text")))
    note = draft.open(path)
    section = section_called(note, title) if title else None
    if title and not section:
        note, section = with_heading(note, " ".join(title.lstrip("# ").split()))
    end = own_end(note, section) if section else note.content_end(0, len(note.lines))
    last, splice = note.block_at(end - 1), Splice(note.text)
    joins_a_list = last and last.kind == "item" and prefix_of(lines[0])["bullet"]
    (splice.insert if joins_a_list else splice.insert_block)(end, lines)
    draft.write(note.path, splice.text())
    if not before.exists(path):
        Relinker(draft, before, {}).run()
        return f"Made {note.path}."
    _account_for(draft, note.path, [])
    return f"Added to {note.path}."


def replace_text(draft: Draft, path: str, old: str, new: str, version: str) -> str:
    note = draft.open(path)
    if version != version_of(note):
        raise RefusedError(
            "edit-conflict",
            f"{note.path} is not at that version. Nothing was written. Read it, and give the "
            "version that its first line shows.",
        )
    whole, old = "\n".join(note.lines), "\n".join(split_lines(old))
    # Looked for where secrets are masked too, so that guessing at one tells nothing.
    shown = redacted(whole, draft.snapshot.settings.never_store)
    if (count := shown.count(old) if old.strip() else 0) != 1 or whole.count(old) != 1:
        fault = (
            f"is in {note.path} {count} times. Give more of it"
            if count > 1
            else (
                f"is not in {note.path}. Copy it exactly as it was read, leaving out any [secret]"
            )
        )
        raise InputError("no-single-match", f"The text to replace {fault}. Nothing was written.")
    start = whole.index(old)
    numbers = range(whole.count("\n", 0, start), whole.count("\n", 0, start + len(old)) + 1)
    was = [note.lines[number] for number in numbers]
    now = "\n".join(was).replace(
        old, "\n".join(split_lines(checked(new, "text"))) if new.strip() else ""
    )
    splice = Splice(note.text)
    if now.strip():
        splice.remove(numbers)
        splice.insert(numbers.start, now.split("\n"))
    else:
        splice.remove_blocks(numbers)
    draft.write(note.path, splice.text())
    gone = (line for n, line in zip(numbers, was, strict=True) if n >= note.properties.end)
    _account_for(draft, note.path, [line for line in gone if line not in now.split("\n")])
    return f"Replaced in {note.path}."


def _account_for(draft: Draft, path: str, gone: list[str]) -> None:
    """A context's old lines go to its log, and its `updated` moves."""
    snapshot = draft.snapshot
    if snapshot.kind(path) is not Kind.CONTEXT or snapshot.note(path) is draft.original.note(path):
        return
    domain = domain_at(snapshot, path.split("/")[-2])
    texts = (without_prefix(without_block_id(NOTICE.sub("", line))).lstrip("# ") for line in gone)
    kept = [
        as_record(snapshot, relocated(snapshot, t, path, domain.log)) for t in texts if words(t)
    ]
    if kept:
        log_today(draft, domain, ["Edited out of the context:", *(f"  - {text}" for text in kept)])
    touch(draft, path, "updated" if kept or not gone else "reviewed")
