"""Fit the briefing on one screen, with the owner's work first. The journal has all of it."""

from dataclasses import replace

from contextos_vault.hints import Message, join_messages
from contextos_vault.markdown.text import trim_blank
from contextos_vault.rituals.run import OutputSection, Run

_MAX_LINES = 32  # with the title; the command line adds up to three
_MAX_NOTICES = 3
_MAX_DOMAINS = 6

# The briefing's sections in their order, each with its share of the lines when they are too many.
_SHARES = {
    "Meetings": 12,
    "Due today": 20,
    "Overdue": 6,
    "Owed to you": 4,
    "Due within a week": 4,
    "Due date not understood": 3,
    "Carried forward": 2,
    "Rollover": 4.5,
    "No date": 0.6,
    "Signals": 2,
    "Suggested focus": 0.4,
    "Domains": 1,
    "Alarms": 1,
    "Upkeep": 2.5,
}
_UPKEEP = ("Alarms", "Caught up", "Waiting", "Domains")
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
    if sum(map(_height, parts)) <= limit:
        return parts
    parts = _with_upkeep_joined(parts)
    # Lines are offered in turn, and a section with twice the share gets twice as many turns.
    turns = sorted(
        (count / _SHARES.get(_kind(part), _OTHER_SHARE), number, count)
        for number, part in enumerate(parts)
        for count in range(1, 2 if part.inline else len(part.lines) + 1)
    )
    counts = [0] * len(parts)
    for _, number, count in turns:
        tried = [*counts[:number], count, *counts[number + 1 :]]
        if sum(map(_height, _cut_all(parts, tried))) <= limit:
            counts = tried
    return _cut_all(parts, counts)


def _with_upkeep_joined(parts: list[OutputSection]) -> list[OutputSection]:
    """Return the sections, with those about the vault itself as one list, to save their titles."""
    by_title = {part.title: part for part in parts}
    lines: list[str] = []
    for part in (by_title[title] for title in _UPKEEP if title in by_title):
        if part.inline:
            lines.append(Message(f"- {part.title}: ", join_messages(" ", part.lines)))
        else:
            lines += part.lines
    others = [part for part in parts if part.title not in _UPKEEP]
    return [*others, OutputSection("Upkeep", lines)] if lines else others


def _cut_all(parts: list[OutputSection], counts: list[int]) -> list[OutputSection]:
    """Return each section cut to its count, and a last one that names those with no line left."""
    cut = [_cut(part, count) for part, count in zip(parts, counts, strict=True)]
    shown = [part for part in cut if part.lines]
    if left := ", ".join(part.title for part in cut if not part.lines):
        shown.append(OutputSection("Also in today's journal", [f"{left}."], inline=True))
    return shown


def _kind(part: OutputSection) -> str:
    return next((title for title in _SHARES if part.title.startswith(title)), "")


def _height(part: OutputSection) -> int:
    """Return the lines that a section takes, with its title and the blank line above it."""
    return 2 if part.inline else 2 + len(part.lines)


def _on_one_line(part: OutputSection) -> OutputSection:
    texts = [line.removeprefix("- ") for line in part.lines[:_MAX_DOMAINS]]
    if more := len(part.lines) - len(texts):
        texts.append(f"{more} more in today's journal")
    return replace(part, lines=[Message(join_messages("; ", texts), ".")], inline=True)


def _cut(part: OutputSection, count: int) -> OutputSection:
    """Return a section with at most that many lines, the last of which is a bullet."""
    if part.inline:
        return part if count else replace(part, lines=[])
    lines = list(part.lines[:count])
    if count < len(part.lines):
        while lines and not lines[-1].startswith("- "):
            lines.pop()
        if lines:
            part = replace(part, title=f"{part.title} (more in today's journal)")
    return replace(part, lines=lines)
