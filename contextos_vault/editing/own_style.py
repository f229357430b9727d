"""Name and begin a new meeting, person or project as the owner does in their own folders."""

import posixpath
from collections import Counter
from collections.abc import Mapping
from datetime import date

from contextos_vault.editing.templates import from_template
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.vault.content.domains import Domain, projects
from contextos_vault.vault.content.templates import template_path
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

_SAMPLE = 20  # of the owner's latest notes show their habit
_DATE_FIRST = lazy_pattern(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ _–—-]+).+")
_DATE_LAST = lazy_pattern(r".+?([ _–—-]+)[0-9]{4}-[0-9]{2}-[0-9]{2}")
_DATED_FOLDERS = ("%Y/", "%Y/%m/", "%Y/%Y-%m/", "%Y-%m/")
# The built-in templates have these lines for our contracts, which the owner's notes are free of.
_OUR_LINE = lazy_pattern(
    r"tags: \[type/\w+\]|transcript-status: none|project:|updated: \S+|domains: \[\]"
)


def meeting_stem(snapshot: Snapshot, day: date, title: str) -> str:
    """Return the path of a new meeting's note without `.md`, named as most recent ones are."""
    folder = snapshot.layout.meetings
    forms: Counter[tuple[str, bool, str]] = Counter()
    for other_day, path in _latest_meetings(snapshot):
        subfolder, name = posixpath.split(path[len(folder) + 1 : -len(".md")])
        pattern = next((f for f in _DATED_FOLDERS if other_day.strftime(f) == f"{subfolder}/"), "")
        if match := _DATE_FIRST.fullmatch(name):
            forms[pattern, True, match[1]] += 1
        elif match := _DATE_LAST.fullmatch(name):
            forms[pattern, False, match[1]] += 1
    pattern, is_date_first, gap = max(forms, key=forms.__getitem__, default=("", True, " "))
    name = f"{day}{gap}{title}" if is_date_first else f"{title}{gap}{day}"
    return f"{folder}/{day.strftime(pattern)}{name}"


def own_project_path(snapshot: Snapshot, name: str) -> str:
    """Return the path of a new project in the owner's folder: one note, or a folder's main note."""
    folder = snapshot.layout.projects
    forms: Counter[str] = Counter()
    for project in projects(snapshot):
        if project.is_owners:
            subfolder, note = posixpath.split(project.home[len(folder) + 1 :])
            note = f"{name}.md" if note == f"{project.name}.md" else note
            forms[f"{name}/{note}" if subfolder else note] += 1
    return f"{folder}/{max(forms, key=forms.__getitem__, default=f'{name}.md')}"


def domain_value(snapshot: Snapshot, domain: Domain) -> str:
    """Return how a property names a domain: as the owner names the area, in a link if they do."""
    if not domain.area:
        return domain.name
    paths = [*(path for _, path in _latest_meetings(snapshot)), *snapshot.paths_of(Kind.PROJECT)]
    notes = filter(None, map(snapshot.note, paths))
    values = [value for note in notes for value in note.properties.texts("domain")]
    links = sum(value.startswith("[[") for value in values)
    if links * 2 > len(values) and snapshot.layout.is_owners(domain.dashboard):
        return snapshot.resolver.short_link_to(domain.dashboard)
    return posixpath.basename(domain.area)


def styled_note(
    snapshot: Snapshot,
    path: str,
    template: str,
    day: date,
    title: str,
    properties: Mapping[str, str | list[str]],
) -> str:
    """Return the text of a new note at `path`. In the owner's folders it has their properties."""
    layout = snapshot.layout
    if not layout.is_owners(path):
        return from_template(snapshot, template, day, title, properties)
    theirs = {layout.property_name(name): value for name, value in properties.items()}
    note = Note(path, from_template(snapshot, template, day, title, theirs))
    if layout.is_owners(template_path(snapshot, template)):
        return note.text
    splice = Splice(note.text)
    for name, number in note.properties.lines.items():
        line, own_name = note.lines[number], layout.property_name(name)
        is_renamed = own_name.lower() != name
        is_one_line = number + 1 in (*note.properties.lines.values(), note.properties.end - 1)
        if name in map(str.lower, theirs) or not is_one_line:
            continue
        if _OUR_LINE.fullmatch(line) or (is_renamed and own_name.lower() in note.properties.values):
            splice.remove([number])
        elif is_renamed:
            splice.set(number, f"{own_name}:{line.partition(':')[2]}")
    return splice.text()


def _latest_meetings(snapshot: Snapshot) -> list[tuple[date, str]]:
    """Return the day and path of the owner's latest meetings that have a day in their name."""
    paths = filter(snapshot.layout.is_owners, snapshot.paths_of(Kind.MEETING))
    dated = ((day, path) for path in paths if (day := snapshot.index.named_day(path)))
    return sorted(dated, reverse=True)[:_SAMPLE]
