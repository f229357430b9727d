"""`vault init`: add whatever a ContextOS vault lacks. Nothing that exists is ever overwritten."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from contextos_vault.editing.domains import (
    create_domain_files,
    domain_slug,
    refresh_map,
    refresh_registry,
)
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.projects import refresh_rollup
from contextos_vault.editing.unread import start_read_ledger
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.text import counted, escape, fold, words
from contextos_vault.setup.bundled_files import fill_fields, owner_field, template_files
from contextos_vault.setup.upgrade import record_shipped
from contextos_vault.vault.content.domains import domain_at, domains
from contextos_vault.vault.content.template_fields import fill_template
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.settings import local_zone_name, zone_named
from contextos_vault.vault.snapshot import Snapshot

_DEFAULT_DOMAIN = "personal-ops"
_FOLDERS = ("Links", "Scratch Pad", "Reference", "Projects/Complete")
_SYSTEM_SUBFOLDERS = (
    *("x_archive", "_data/Daily-Journal", "_data/Weekly-Journals"),
    *("_data/Meeting-Notes", "_data/People"),
)


@dataclass(frozen=True)
class InitAnswers:
    """Holds what the user told `vault init`."""

    name: str = ""
    emails: Sequence[str] = ()
    timezone: str = ""
    domains: Sequence[str] = ()
    private: Sequence[str] = ()  # entries for the setting of that name

    def check(self) -> "InitAnswers":
        """Return these answers, or raise if a domain's name or the time zone is invalid."""
        for name in self.domains:
            domain_slug(name)
        zone_named(self.timezone or "UTC")
        return self


def local_timezone() -> str:
    """Return the name of this computer's time zone, or "UTC" if it is unknown."""
    return local_zone_name() or "UTC"


def scaffold(draft: Draft, answers: InitAnswers) -> list[str]:
    """Complete the vault, and return what its owner should know about the result."""
    before = draft.snapshot
    draft.snapshot = draft.snapshot.as_contextos()
    layout = draft.snapshot.layout
    present = {words(domain.name): domain.name for domain in domains(draft.snapshot)}
    defaults = () if layout.own else (_DEFAULT_DOMAIN,)
    slugs = [domain_slug(name) for name in (*defaults, *answers.domains)]
    names = {words(slug): slug for slug in slugs} | present
    for path, text in _initial_files(before, answers).items():
        draft.create(path, text)
    for name in names.values():
        create_domain_files(draft, domain_at(draft.snapshot, name))
    if not layout.own:
        for folder in (*_FOLDERS, *(f"{layout.system}/{name}" for name in _SYSTEM_SUBFOLDERS)):
            draft.create_folder(folder)
    if not before.exists(f"{layout.system}/system/_context-registry.md"):
        refresh_registry(draft)
    if not before.exists(layout.project_table):
        refresh_rollup(draft)
    start_read_ledger(draft)
    if not before.exists(f"{layout.system}/system/_map.md"):
        refresh_map(draft)
    record_shipped(draft, answers.name)
    return [*_notices(before, draft.snapshot, answers), *_pin_links(draft)]


def restore_working_notes(draft: Draft, new_domains: Sequence[str]) -> list[str]:
    """Add a missing task list, inbox or file of a domain, but no template. Return remarks."""
    layout = draft.snapshot.layout
    files = _initial_files(draft.snapshot, InitAnswers())
    for path in files.keys() & {layout.tasks, layout.inbox}:
        draft.create(path, files[path])
    present = {words(domain.name): domain.name for domain in domains(draft.snapshot)}
    for name in ({words(slug): slug for slug in map(domain_slug, new_domains)} | present).values():
        domain = domain_at(draft.snapshot, name)
        for path in (domain.context, domain.log, domain.dashboard):
            create_domain_files(draft, domain, only=path)
    return _pin_links(draft)


def settings_text(snapshot: Snapshot, answers: InitAnswers, tags: list[str]) -> str:
    """Return the text of a new settings file, in which these tags are allowed."""
    template = template_files(snapshot)[snapshot.layout.settings]
    text = fill_template(template, snapshot.today, _fields(answers, tags))
    if answers.private:  # in place of the example, since a second `private` would be an error
        entry = f"private: {yaml_parser.one_line(list(answers.private))}   # never given to a model"
        text = re.sub(r"(?m)^# private:.*", lambda _: entry, text)
    return text


def _fields(answers: InitAnswers, tags: list[str]) -> dict[str, str]:
    return owner_field(answers.name) | {
        "name": escape(answers.name) or "[later: your name]",
        "name-yaml": yaml_parser.one_line(answers.name),
        "emails-yaml": yaml_parser.one_line(list(answers.emails)),
        "timezone": str(zone_named(answers.timezone or local_timezone())),
        "tags-yaml": yaml_parser.one_line(tags),
    }


def _initial_files(snapshot: Snapshot, answers: InitAnswers) -> dict[str, str]:
    """Return the bundled files by path, with the answers filled in."""
    tags = _tags_in_use(snapshot)
    files = fill_fields(snapshot, template_files(snapshot), _fields(answers, tags))
    files[snapshot.layout.settings] = settings_text(snapshot, answers, tags)
    if not snapshot.layout.is_contextos and snapshot.paths_of(Kind.DAILY):
        # Daily notes that Obsidian has been making by its defaults go on where they are.
        files[".obsidian/daily-notes.json"] = json.dumps({"folder": ""}) + "\n"
    return files


def _tags_in_use(snapshot: Snapshot) -> list[str]:
    """Return the tags in a plain vault's public notes, which count as approved by its owner."""
    if snapshot.layout.is_contextos:
        return []
    notes = snapshot.notes_of(Kind.OTHER, Kind.DAILY)
    return sorted({fold(tag.name) for note in notes for tag in note.tags})


def _notices(before: Snapshot, after: Snapshot, answers: InitAnswers) -> list[str]:
    """Report answers that were not used, and folders that became domains."""
    notices = []
    if before.exists(before.layout.settings) and (
        answers.name or answers.emails or answers.timezone
    ):
        settings = before.layout.settings
        notices.append(f"{settings} was kept, so set your name, address or time zone there.")
    requested = {words(name) for name in (_DEFAULT_DOMAIN, *answers.domains)}
    adopted = [
        domain.name
        for domain in domains(after)
        if domain.context in after.edited and words(domain.name) not in requested
    ]
    if before.index.paths and adopted:
        notices.append(f"These folders under Domains/ are now domains: {', '.join(adopted)}.")
    return notices


def _pin_links(draft: Draft) -> list[str]:
    """Rewrite each link that a new file would take over, and report the notes that changed."""
    unpinned = draft.snapshot
    Relinker(draft, draft.original, {}).run()
    changed = [path for path in draft.edited_paths() if draft.has_changed(path, unpinned)]
    if not changed:
        return []
    names = ", ".join(path for path in changed if not draft.snapshot.is_private(path))
    notice = f"Links in {counted(len(changed), 'note')} now name a folder, to open the same files"
    return [f"{notice} as before: {names}." if names else f"{notice} as before."]
