"""List the owner's conventions that the toolkit cannot follow, for `doctor` and the briefing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.moment import (
    DateStyle,
    could_be_date,
    depends_on_language,
    format_date,
    parse_date,
    uses,
)
from contextos_vault.markdown.moment_locales import LOCALES
from contextos_vault.markdown.text import counted, escape, fold
from contextos_vault.vault.content.domains import areas_without_domain
from contextos_vault.vault.content.feedback import feedback_lines
from contextos_vault.vault.content.journals import notes_by_day
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.content.template_fields import COMMAND, FIELD
from contextos_vault.vault.content.templates import (
    NOTE_TEMPLATES,
    filled_template,
    template_path,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.own_layout import NOTE_KEYS
from contextos_vault.vault.periodic_notes import name_in
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.thresholds import REGISTRY, thresholds_in

_LATEST_JOURNALS = 5
_MAX_AREAS = 5  # named in one sentence
_RECENT = timedelta(days=14)


@dataclass(frozen=True)
class Unfollowed:
    """Holds a sentence on what is not followed and what happens instead, and one on what to do."""

    problem: str
    fix: str

    def __str__(self) -> str:
        return f"{self.problem} {self.fix}"


def unfollowed_conventions(snapshot: Snapshot) -> list[Unfollowed]:
    """Return each case in which the toolkit does otherwise than Obsidian's settings say."""
    return [case for check in _CHECKS for case in check(snapshot)]


def overlapped_journals(snapshot: Snapshot) -> Iterator[str]:
    """Yield a sentence for each kind of journal that a folder in `layout` makes another kind."""
    layout, today = snapshot.layout, snapshot.today
    keys = {Kind.PROJECT: "projects", Kind.PERSON: "people", Kind.MEETING: "meetings"}
    for adjective, path in (
        ("daily", layout.daily(today)),
        ("weekly", layout.weekly(monday_of(today))),
    ):
        if layout.is_owners(path) and (key := keys.get(layout.kind(path))):
            yield (
                f"`layout.{key}` and Obsidian's folder for {adjective} notes overlap, so those "
                f"are read as {key}. Give each a folder of its own."
            )


def _own_layout(snapshot: Snapshot) -> Iterator[Unfollowed]:
    """Yield where the owner's folders and notes no longer fit the `layout` setting."""
    layout = snapshot.layout
    if layout.own is None:
        return
    for problem in overlapped_journals(snapshot):
        yield Unfollowed(problem, f"Change Obsidian's setting, or `layout` in {layout.settings}.")
    for key, path in layout.own.paths.items():
        if key in NOTE_KEYS and not snapshot.exists(path):
            yield Unfollowed(
                f"{path} is missing, so an empty one is begun when it is needed.",
                f"If you renamed it, correct `layout.{key}` in {layout.settings}.",
            )
    if names := areas_without_domain(snapshot):
        more = f" and {len(names) - _MAX_AREAS} more" if len(names) > _MAX_AREAS else ""
        yield Unfollowed(
            "Nothing is filed for an area that has no domain.",
            f"Add one for {escape(', '.join(names[:_MAX_AREAS]))}{more}, "
            "or rename the domain if you renamed its area.",
        )


def _unread_settings(snapshot: Snapshot) -> Iterator[Unfollowed]:
    """Yield the settings that are damaged, or that belong to a plugin which is not read."""
    layout = snapshot.layout
    for path in layout.damaged_settings:
        yield Unfollowed(
            f"{path} cannot be read, so those settings are not followed.",
            "Choose them again in Obsidian.",
        )
    if layout.journal_settings.uses_journals_plugin and not layout.journal_settings.daily.folder:
        yield Unfollowed(
            "The Journals plugin's settings are not read, so today's journal is "
            f"{layout.daily(snapshot.today)}.",
            "Give Obsidian's own Daily notes the same folder and format.",
        )


def _folders_and_formats(snapshot: Snapshot) -> Iterator[Unfollowed]:
    """Yield the folders and formats of daily and weekly notes that are not the ones in use."""
    layout = snapshot.layout
    settings, names = layout.journal_settings, layout.journal_names
    for adjective, period, series, folder, pattern in (
        ("daily", "day", settings.daily, layout.journal_folder, names.daily_format),
        ("weekly", "week", settings.weekly, layout.weekly_folder, names.weekly_format),
    ):
        if series.format and series.format != pattern:
            yield Unfollowed(
                f"Obsidian's format for {adjective} notes, `{series.format}`, does not give each "
                f"{period} one file name of its own, so `{pattern}` is used.",
                "Choose a format with the year and no time of day.",
            )
        if series.folder is not None and fold(series.folder) != fold(folder):
            top = "the top folder"
            yield Unfollowed(
                f"Obsidian makes {adjective} notes in {series.folder or top}, "
                f"but ContextOS in {folder or top}.",
                f"Change Obsidian's setting, or `layout` in {layout.settings}.",
            )


def _language(snapshot: Snapshot) -> Iterator[Unfollowed]:
    """Yield where a name depends on Obsidian's language, and that is unknown or fits no name."""
    layout = snapshot.layout
    names = layout.journal_names
    fix = f"Set `language` in {layout.settings} to Obsidian's, such as en or de."
    if example := _misnamed_daily_note(snapshot):
        yield Unfollowed(
            f"{example} is not read as a daily note, since its name is no date in the language "
            f"in use ({names.style.language}).",
            f"{fix} If that is not on offer, choose a format with numbers only.",
        )
    elif rival := _rival_language(snapshot):
        used = names.style.language
        yield Unfollowed(
            f"The daily notes' names fit both {used} and {rival}; {used} is used.", fix
        )
    elif not names.is_language_known:
        # In some years, most of Europe numbers its weeks as America does.
        monday = monday_of(snapshot.today)
        has_weeks = any(uses(p, "en", "w", "ww") for p in (names.daily_format, names.weekly_format))
        if depends_on_language(names.daily_format):
            yield Unfollowed("No daily note shows Obsidian's language, so English is used.", fix)
        elif has_weeks and names.style.week(monday) != DateStyle("de").week(monday):
            yield Unfollowed("Weeks are numbered as in American English, which is a guess.", fix)


def _misnamed_daily_note(snapshot: Snapshot) -> str | None:
    """Return a public note that is named like a daily note, if it is recent or most are like it."""
    layout = snapshot.layout
    pattern, language = layout.journal_names.daily_format, layout.journal_names.style.language
    if not depends_on_language(pattern):
        return None
    paths = [
        path
        for path in snapshot.paths_of(Kind.OTHER)
        if could_be_date(name_in(layout.journal_folder, path) or "", pattern, language)
    ]
    if paths and len(paths) <= len(snapshot.paths_of(Kind.DAILY)):
        days = [snapshot.today - timedelta(days=n) for n in range(_RECENT.days)]
        recent = {
            fold(format_date(d, pattern, DateStyle(other))) for other in LOCALES for d in days
        }
        paths = [p for p in paths if fold(name_in(layout.journal_folder, p) or "") in recent]
    return next((path for path in reversed(paths) if not snapshot.is_private(path)), None)


def _rival_language(snapshot: Snapshot) -> str | None:
    """Return a language that fits the daily notes as well, but would name today's differently.

    April is the same word in English and German, and May is not.
    """
    layout, today = snapshot.layout, snapshot.today
    pattern = layout.journal_names.daily_format
    is_chosen = snapshot.settings.language or layout.journal_settings.language
    if is_chosen or not depends_on_language(pattern):
        return None
    names: dict[date, str] = {
        day: name_in(layout.journal_folder, path) or ""
        for path in snapshot.paths_of(Kind.DAILY)
        if (day := layout.daily_note_date(path))
    }
    if not names or any(day.month == today.month for day in names):
        return None
    for language in LOCALES:
        style = DateStyle(language)
        differs = fold(format_date(today, pattern, style)) != fold(
            layout.journal_names.daily(today)
        )
        if differs and all(parse_date(name, pattern, style) == day for day, name in names.items()):
            return language
    return None


def _templates(snapshot: Snapshot) -> Iterator[Unfollowed]:
    """Yield what cannot be taken over from each template. A private one is not named or quoted."""
    settings = snapshot.layout.journal_settings
    for name in NOTE_TEMPLATES:
        path = template_path(snapshot, name)
        is_private = snapshot.is_private(path)
        subject = "A private template" if is_private else f"The template {path}"
        note = filled_template(snapshot, name, snapshot.today, "Title")
        if note is None:
            if snapshot.exists(path) or path in (settings.daily.template, settings.weekly.template):
                yield Unfollowed(
                    f"{subject} is missing or unreadable, so the built-in one is used.",
                    "Restore it, or choose another in Obsidian's settings.",
                )
            continue
        if note.properties.error:
            yield Unfollowed(
                f"{subject} has properties that do not parse, so new notes get only its text.",
                "Correct them in Obsidian.",
            )
        if COMMAND.search(note.text):
            yield Unfollowed(
                f"{subject} has Templater code that ContextOS cannot run, and copies as it is.",
                'In a new note, run Templater\'s "Replace templates in the active file".',
            )
        elif field := FIELD.search(note.text):
            which = "a field" if is_private else f"`{{{{{field['name']}}}}}`"
            yield Unfollowed(
                f"{subject} has {which}, which ContextOS cannot fill, and copies as it is.",
                "Fill it in each new note, or take it out of the template.",
            )


def _tasks_plugin(snapshot: Snapshot) -> Iterator[Unfollowed]:
    """Yield how many listed tasks the Tasks plugin overlooks, or sees without their due date."""
    plugin = snapshot.layout.tasks_plugin
    tasks = open_tasks(snapshot) if plugin.is_installed else []
    if count := sum(not plugin.counts(task) for task in tasks):
        yield Unfollowed(
            f"{snapshot.layout.tasks} has {counted(count, 'open task')} without the Tasks "
            "plugin's global filter, which ContextOS counts and the plugin does not.",
            f"Add `{plugin.global_filter}` to each.",
        )
    marks = ("due::",) if plugin.uses_dataview else ("📅", "📆", "🗓")
    if count := sum(not any(mark in t.fields for mark in marks) for t in tasks if t.due):
        example = "[due:: YYYY-MM-DD]" if plugin.uses_dataview else "📅 YYYY-MM-DD"
        yield Unfollowed(
            f"{snapshot.layout.tasks} has {counted(count, 'due date')} that the Tasks plugin "
            "cannot read.",
            f"Write each as `{example}`, at the end of its line.",
        )


def _thresholds(snapshot: Snapshot) -> Iterator[Unfollowed]:
    """Yield the rows of the registry's thresholds that no setting can express."""
    note = snapshot.note(f"{snapshot.layout.system}/{REGISTRY}")
    if note and (subjects := [row.subject for row in thresholds_in(note) if not row.name]):
        yield Unfollowed(
            f"The registry's threshold is not followed for: {escape('; '.join(subjects))}.",
            "Keep one row each for contexts, indexes, projects and transcripts.",
        )


def _feedback(snapshot: Snapshot) -> Iterator[Unfollowed]:
    """Yield the feedback in the system's notes and the latest journals. `validate` finds all."""
    if not snapshot.layout.is_contextos:
        return
    paths = snapshot.paths_of(Kind.INSTRUCTIONS, Kind.RITUAL, Kind.CONTEXT)
    for kind in (Kind.DAILY, Kind.WEEKLY):
        paths += list(notes_by_day(snapshot, kind).values())[-_LATEST_JOURNALS:]
    for note in filter(None, map(snapshot.note, paths)):
        if feedback_lines(note):
            yield Unfollowed(
                f"{snapshot.resolver.link_to(note.path)} has feedback, which no ritual acts on.",
                "Ask Claude to act on it, then remove the line.",
            )


_CHECKS: tuple[Callable[[Snapshot], Iterator[Unfollowed]], ...] = (
    _unread_settings,
    _folders_and_formats,
    _own_layout,
    _language,
    _templates,
    _tasks_plugin,
    _thresholds,
    _feedback,
)
