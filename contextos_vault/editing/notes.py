"""Writing Markdown into any note: creating it, adding to it, or replacing a piece of it."""

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import touch
from contextos_vault.editing.given_text import as_record, checked
from contextos_vault.editing.links import Relinker, relocated
from contextos_vault.editing.log import log_today
from contextos_vault.editing.sections import own_end, unclosed, with_heading
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import (
    LINE_END,
    prefix_of,
    split_lines,
    trim_blank,
    without_block_id,
    without_prefix,
    words,
)
from contextos_vault.vault.content.domains import domain_at
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.withholding import MaskedNote


def version_of(note: Note) -> str:
    return digest(note.original_text if isinstance(note, MaskedNote) else note.text, 8)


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
    joins = {"item": prefix_of(lines[0])["bullet"], "table": lines[0].lstrip().startswith("|")}
    (splice.insert if last and joins.get(last.kind) else splice.insert_block)(end, lines)
    if _is_open(note.text) and end >= note.content_end(0, len(note.lines)):
        raise unclosed(note)
    _write(draft, note, splice.text())
    if not before.exists(path):
        Relinker(draft, before, {}).run()
        return f"Made {note.path}."
    _account_for(draft, note.path, [])
    return f"Added to {note.path}."


def replace_text(draft: Draft, path: str, title: str, old: str, new: str, version: str) -> str:
    note = draft.open(path)
    if version != version_of(note):
        raise RefusedError(
            "edit-conflict",
            f"{note.path} is not at that version. Nothing was written. Read it, and give the "
            "version that its first line shows.",
        )
    section = section_called(note, title) if title else None
    if title and not section:
        raise InputError("no-such-section", f'{note.path} has no section "{title[:80]}".')
    scope = section.lines if section else range(len(note.lines))
    # Withheld lines are masked, so a match inside one is neither counted nor replaced.
    public = draft.snapshot.mask(note).lines
    whole = "\n".join(public[scope.start : scope.stop])
    old, new = (LINE_END.sub("\n", text) for text in (old, new))
    if old.endswith("\n") and new[-1:] in ("", "\n"):  # the last line has no end to match
        old, new = old[:-1], new[:-1]
    # Looked for where secrets are masked too, so that guessing at one tells nothing.
    shown = draft.snapshot.redact(whole)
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
    first, last = (scope.start + whole.count("\n", 0, at) for at in (start, start + len(old)))
    numbers = range(first, last + 1)
    was = [note.lines[number] for number in numbers]
    if was != public[first : last + 1]:
        message = "Only the owner can change a withheld line. Replace the text around it."
        raise RefusedError("private", f"{message} Nothing was written.")
    if new.strip():
        checked(new, "text")
    now = "\n".join(was).replace(old, new)
    splice = Splice(note.text)
    if now.strip():
        splice.remove(numbers)
        splice.insert(numbers.start, now.split("\n"))
    else:
        splice.remove_blocks(numbers)
    _write(draft, note, splice.text())
    gone = (line for n, line in zip(numbers, was, strict=True) if n >= note.properties.end)
    _account_for(draft, note.path, [line for line in gone if line not in now.split("\n")])
    return f"Replaced in {note.path}."


def _write(draft: Draft, note: Note, text: str) -> None:
    if _is_open(text) and not _is_open(note.text):
        message = "That text opens a code block or a comment and does not close it. Add its end."
        raise RefusedError("unclosed-block", f"{message} Nothing was written.")
    draft.write(note.path, text)


def _is_open(text: str) -> bool:
    """Whether a heading after it would be hidden."""
    note = Note("", f"{text}\n\n# end")
    return not note.sections or note.sections[-1].start != len(note.lines) - 1


def _account_for(draft: Draft, path: str, gone: list[str]) -> None:
    """A context's old lines go to its log, and its `updated` moves."""
    snapshot = draft.snapshot
    if snapshot.kind(path) is not Kind.CONTEXT or not draft.has_changed(path, draft.original):
        return
    domain = domain_at(snapshot, path.split("/")[-2])
    texts = (without_prefix(without_block_id(line)).lstrip("# ") for line in gone)
    kept = [
        as_record(snapshot, relocated(snapshot, t, path, domain.log)) for t in texts if words(t)
    ]
    if kept:
        log_today(draft, domain, ["Edited out of the context:", *(f"  - {text}" for text in kept)])
    touch(draft, path, "updated")
