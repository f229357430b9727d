"""Fit the briefing on one screen, with the owner's work first. The journal has all of it."""

from dataclasses import replace

from contextos_vault.hints import Message, join_messages
from contextos_vault.markdown.text import trim_blank
from contextos_vault.rituals.run import OutputSection, Run

_MAX_LINES = 32  # with the title; the command line adds up to three
_MAX_NOTICES = 3

# The briefing's sections in their order, each with its share of the lines when they are too many.
_SHARES = {
    "Meetings": 12,
    "Due today": 20,
    "Overdue": 5,
    "Owed to you": 4,
    "Due within a week": 4,
    "Due date not understood": 3,
    "Carried forward": 2,
    "Rollover": 2,
    "No date": 1,
    "Signals": 2,
    "Suggested focus": 0.4,
    "Domains": 0.3,
    "Alarms": 2,
}
_OTHER_SHARE = 0.5


def ordered_sections(run: Run) -> list[OutputSection]:
    """Return the sections that have lines. A briefing has its own order, whatever its steps'."""
    parts = [part for part in run.parts.values() if part.lines]
    if run.invocation.ritual == "morning":
        parts.sort(key=lambda part: [*_SHARES, ""].index(_kind(part)))
    return parts


def screen_lines(run: Run) -> list[str]:
    """Return a run's output below its title. A briefing is cut only if the journal has it whole."""
    notices, parts = run.all_notices(), ordered_sections(run)
    remarks = run.without_secrets(run.remarks)
    is_in_journal = any(s.id == "journal" and s.status == "done" for s in run.record.steps)
    if run.invocation.ritual == "morning" and is_in_journal:
        if len(notices) > _MAX_NOTICES + 1:
            more = f"{len(notices) - _MAX_NOTICES} more notices are in today's journal."
            notices = [*notices[:_MAX_NOTICES], more]
        remarks = [join_messages(" ", remarks)] if remarks else []
        taken = 1 + (len(notices) + 1 if notices else 0) + 2 * len(remarks)
        parts = _fitted(parts, _MAX_LINES - taken)
    return trim_blank([*run.lines(notices, parts), "", *remarks])


def _fitted(parts: list[OutputSection], limit: int) -> list[OutputSection]:
    """Return the sections, cut to `limit` lines. Each cut says that the journal has the rest."""
    parts = [_on_one_line(part) if part.title == "Domains" else part for part in parts]
    kept = [1 if part.inline else len(part.lines) for part in parts]
    shown = parts
    while any(kept) and sum(map(_height, shown)) > limit:
        shares = [_SHARES.get(_kind(part), _OTHER_SHARE) for part in parts]
        kept[max(range(len(parts)), key=lambda n: (kept[n] / shares[n], n))] -= 1
        shown = [_cut(part, count) for part, count in zip(parts, kept, strict=True) if count]
        left = [part.title for part, count in zip(parts, kept, strict=True) if not count]
        if left:
            shown.append(OutputSection("Also in today's journal", [f"{', '.join(left)}."], True))
    return shown


def _kind(part: OutputSection) -> str:
    return next((title for title in _SHARES if part.title.startswith(title)), "")


def _height(part: OutputSection) -> int:
    """Return the lines that a section takes, with its title and the blank line above it."""
    return 2 if part.inline else 2 + len(part.lines)


def _on_one_line(part: OutputSection) -> OutputSection:
    texts = [line.removeprefix("- ") for line in part.lines]
    return replace(part, lines=[Message(join_messages("; ", texts), ".")], inline=True)


def _cut(part: OutputSection, count: int) -> OutputSection:
    """Return a section with at most that many lines, the last of which is a bullet."""
    if part.inline or count == len(part.lines):
        return part
    lines = list(part.lines[:count])
    while lines and not lines[-1].startswith("- "):
        lines.pop()
    if not lines:
        return OutputSection(part.title, ["in today's journal."], inline=True)
    return replace(part, title=f"{part.title} (more in today's journal)", lines=lines)
