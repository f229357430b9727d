"""Write the text that starts a conversation: the day, where the last one stopped, and the map."""

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.resume import MAX_TOKENS
from contextos_vault.frontends.mcp.setup_offer import setup_offer
from contextos_vault.frontends.mcp.wording import for_tools
from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.text import clipped, counted, unescaped
from contextos_vault.rituals.questions import unfinished_runs
from contextos_vault.search.context.build import build_domain_map
from contextos_vault.setup.folder_state import needs_setup
from contextos_vault.vault.content.domains import projects
from contextos_vault.vault.content.journals import find_gaps
from contextos_vault.vault.content.ritual_specs import Spec, all_specs
from contextos_vault.vault.content.tasks import open_tasks, overdue_tasks
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_fitting, fit_lines

_DEFAULT_BUDGET = 1200  # tokens
# Past 10,000, Claude Code shows a hook's output only as a short preview.
_MAX_CHARACTERS = 9000
_MAX_LISTED = 6


def session_start_text(
    snapshot: Snapshot, budget: int | None, *, with_rituals: bool, read_only: bool
) -> str:
    """Return the text, with the most needed lines first so that a small budget cuts the least."""
    token_limit = snapshot.settings.token_limit(budget or _DEFAULT_BUDGET)
    opening = f"Today is {WEEKDAYS[snapshot.today.weekday()]} {snapshot.today}."
    if snapshot.settings.name:
        opening += f" This is the vault of {snapshot.settings.name}."
    overview = build_domain_map(snapshot, token_limit, max(token_limit // 2, 40)).text
    lines = [
        opening,
        *_resume_lines(snapshot),
        *for_tools(overview).splitlines(),
        *_open_work_lines(snapshot),
    ]
    if needs_setup(snapshot):
        lines.insert(1, setup_offer(read_only))
    if with_rituals:
        lines.append(_rituals_line(snapshot))
    lines += _layout_lines(snapshot)
    lines += _owner_folder_lines(snapshot)
    lines = snapshot.redact("\n".join(lines)).split("\n")
    while True:
        text = fit_lines(lines, token_limit, "Call `context` with a larger `budget`.")
        if len(text) <= _MAX_CHARACTERS:
            return text
        token_limit = token_limit * 3 // 4


def _resume_lines(snapshot: Snapshot) -> list[str]:
    """Return the body of the resume note under a title, or nothing if it has no public body."""
    note = snapshot.note(snapshot.layout.resume)
    if note is None:
        return []
    body = [unescaped(line) for line in note.lines[note.properties.end :] if line.strip()]
    if not body:
        return []
    count = count_fitting(body, MAX_TOKENS + 10)
    lines = ["Where the last conversation stopped:", *body[:count]]
    if count < len(body):
        lines.append(f"Left out: the rest of {note.path}, which `read` gives.")
    return lines


def _open_work_lines(snapshot: Snapshot) -> list[str]:
    """Return a line each for today's note, live projects, tasks, runs, gaps and unread passages."""
    lines = []
    journal = snapshot.layout.daily(snapshot.today)
    if snapshot.note(journal):
        lines.append(f"Today's note: {journal}")
    if live := [p for p in projects(snapshot) if p.is_live and snapshot.note(p.home)]:
        names = [f"{project.name} ({project.status})" for project in live]
        lines.append(_listing("Live projects", names, f"{snapshot.layout.projects}/"))
    if tasks := open_tasks(snapshot):
        overdue = len(overdue_tasks(snapshot))
        lines.append(
            f"{counted(len(tasks), 'open task')}, {overdue} overdue, in {snapshot.layout.tasks}."
        )
    runs, _ = unfinished_runs(Draft(snapshot))
    if runs:
        names = [f"{run} ({remaining})" for run, remaining in runs.items()]
        lines.append(_listing("Runs to go on with through `answer`", names, "the next briefing"))
    gaps = find_gaps(snapshot)
    if alarms := [alarm for alarm in (gaps.journal_alarm, gaps.week_alarm) if alarm]:
        lines.append(f"{' '.join(alarms)} The ritual morning catches up.")
    if unread_queue(snapshot).passages:
        lines.append("The ritual filing takes the unread passages into the contexts.")
    return lines


def _rituals_line(snapshot: Snapshot) -> str:
    """Return a line that names each ritual that can run, with the first phrase that calls it."""
    names = []
    for spec in all_specs(snapshot).values():
        if not isinstance(spec, Spec):
            continue
        if spec.triggers and spec.triggers[0] != spec.name:
            names.append(f'{spec.name} ("{clipped(spec.triggers[0], 40)}")')
        else:
            names.append(spec.name)
    return f"Rituals: {', '.join(names)}."


def _layout_lines(snapshot: Snapshot) -> list[str]:
    """Return lines on where things are kept, if the owner has folders of their own."""
    layout = snapshot.layout
    if layout.own is None:
        return []
    # The rules name the usual folders, so a place that is left out would be made at the top.
    paths = {"tasks": layout.tasks, "inbox": layout.inbox, "projects": layout.projects}
    paths |= {"areas": layout.dashboards, "links": layout.links} | layout.own.paths
    places = (f"{key}: {path}" for key, path in paths.items() if not snapshot.is_private(path))
    lines = [f"Where the owner keeps things, whatever other notes say. {'; '.join(places)}."]
    if names := [f"`{theirs}` for `{ours}`" for ours, theirs in layout.property_names.items()]:
        lines.append(f"Their properties have {', '.join(names)}.")
    return lines


def _owner_folder_lines(snapshot: Snapshot) -> list[str]:
    """Return a line for each folder about the owner that has a note in it."""
    folders = {
        "The owner's rules": f"{snapshot.layout.system}/rules/",
        "Who they are and how they write": f"{snapshot.layout.system}/reference/",
    }
    return [
        f"{title}: {folder}"
        for title, folder in folders.items()
        if any(path.startswith(folder) for path in snapshot.index.kinds)
    ]


def _listing(title: str, names: list[str], where: str) -> str:
    """Return a line with the first few names, which says `where` the others are."""
    line = f"{title}: {', '.join(names[:_MAX_LISTED])}"
    if len(names) > _MAX_LISTED:
        line += f" and {len(names) - _MAX_LISTED} more in {where}"
    return f"{line}."
