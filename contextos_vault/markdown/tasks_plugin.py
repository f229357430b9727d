"""Write a task's line as Obsidian's Tasks plugin reads it, and repeat a task as the plugin does."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from contextos_vault.errors import RefusedError
from contextos_vault.markdown.dates import WEEKDAYS, date_value, first_iso_date
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.tasks import Task, task_in
from contextos_vault.markdown.text import prefix_of, rest_of_line, without_block_id

# Each field by its Dataview name, in the order that the plugin writes them. It writes the first
# emoji of each, and a priority is an emoji alone.
_EMOJI = {
    "id": "🆔",
    "dependsOn": "⛔",
    "priority": "",
    "repeat": "🔁",
    "onCompletion": "🏁",
    "created": "➕",
    "start": "🛫",
    "scheduled": "⏳⌛",
    "due": "📅📆🗓",
    "cancelled": "❌",
    "completion": "✅",
}
_PRIORITIES = {"highest": "🔺", "high": "⏫", "medium": "🔼", "low": "🔽", "lowest": "⏬"}
_DATES = ("created", "start", "scheduled", "due", "cancelled", "completion")
_NAMES = {name.lower(): name for name in _EMOJI} | {
    emoji: name for name, emojis in _EMOJI.items() for emoji in emojis
}
_FIELD = lazy_pattern(
    r"[\[(](?P<key>\w+):: *(?P<value>(?:\[\[[^\[\]]*\]\]|[^\[\]()])*)[\])]"
    r"|(?P<priority>[🔺⏫🔼🔽⏬])\ufe0f?"
    r"|(?P<emoji>[📅📆🗓⏳⌛🛫➕✅❌🔁🏁🆔⛔])\ufe0f? *(?P<text>[A-Za-z0-9, !_-]+)"
)
_INTERVAL_RULE = lazy_pattern(r"every (?:([0-9]{1,3}) )?(day|week|month|year)s?")


@dataclass(frozen=True)
class TasksPlugin:
    """Holds the plugin's settings. The defaults are its own, and also serve a vault without it."""

    is_installed: bool = False
    uses_dataview: bool = False
    global_filter: str = ""  # what it needs to see in a checkbox to take it for a task
    sets_created_date: bool = False
    repeats_below: bool = False
    drops_scheduled_date: bool = False  # from a repeat that has another date

    def counts(self, task: Task) -> bool:
        """Return whether the plugin takes a checkbox for a task."""
        return self.global_filter in task.description

    def without_filter(self, title: str) -> str:
        """Return a task's title without the global filter, which is no part of what it says."""
        if not self.global_filter:
            return title
        return " ".join(re.sub(rf"(?<!\S){re.escape(self.global_filter)}(?!\S)", "", title).split())

    def written(self, line: str) -> str:
        """Return a new task's line with the global filter, and fields that the plugin can read."""
        task = task_in(line, line)
        if task is None or not self.is_installed:
            return line
        start = prefix_of(line).end()
        if not self.counts(task):
            return self.written(f"{line[:start]}{self.global_filter} {line[start:]}")
        values = field_values(task)
        if not values or not _is_translatable(values):
            return line
        return _with_fields(line, task, values, uses_dataview=self.uses_dataview)

    def closed(self, line: str, task: Task, status: str, day: date) -> str:
        """Return a task's line ticked, or with the status "-" cancelled, and dated `day`."""
        box = prefix_of(line).start("box")
        body = without_block_id(line)
        name = "completion" if status == "x" else "cancelled"
        field = _field(name, str(day), uses_dataview=self._writes_dataview(task))
        return f"{body[:box]}{status}{body[box + 1 :]} {field}{rest_of_line(line, len(body))}"

    def next_occurrence(self, line: str, task: Task, today: date) -> str:
        """Return the line that follows a repeating task which is ticked today.

        It has no id, no dependencies and no block id, since those belong to the old occurrence.
        """
        values = field_values(task)
        rule = " ".join(values["repeat"].lower().split())
        order = ["due", "scheduled", "start"]
        if self.drops_scheduled_date and values.keys() & {"due", "start"}:
            order.remove("scheduled")
            values.pop("scheduled", None)
        dates = {name: day for name in order if (day := first_iso_date(values.get(name, "")))}
        reference = next(iter(dates.values()), today)
        start = today if rule.endswith(" when done") else reference
        shift = _next_date(start, rule.removesuffix(" when done")) - reference
        values |= {name: str(day + shift) for name, day in dates.items()}
        for name in ("id", "dependsOn", "created", "cancelled", "completion"):
            values.pop(name, None)
        if self.sets_created_date:
            values["created"] = str(today)
        box = prefix_of(line).start("box")
        reopened = f"{line[:box]} {without_block_id(line)[box + 1 :]}"
        return _with_fields(reopened, task, values, uses_dataview=self._writes_dataview(task))

    def _writes_dataview(self, task: Task) -> bool:
        """Return whether a task gets Dataview fields. One that has fields keeps their form."""
        forms = [bool(match["key"]) for match in _FIELD.finditer(task.fields)]
        return any(forms) if forms else self.uses_dataview


def field_values(task: Task) -> dict[str, str]:
    """Return a task's fields by their Dataview names, in whichever form they were written."""
    values = {}
    for match in _FIELD.finditer(task.fields):
        if match["priority"]:
            values["priority"] = next(k for k, v in _PRIORITIES.items() if v == match["priority"])
        elif name := _NAMES.get((match["key"] or match["emoji"]).lower()):
            value = (match["value"] or match["text"] or "").strip()
            values[name] = str(date_value(value) or value) if name in _DATES else value
    if task.due:
        values["due"] = str(task.due)
    return values


def _is_translatable(values: dict[str, str]) -> bool:
    """Return whether every field can be written in either form, so that none would be lost."""
    dates = (values[name] for name in _DATES if name in values)
    is_priority_known = values.get("priority", "high") in _PRIORITIES
    return all(map(date_value, dates)) and is_priority_known


def _with_fields(line: str, task: Task, values: dict[str, str], *, uses_dataview: bool) -> str:
    """Return a task's line with these fields at its end, in place of those that it had."""
    fields = [
        _field(name, values[name], uses_dataview=uses_dataview) for name in _EMOJI if name in values
    ]
    unread_due = [] if task.due else re.findall(r"\*\*[^*]+\*\*", task.fields)
    text = line[: prefix_of(line).end()] + " ".join([task.description, *unread_due, *fields])
    return text + rest_of_line(line, len(without_block_id(line)))


def _field(name: str, value: str, *, uses_dataview: bool) -> str:
    if name == "priority" and value in _PRIORITIES and not uses_dataview:
        return _PRIORITIES[value]
    if uses_dataview or name == "priority":
        return f"[{name}:: {value}]"
    return f"{_EMOJI[name][0]} {value}"


def _next_date(day: date, rule: str) -> date:
    """Return the next date by a rule such as "every 2 weeks" or "every monday and friday"."""
    from dateutil.relativedelta import relativedelta

    if match := _INTERVAL_RULE.fullmatch(rule):
        count = int(match[1] or 1)
        months, days = {"day": (0, 1), "week": (0, 7), "month": (1, 0), "year": (12, 0)}[match[2]]
        return day + relativedelta(months=months * count, days=days * count)
    names = re.split(r", *(?:and )?| and ", rule.removeprefix("every ").removeprefix("week on "))
    weekdays = [name.lower() for name in WEEKDAYS]
    names = weekdays[:5] if names == ["weekday"] else names
    if not set(names) <= set(weekdays):
        raise RefusedError(
            "task-repeats",
            f'That task repeats "{rule}", and only the Tasks plugin can work out its next date. '
            "Tick it in Obsidian. Nothing was written.",
        )
    coming = (day + timedelta(days=n) for n in range(1, 8))
    return next(other for other in coming if weekdays[other.weekday()] in names)
