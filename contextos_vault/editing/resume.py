"""The resume note: enough for a cleared conversation to pick up where the last one stopped."""

from collections.abc import Mapping

from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import clipped, escape, unescaped
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

MAX_TOKENS = 100
AS_OF, INTENT, DOMAINS, RESULT, NEXT = "As of", "Intent", "Domains", "Last result", "Next"
_FIELDS = (AS_OF, INTENT, DOMAINS, RESULT, NEXT)


def resume_fields(snapshot: Snapshot) -> dict[str, str]:
    note = snapshot.note(snapshot.layout.resume)
    lines = _own_lines(note) if note else {}
    return {name: unescaped(value) for name, (_, value) in lines.items()}


def write_resume(draft: Draft, news: Mapping[str, str]) -> None:
    """Set those fields; an empty one is dropped. Any other line of the note is the person's."""
    snapshot = draft.snapshot
    path = snapshot.layout.resume
    if not snapshot.layout.is_contextos or (snapshot.exists(path) and not snapshot.note(path)):
        return
    values = resume_fields(snapshot) | dict(news) | {AS_OF: str(snapshot.today)}
    clean = {k: snapshot.redact(values.get(k, "")) for k in _FIELDS}
    for length in range(200, 0, -5):
        shown = {k: v if k == AS_OF else clipped(v, length) for k, v in clean.items() if v}
        lines = [f"- {name}: {escape(value)}" for name, value in shown.items()]
        if count_tokens("\n".join([*lines, ""])) <= MAX_TOKENS:
            break
    note = draft.open(path)
    old, splice = [number for number, _ in _own_lines(note).values()], Splice(note.text)
    splice.remove(old)
    splice.insert(min(old, default=note.properties.end), lines)
    draft.write(note.path, splice.text())


def _own_lines(note: Note) -> dict[str, tuple[int, str]]:
    pairs = ((number, line.partition(": ")) for number, line in enumerate(note.lines))
    found = ((head[2:], number, value) for number, (head, _, value) in pairs if head[:2] == "- ")
    return {name: (number, value) for name, number, value in reversed([*found]) if name in _FIELDS}
