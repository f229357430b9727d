"""What a new conversation needs first: the day, where the last one stopped, and the map."""

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.resume import MAX_TOKENS
from contextos_vault.frontends.mcp.wording import for_tools
from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.text import clipped, counted, unescaped
from contextos_vault.rituals.questions import unfinished_runs
from contextos_vault.search.context.build import domain_map
from contextos_vault.vault.content.domains import projects
from contextos_vault.vault.content.journals import find_gaps
from contextos_vault.vault.content.ritual_specs import Spec, all_specs
from contextos_vault.vault.content.tasks import open_tasks, overdue_tasks
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_fitting, fit_lines

BUDGET = 1200
# Past 10,000, Claude Code shows a hook's output only as a short preview.
MAX_CHARACTERS = 9000
_MAX_LISTED = 6


def orientation(snapshot: Snapshot, budget: int | None = None, *, rituals: bool = True) -> str:
    """The most needed first, so that a small budget cuts the least."""
    token_limit, today = snapshot.settings.token_limit(budget or BUDGET), snapshot.today
    owner = f" This is the vault of {name}." if (name := snapshot.settings.name) else ""
    overview = domain_map(snapshot, token_limit, max(token_limit // 2, 40)).text
    lines = [
        f"Today is {WEEKDAYS[today.weekday()]} {today}.{owner}",
        *_resume(snapshot),
        *for_tools(overview).splitlines(),
        *_open_things(snapshot),
        *(_rituals(snapshot) if rituals else ()),
        *_about_the_owner(snapshot),
    ]
    clean = snapshot.redact("\n".join(lines)).split("\n")
    how = "Call `context` with a larger `budget`."
    while len(text := fit_lines(clean, token_limit, how)) > MAX_CHARACTERS:
        token_limit = token_limit * 3 // 4
    return text


def _resume(snapshot: Snapshot) -> list[str]:
    note = snapshot.note(snapshot.layout.resume)
    if note is None:
        return []
    lines = [unescaped(line) for line in note.lines[note.properties.end :] if line.strip()]
    count = count_fitting(lines, MAX_TOKENS + 10)
    rest = [f"Left out: the rest of {note.path}, which `read` gives."] * (count < len(lines))
    return ["Where the last conversation stopped:", *lines[:count], *rest] if lines else []


def _open_things(snapshot: Snapshot) -> list[str]:
    live = [p for p in projects(snapshot) if p.is_live and snapshot.note(p.home)]
    lines = [_listed("Live projects", [f"{p.name} ({p.status})" for p in live], "Projects/")]
    if tasks := open_tasks(snapshot):
        late = len(overdue_tasks(snapshot))
        lines.append(f"{counted(len(tasks), 'open task')}, {late} overdue, in {TASKS}.")
    runs = [f"{run} ({left})" for run, left in unfinished_runs(Draft(snapshot))[0].items()]
    lines.append(_listed("Runs to go on with through `answer`", runs, "the next briefing"))
    gaps = find_gaps(snapshot)
    if alarms := " ".join(filter(None, [gaps.journal_alarm, gaps.week_alarm])):
        lines.append(f"{alarms} The ritual morning catches up.")
    if unread_queue(snapshot).passages:
        lines.append("The ritual filing takes the unread passages into the contexts.")
    return list(filter(None, lines))


def _rituals(snapshot: Snapshot) -> list[str]:
    specs = (spec for spec in all_specs(snapshot).values() if isinstance(spec, Spec))
    names = (
        spec.name + "".join(f' ("{clipped(t, 40)}")' for t in spec.triggers[:1] if t != spec.name)
        for spec in specs
    )
    return [f"Rituals: {', '.join(names)}."]


def _about_the_owner(snapshot: Snapshot) -> list[str]:
    folders = {"The owner's rules": "rules", "Who they are and how they write": "reference"}
    places = {what: f"{snapshot.layout.system}/{name}/" for what, name in folders.items()}
    paths = snapshot.index.kinds
    return [f"{what}: {at}" for what, at in places.items() if any(p.startswith(at) for p in paths)]


def _listed(title: str, names: list[str], where: str) -> str:
    more = f" and {len(names) - _MAX_LISTED} more in {where}" * (len(names) > _MAX_LISTED)
    return f"{title}: {', '.join(names[:_MAX_LISTED])}{more}." if names else ""
