"""Divide a session's turns into the latest, which are always shown, and older ones to search."""

from dataclasses import dataclass, replace

from contextos_vault.hints import Message
from contextos_vault.markdown.text import counted
from contextos_vault.search.context.results import Context, Included, Omitted
from contextos_vault.search.index.indexed_note import IndexedNote
from contextos_vault.vault.content import sessions
from contextos_vault.vault.content.sessions import Turn
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import clip_to_tokens, count_fitting, count_tokens, line_cost

_CATEGORY = "conversation"  # in the trace's shares


@dataclass(frozen=True)
class Conversation:
    """Holds what a session adds to a context."""

    path: str = ""
    text: str = ""  # the latest turns, redacted, or a line that says why there are none
    shown: int = 0  # how many turns are in it
    older: IndexedNote | None = None  # the note up to the first turn that is shown whole
    omitted: tuple[Omitted, ...] = ()
    notices: tuple[str, ...] = ()

    def after(self, context: Context, budget: int) -> Context:
        """Return a context with the latest turns at its end, where a model's prompt goes on."""
        text = Message(context.text, "\n" if context.text and self.text else "", self.text)
        tokens = {note.path: note.tokens for note in context.included}
        if self.shown:
            context.trace.shares[_CATEGORY] = count_tokens(self.text)
            tokens[self.path] = tokens.get(self.path, 0) + count_tokens(self.text)
        return replace(
            context,
            text=text,
            tokens=count_tokens(text),
            budget=budget,
            included=tuple(Included(*pair) for pair in tokens.items()),
            omitted=(*context.omitted, *self.omitted),
            notices=(*context.notices, *self.notices),
        )


def load_conversation(snapshot: Snapshot, session: str, token_limit: int) -> Conversation:
    """Return as many of a session's latest turns as fit the limit, and the older ones."""
    paths = sessions.session_paths(snapshot, session)
    if not paths:
        unreadable = sessions.unreadable_notices(snapshot)
        return Conversation(notices=tuple(unreadable or ["This session has no turns yet."]))
    path = paths[0]
    note = snapshot.session_note(path, sessions.session_key(session))
    if note is None:
        reason = "unreadable" if snapshot.why_unreadable(path) else "private"
        text = f"This conversation's note is {reason}, so no turn is shown.\n"
        return Conversation(text=text, omitted=(Omitted(path, reason),))
    sessions.check_format(note)
    turns = sessions.read_turns(note)
    text, whole, is_cut = _latest_turns(snapshot, turns, token_limit)
    older = turns[: len(turns) - whole]
    omitted = [Omitted(copy, f"a second note of this session, beside {path}") for copy in paths[1:]]
    notices = [f"Not read: {gap.path}, which is {gap.reason}. Merge the two." for gap in omitted]
    if older:
        reason = f"{counted(len(older), 'turn')} did not fit among the latest, in whole or in part"
        omitted.append(Omitted(path, reason))
    end = turns[-whole].line if whole else len(note.lines)
    searched = _indexed(snapshot, note, older, end)
    if searched and not older:
        notices.append(f"{path} begins with text that is no turn, so that is only searched.")
    return Conversation(path, text, whole + is_cut, searched, tuple(omitted), tuple(notices))


def _latest_turns(snapshot: Snapshot, turns: list[Turn], token_limit: int) -> tuple[str, int, bool]:
    """Return the text of the latest turns, how many are whole, and whether the newest is cut."""
    if not turns:
        return "", 0, False
    room = token_limit - line_cost(_header(len(turns), is_cut=False))
    # A turn takes two tokens at least, so no earlier one need be looked at.
    latest = reversed(turns[max(len(turns) - room // 2, 0) :])
    texts = [_as_text(turn.role, snapshot.redact(turn.text)) for turn in latest]
    whole = count_fitting(texts, room)
    shown = texts[:whole]
    if texts and not whole:
        shown = clip_to_tokens(texts[0], token_limit - line_cost(_header(len(turns), is_cut=True)))
    is_cut = len(shown) > whole
    lines = [_header(len(turns) - len(shown), is_cut=is_cut), *reversed(shown)]
    return "\n".join([*lines, ""]), whole, is_cut


def _header(left_out: int, *, is_cut: bool) -> str:
    """Return the line above the latest turns, which says what is missing below it."""
    labels = [f"{counted(left_out, 'earlier turn')} not repeated here"] if left_out else []
    if is_cut:
        labels.append("the last turn is cut short")
    return f"=== This conversation ({'; '.join(labels)})" if labels else "=== This conversation"


def _as_text(role: str, text: str) -> str:
    """Return a turn for a model. Only a speaker stands at the start of a line."""
    return f"{role}: " + "\n  ".join(text.splitlines())


def _indexed(
    snapshot: Snapshot, note: PublicNote, turns: list[Turn], end: int
) -> IndexedNote | None:
    """Return the note's lines before `end`, which hold these turns, ready to be searched."""
    lines = list(map(sessions.without_importance, note.lines[:end]))
    body = lines[note.properties.end :]
    if not any(line.strip() and not line.startswith("#") for line in body):
        return None
    part = PublicNote(snapshot.layout.note(note.path, "\n".join(lines)))
    indexed = IndexedNote(part, snapshot.settings.never_store)
    indexed.dialogues = set(range(len(indexed.sections)))  # even a day with very few turns
    by_line = {turn.line: turn.importance for turn in turns if turn.importance is not None}
    record = indexed.record
    for number, (block, _) in enumerate(record.pieces):
        if (start := record.blocks[block][1]) in by_line:
            record.importances[number] = by_line[start]
    return indexed
