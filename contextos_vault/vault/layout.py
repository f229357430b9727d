"""Say where things live in a vault, and what kind of note a path holds."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import LinkStyle
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tasks_plugin import TasksPlugin
from contextos_vault.markdown.text import fold
from contextos_vault.vault.obsidian_settings import ObsidianSettings
from contextos_vault.vault.own_layout import OwnLayout, is_within
from contextos_vault.vault.periodic_notes import (
    JournalNames,
    JournalSettings,
    find_journal_names,
    name_in,
)

SYSTEM_FOLDERS = ("z_contextos", "z_workos")
TASKS = "Daily/Tasks.md"
INBOX = "Daily/Notes.md"
PROJECT_TABLE = "Projects/_projects-index.md"
WINS = "Domains/personal-ops/wins.md"
# A folder's main note has the folder's own name, or one of these.
MAIN_NOTE_NAMES = ("_index", "index", "overview", "readme")
REVIEW_LIST = "_review.md"
READ_AS_INSTRUCTIONS = ("claude.md", "claude.local.md", "agents.md", "gemini.md", "skill.md")

# The rituals write these in a plain vault too, and that does not make it a ContextOS vault.
_RITUAL_OUTPUT = lazy_pattern(r"_data/(?:meeting-notes|weekly-journals|transcripts)/")


class Kind(StrEnum):
    """Names what a note is for, which its path decides."""

    CONTEXT = "context"
    LOG = "log"
    DASHBOARD = "dashboard"
    PROJECT = "project"
    MEETING = "meeting"
    DAILY = "daily"
    WEEKLY = "weekly"
    PERSON = "person"
    RITUAL = "ritual"
    INSTRUCTIONS = "instructions"  # tells Claude how to work, and holds no knowledge
    GENERATED = "generated"
    EXEMPT = "exempt"  # templates and the archive
    CONFLICT = "conflict"
    README = "readme"
    OTHER = "other"


_KINDS: dict[str | None, Kind] = {kind.value: kind for kind in Kind}


@dataclass(frozen=True)
class Layout:
    """Holds a vault's folders and the Obsidian settings that matter, and gives the usual paths.

    `system` is the toolkit's own folder. A vault that was never set up is not `is_contextos`.
    """

    system: str = SYSTEM_FOLDERS[0]
    is_contextos: bool = False
    journal_settings: JournalSettings = field(default_factory=JournalSettings)
    journal_names: JournalNames = field(default_factory=JournalNames)  # see `with_journal_names`
    damaged_settings: tuple[str, ...] = ()  # Obsidian's files that could not be read
    template_folders: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()  # from search
    tasks_plugin: TasksPlugin = field(default_factory=TasksPlugin)
    link_style: LinkStyle = field(default_factory=LinkStyle)
    task_statuses: dict[str, str] = field(default_factory=dict)
    own: OwnLayout | None = None  # the `layout` setting

    @property
    def settings(self) -> str:
        return f"{self.system}/contextos.yaml"

    @property
    def data(self) -> str:
        return f"{self.system}/_data"

    @property
    def meetings(self) -> str:
        return self._own.meetings or f"{self.data}/Meeting-Notes"

    @property
    def people(self) -> str:
        return self._own.people or f"{self.data}/People"

    @property
    def projects(self) -> str:
        return self._own.projects or self.placed("Projects")

    @property
    def areas(self) -> str:
        """Return the owner's folder of areas, or "" if there is none."""
        return self._own.areas

    @property
    def dashboards(self) -> str:
        """Return the folder of the domains that have no overview note of the owner's."""
        return self.placed("Domains")

    @property
    def links(self) -> str:
        return self.placed("Links")

    @property
    def sessions(self) -> str:
        return self.placed("Sessions")

    @property
    def tasks(self) -> str:
        return self.placed(TASKS)

    @property
    def inbox(self) -> str:
        return self.placed(INBOX)

    @property
    def project_table(self) -> str:
        return self.placed(PROJECT_TABLE)

    @property
    def wins(self) -> str:
        return self.placed(WINS)

    def placed(self, usual: str) -> str:
        """Return where this vault keeps what a new vault has at the path `usual`."""
        if self.own is None or is_within(usual, self.system):
            return usual
        if usual == TASKS:
            return self.own.tasks or f"{self.system}/{TASKS}"
        if usual == INBOX:
            return self.own.inbox or f"{self.system}/{INBOX}"
        return f"{self.system}/{usual}"

    def is_owners(self, path: str) -> bool:
        """Return whether a note follows the owner's conventions and not ours."""
        return self.own is not None and not is_within(path, self.system)

    def has_contracts(self, path: str) -> bool:
        """Return whether a note must have our properties and tags."""
        return self.is_contextos and not self.is_owners(path)

    @property
    def property_names(self) -> Mapping[str, str]:
        """Return the owner's names for properties, by ours."""
        return self._own.properties

    def note(self, path: str, text: str) -> Note:
        """Return a note that is read with this vault's checkbox symbols and property names."""
        return Note(path, text, self.task_statuses, property_names=self.property_names)

    def reads_alike(self, note: Note) -> bool:
        """Return whether a note is read just as one that the method `note` made."""
        is_same = note.task_statuses == self.task_statuses
        return is_same and note.property_names == self.property_names

    def property_name(self, ours: str) -> str:
        """Return the owner's name for a property of meetings, people and projects."""
        return self.property_names.get(ours, ours)

    @property
    def transcripts(self) -> str:
        return f"{self.data}/Transcripts"

    @property
    def glossary(self) -> str:
        return f"{self.data}/Glossary.md"

    @property
    def questions(self) -> str:
        return f"{self.data}/Distilled/_questions.md"

    @property
    def forgotten(self) -> str:
        return f"{self.data}/Distilled/_forgotten.md"

    @property
    def resume(self) -> str:
        return f"{self.system}/system/_resume.md"

    @property
    def journal_folder(self) -> str:
        """Return the folder of the daily notes. Obsidian's setting comes before ours."""
        default = f"{self.data}/Daily-Journal" if self.is_contextos else ""
        if self._own.daily:
            return self._own.daily.strip("/")
        chosen = self.journal_settings.daily.folder
        return default if chosen is None else chosen

    @property
    def weekly_folder(self) -> str:
        """Return the folder of the weekly notes. A plugin's setting comes before ours."""
        if self._own.weekly:
            return self._own.weekly.strip("/")
        chosen = self.journal_settings.weekly.folder
        return f"{self.data}/Weekly-Journals" if chosen is None else chosen

    def with_journal_names(self, paths: Sequence[str], language: str) -> "Layout":
        """Return the layout with the way in which these paths name days and weeks."""
        folders = (self.journal_folder, self.weekly_folder if self._has_own_weeks else None)
        names = find_journal_names(self.journal_settings, *folders, paths, language)
        return replace(self, journal_names=names)

    def daily(self, day: date) -> str:
        """Return the path of a day's journal."""
        return f"{self.journal_folder}/{self.journal_names.daily(day)}.md".lstrip("/")

    def weekly(self, monday: date) -> str:
        """Return the path of a week's journal."""
        return f"{self.weekly_folder}/{self.journal_names.weekly(monday)}.md".lstrip("/")

    def template(self, name: str) -> str:
        """Return the path of a template. A journal's may be named in Obsidian's settings."""
        return self._journal_templates.get(name) or f"{self.system}/templates/{name}.md"

    def is_template(self, path: str) -> bool:
        """Return whether a path is that of a note in one of the folders of templates."""
        folders = filter(None, (f"{self.system}/templates", *self.template_folders))
        return path.endswith(".md") and path.startswith(tuple(f"{name}/" for name in folders))

    def daily_note_date(self, path: str) -> date | None:
        """Return the day for which Obsidian's daily notes would make this very path."""
        name = name_in(self.journal_folder, path)
        return self.journal_names.day_of(name) if name else None

    def weekly_note_date(self, path: str) -> date | None:
        """Return the Monday of the week for which the owner's weekly note has this very path."""
        name = name_in(self.weekly_folder, path) if self._has_own_weeks else None
        return self.journal_names.monday_of(name) if name else None

    def kind(self, path: str) -> Kind:
        """Return the kind of note at a path. Only a `PathIndex` can tell a conflict copy."""
        folded = fold(path)
        if self._exempt.match(folded):
            return Kind.EXEMPT
        is_ours = self.is_contextos or (
            "_data/" in folded
            and _RITUAL_OUTPUT.match(folded.removeprefix(f"{fold(self.system)}/"))
        )
        if is_ours and (match := self._kinds.fullmatch(folded)):
            return _KINDS[match.lastgroup]
        if self.daily_note_date(path):
            return Kind.DAILY
        return Kind.WEEKLY if self.weekly_note_date(path) else Kind.OTHER

    @cached_property
    def _own(self) -> OwnLayout:
        return self.own or OwnLayout()

    @cached_property
    def _has_own_weeks(self) -> bool:
        return bool(self._own.weekly) or self.journal_settings.weekly.folder is not None

    @cached_property
    def _journal_templates(self) -> dict[str, str]:
        chosen = self.journal_settings
        return {"Daily-Journal": chosen.daily.template, "Weekly-Journal": chosen.weekly.template}

    @cached_property
    def _exempt(self) -> re.Pattern[str]:
        """Return a pattern for the templates and the archive, to which no contract applies."""
        folders = [f"{self.system}/templates", f"{self.system}/x_archive", *self.template_folders]
        prefixes = [f"{folder}/" for folder in folders if folder]
        prefixes += filter(None, self._journal_templates.values())
        return re.compile("|".join(re.escape(fold(prefix)) for prefix in prefixes))

    @cached_property
    def _kinds(self) -> re.Pattern[str]:
        """Return a pattern for folded paths, with a group named after each kind."""
        system, data, name = fold(self.system), fold(self.data), r"[^/_][^/]*"
        top = f"{system}/" if self.own else ""
        patterns = {
            Kind.PROJECT: rf"{top}projects/(?:complete/)?(?!complete/){name}/_index\.md",
            Kind.README: r"(?:.*/)?readme\.md",
            Kind.GENERATED: (
                rf"{data}/distilled/.*|(?:{data}|{top}projects)/.*/{REVIEW_LIST}"
                rf"|{system}/system/_(?:map|findings)\.md"
            ),
            Kind.CONTEXT: rf"{data}/domains/{name}/_context\.md",
            Kind.LOG: rf"{data}/domains/{name}/_log\.md",
            Kind.DASHBOARD: rf"{top}domains/{name}/_index\.md",
            Kind.MEETING: rf"{data}/meeting-notes/.*",
            Kind.DAILY: rf"{data}/daily-journal/.*",
            Kind.WEEKLY: rf"{data}/weekly-journals/.*",
            Kind.PERSON: rf"{data}/people/.*",
            Kind.RITUAL: rf"{system}/rituals/ritual-[^/]*",
            Kind.INSTRUCTIONS: rf"{system}/(?:project-instructions|system|rules|rituals)/.*",
        }
        main_note = rf"(?P<folder>{name})/(?:(?P=folder)|{'|'.join(MAIN_NOTE_NAMES)})"
        for kind, folder, rest in (
            (Kind.PROJECT, self._own.projects, rf"(?:{name}|{main_note})\.md"),
            (Kind.MEETING, self._own.meetings, ".*"),
            (Kind.PERSON, self._own.people, ".*"),
        ):
            if folder:
                # The main note of the whole folder only lists the others.
                names = (re.escape(fold(folder).rpartition("/")[2]), *MAIN_NOTE_NAMES)
                index = f"(?:{'|'.join(names)})"
                patterns[kind] += rf"|{re.escape(fold(folder))}/(?!{index}\.md$){rest}"
        return re.compile("|".join(f"(?P<{kind}>{body})" for kind, body in patterns.items()))


def read_layout(root: Path, paths: Sequence[str]) -> Layout:
    """Work out a vault's layout from its paths and Obsidian's settings."""
    # An older vault keeps its folder even when an empty one with the new name stands beside it.
    signs = ("_data/domains/", "_data/", "contextos.yaml")
    tops = [path.partition("/") for path in paths if path[:2].lower() == "z_"]
    systems = (
        top
        for sign in signs
        for top, _, rest in tops
        if top.lower() in SYSTEM_FOLDERS and rest.lower().startswith(sign)
        if not _RITUAL_OUTPUT.match(rest.lower())
    )
    system = next(systems, None)
    others = (top for top, _, _ in tops if top.lower() in SYSTEM_FOLDERS)
    obsidian = ObsidianSettings(root)
    return Layout(
        system=system or next(others, SYSTEM_FOLDERS[0]),
        is_contextos=system is not None,
        journal_settings=obsidian.journals(),
        template_folders=(
            obsidian.texts("templates").get("folder", ""),
            obsidian.texts("plugins/templater-obsidian/data").get("templates_folder", ""),
        ),
        excluded=obsidian.excluded(),
        tasks_plugin=obsidian.tasks_plugin(),
        link_style=obsidian.link_style(),
        task_statuses=obsidian.task_statuses(),
        damaged_settings=tuple(sorted(obsidian.damaged)),  # last, when all have been read
    )


def find_vault(given: str | os.PathLike[str] | None) -> Path:
    """Return the vault named, else `$CONTEXTOS_VAULT`, else the one around the working folder."""
    named = given if given is not None else os.environ.get("CONTEXTOS_VAULT")
    if named:
        root = Path(os.path.realpath(os.path.expanduser(named)))  # noqa: PTH111
        if not root.is_dir():
            what = "is a file, not a folder" if root.exists() else "does not exist"
            raise InputError(
                "no-vault", Message(f"{named} {what}. Check the path, or ", Hint.NEW_VAULT, ".")
            )
        require_outermost(root)
        return root
    here = Path.cwd().resolve()
    for folder in (here, *here.parents):
        if any((folder / sign).is_dir() for sign in (*SYSTEM_FOLDERS, ".obsidian")):
            return folder
    raise InputError(
        "no-vault",
        Message(f"There is no vault in {here} or above it. ", Hint.NAME_VAULT, "."),
    )


def require_outermost(root: Path) -> None:
    """Raise if a folder lies inside a vault, whose privacy settings would then not apply."""
    for folder in (root, *root.parents):
        systems = (folder / name for name in SYSTEM_FOLDERS)
        if any(os.path.lexists(s / sign) for s in systems for sign in ("contextos.yaml", "_data")):
            if folder == root:
                return
            raise InputError("no-vault", f"{root} is inside the vault {folder}. Name that instead.")
