"""`vault init`: adding whatever a ContextOS vault lacks. Nothing that exists is ever written."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import basename

from contextos_vault.editing.domains import (
    complete_domain,
    domain_slug,
    refresh_map,
    refresh_registry,
)
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.projects import refresh_rollup
from contextos_vault.editing.unread import start_read_ledger
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.text import escape, fold, words
from contextos_vault.setup.bundled_files import filled, owner_field, template_files
from contextos_vault.setup.upgrade import record_shipped
from contextos_vault.vault.content.domains import domain_at, domains
from contextos_vault.vault.layout import ROLLUP, Kind
from contextos_vault.vault.settings import local_zone_name, zone_named
from contextos_vault.vault.snapshot import Snapshot

_ALWAYS = "personal-ops"
_FOLDERS = ("Links", "Scratch Pad", "Reference", "Projects/Complete")
_SYSTEM_FOLDERS = (
    *("x_archive", "_data/Daily-Journal", "_data/Weekly-Journals"),
    *("_data/Meeting-Notes", "_data/People"),
)


@dataclass(frozen=True)
class InitAnswers:
    name: str = ""
    emails: Sequence[str] = ()
    timezone: str = ""
    domains: Sequence[str] = ()

    def check(self) -> "InitAnswers":
        for name in self.domains:
            domain_slug(name)
        zone_named(self.timezone or "UTC")
        return self


def local_timezone() -> str:
    return local_zone_name() or "UTC"


def scaffold(draft: Draft, answers: InitAnswers) -> list[str]:
    """Complete the vault, and return what its owner should know about the result."""
    before = draft.original
    draft.snapshot = draft.snapshot.as_contextos()
    layout = draft.snapshot.layout
    present = {words(domain.name): domain.name for domain in domains(draft.snapshot)}
    slugs = [domain_slug(name) for name in (_ALWAYS, *answers.domains)]
    names = {words(slug): slug for slug in slugs} | present
    for path, text in _shipped_files(before, answers).items():
        draft.create(path, text)
    for name in names.values():
        complete_domain(draft, domain_at(draft.snapshot, name))
    for folder in (*_FOLDERS, *(f"{layout.system}/{name}" for name in _SYSTEM_FOLDERS)):
        draft.create_folder(folder)
    if not before.exists(f"{layout.system}/system/_context-registry.md"):
        refresh_registry(draft)
    if not before.exists(ROLLUP):
        refresh_rollup(draft)
    start_read_ledger(draft)
    if not before.exists(f"{layout.system}/system/_map.md"):
        refresh_map(draft)
    record_shipped(draft, answers.name)
    return _notices(before, draft.snapshot, answers)


def _shipped_files(snapshot: Snapshot, answers: InitAnswers) -> dict[str, str]:
    fields = owner_field(answers.name) | {
        "name": escape(answers.name) or "[later: your name]",
        "name-yaml": yaml_parser.one_line(answers.name),
        "emails-yaml": yaml_parser.one_line(list(answers.emails)),
        "timezone": str(zone_named(answers.timezone or local_timezone())),
        "tags-yaml": yaml_parser.one_line(_tags_in_use(snapshot)),
    }
    shipped = filled(snapshot, template_files(snapshot), fields)
    if not snapshot.layout.is_contextos and snapshot.paths_of(Kind.DAILY):
        # Daily notes that Obsidian has been making by its defaults go on where they are.
        shipped[".obsidian/daily-notes.json"] = json.dumps({"folder": ""}) + "\n"
    return shipped


def _tags_in_use(snapshot: Snapshot) -> list[str]:
    """A plain vault's tags are already approved by its owner."""
    if snapshot.layout.is_contextos:
        return []
    notes = snapshot.notes_of(Kind.OTHER, Kind.DAILY)
    return sorted({fold(tag.name) for note in notes for tag in note.tags})


def _notices(before: Snapshot, after: Snapshot, answers: InitAnswers) -> list[str]:
    notices = []
    if before.exists(before.layout.settings) and (
        answers.name or answers.emails or answers.timezone
    ):
        settings = before.layout.settings
        notices.append(f"{settings} was kept, so set your name, address or time zone there.")
    asked = {words(name) for name in (_ALWAYS, *answers.domains)}
    new = (
        d.name for d in domains(after) if d.context in after.edited and words(d.name) not in asked
    )
    if before.index.paths and (found := list(new)):
        notices.append(f"These folders under Domains/ are now domains: {', '.join(found)}.")
    for path in (p for p in after.edited if after.exists(p) and not basename(p).startswith("_")):
        name = basename(path).removesuffix(".md")
        old = before.resolver.resolve(name, "")
        if old and old != after.resolver.resolve(name, ""):
            notices.append(f"A bare link [[{name}]] may now lead to {path} instead of {old}.")
    return notices
