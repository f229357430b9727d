"""Replacing "What's True Now". The lines that stay keep their bytes, and new ones stay text."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from contextos_vault.editing.facts import require_unlinked
from contextos_vault.editing.given_text import as_line
from contextos_vault.editing.sections import own_end, with_section
from contextos_vault.markdown.fingerprints import fingerprint
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import prefix_of, trim_blank, without_block_id, words
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import marked, refusal
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.facts import CONFIRM, SOURCE
from contextos_vault.vault.content.review_lists import notice_lines
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.tokens import note_tokens


def line_codes(run: Run, path: str) -> list[str]:
    """To know later which lines the reviewer cannot have seen."""
    note = run.draft.open(path)
    return [fingerprint(note.lines[n]) for n in _own_lines(run, note) if note.lines[n].strip()]


def editable_text(run: Run, path: str) -> str | None:
    """None if editing would spoil it: a changed line is plain text, and a secret is masked."""
    note = run.snapshot.mask(run.draft.open(path))
    lines = trim_blank([note.lines[number].rstrip() for number in _own_lines(run, note)])
    if list(run.without_secrets(lines)) != lines:
        return None
    is_plain = all(_new_line(run, line, "", False).startswith(line) for line in lines)
    return "\n".join(lines) if is_plain else None


def replace_true_now(
    run: Run, path: str, text: str, *, cited: str, seen: Sequence[str], inferred: bool
) -> list[str] | None:
    """Returns the old lines, or None if the text is the same."""
    vocabulary = run.snapshot.settings.vocabulary
    note, section = with_section(run.draft.open(path), vocabulary, "true_now", ["key_facts"])
    numbers, given = _own_lines(run, note), _own_text(note, section.title, text)
    old = trim_blank([note.lines[number] for number in numbers])
    public = run.snapshot.mask(note).lines
    shown = trim_blank([public[number] for number in numbers])
    kept = _kept(shown, given)
    if any(line != shown[n] and n not in kept.values() for n, line in enumerate(old)):
        raise refusal(f'Only the owner can change a line that reads "{WITHHELD}". Keep each.')
    if len(kept) == sum(map(bool, given)) == sum(bool(line.strip()) for line in old):
        return None
    _require_substance(run, note, shown, given, inferred)
    new: list[str] = []
    for index, line in enumerate(given):
        if index in kept and kept.get(index - 1) is not None and not _between(old, kept, index):
            new += old[kept[index - 1] + 1 : kept[index]]  # blank lines that the answer left out
        new.append(old[kept[index]] if index in kept else _new_line(run, line, cited, inferred))
    for number in (n for n in numbers if note.lines[n].strip() and note.lines[n] not in new):
        _require_removable(run, note, number, seen)
    splice, end = Splice(note.text), own_end(note, section)
    splice.remove(numbers)
    splice.insert(
        section.body, ["", *new, *[""] * bool("".join(note.lines[end : end + 1]).strip())]
    )
    if [s.title for s in Note(path, splice.text()).sections] != [s.title for s in note.sections]:
        raise refusal("`true_now` leaves a code block or a comment open. Keep both of its ends.")
    run.draft.write(note.path, splice.text())
    return old


def _own_lines(run: Run, note: Note) -> list[int]:
    section = run.snapshot.settings.vocabulary.find(note, "true_now")
    lines = range(section.body, own_end(note, section)) if section else ()
    return [number for number in lines if number not in notice_lines(note)]


def _own_text(note: Note, title: str, text: str) -> list[str]:
    """Less its heading. A sub-section is no part of it, and may only be repeated as it is."""
    lines = trim_blank([line.rstrip() for line in text.splitlines()])
    lines = lines[bool(lines) and words(lines[0]) == words(title) :]
    given = Note("", "\n".join(["", *lines]))
    end = given.sections[0].start - 1 if given.sections else len(lines)
    standing = {"", *map(_gist, note.lines)}
    if any(_gist(line) not in standing for line in lines[end:]):
        raise refusal("`true_now` is only the text directly under its heading. Give no headings.")
    return trim_blank(lines[:end])


def _kept(old: list[str], given: list[str]) -> dict[int, int]:
    """For each given line that was there before, its place among the old ones."""
    before, after = ([n for n, x in enumerate(lines) if x.strip()] for lines in (old, given))
    gists = ([_gist(old[n]) for n in before], [_gist(given[n]) for n in after])
    blocks = SequenceMatcher(None, *gists, autojunk=False).get_matching_blocks()
    return {after[b + n]: before[a + n] for a, b, size in blocks for n in range(size)}


def _between(old: list[str], kept: dict[int, int], index: int) -> bool:
    return any(map(str.strip, old[kept[index - 1] + 1 : kept[index]]))


def _gist(line: str) -> str:
    """Signs and digits count: "-5" is not "5"."""
    return " ".join(without_block_id(line).replace("\\", "").split())


def _new_line(run: Run, line: str, cited: str, inferred: bool) -> str:
    """It may be a bullet. A guess carries its source."""
    prefix = prefix_of(line)
    is_bullet = bool(prefix["bullet"]) and not prefix["box"] and ">" not in prefix["quote"]
    lead, rest = (prefix[0], line[prefix.end() :]) if is_bullet else ("", line)
    if not rest.strip():
        return ""
    text = marked(as_line(run.snapshot, rest), inferred=inferred)
    lacks_source = CONFIRM.search(text) and not SOURCE.search(text)
    return f"{lead}{text} (source: {cited})" if lacks_source else lead + text


def _require_substance(
    run: Run, note: Note, old: list[str], given: list[str], inferred: bool
) -> None:
    was, now = (len(words(" ".join(lines))) for lines in (old, given))
    may_shrink = not inferred or note_tokens(note) > run.snapshot.settings.context_limit
    if not now or (now < was / 2 and not may_shrink):
        way = ", or set `stated`" if now and run.by is Answerer.ASSISTANT else ""
        raise refusal(f"`true_now` lacks most of the section. Keep all that is still true{way}.")


def _require_removable(run: Run, note: Note, number: int, seen: Sequence[str]) -> None:
    require_unlinked(run.draft, note, range(number, number + 1))
    if fingerprint(note.lines[number]) not in seen:
        raise refusal(
            f'The line "{run.without_secrets([note.lines[number]])[0]}" was written after the '
            "question was put. Keep it in `true_now`, or list it under `drop`."
        )
