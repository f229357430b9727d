"""New domains, projects, people and meeting notes."""

from collections.abc import Sequence
from datetime import date

from contextos_vault.editing.domains import (
    complete_domain,
    domain_slug,
    refresh_map,
    refresh_registry,
)
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import as_line
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.meetings import attendee_links
from contextos_vault.editing.projects import refresh_rollup
from contextos_vault.editing.sections import add_at_top
from contextos_vault.editing.templates import from_template
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.text import words
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.content.domains import domain_at, domain_named, domains, projects
from contextos_vault.vault.content.people import people, person_called


def new_domain(draft: Draft, name: str) -> str:
    snapshot, slug = draft.snapshot, domain_slug(name)
    require_contextos(draft)
    if any(words(domain.name) == words(slug) for domain in domains(snapshot)):
        raise RefusedError("exists", f"The domain {slug} exists already.")
    complete_domain(draft, domain_at(snapshot, slug))
    refresh_registry(draft)
    refresh_map(draft)
    Relinker(draft, snapshot, {}).run()
    return f"Made the domain {slug}."


def new_project(draft: Draft, name: str, areas: Sequence[str], target: date | None) -> str:
    snapshot, slug = draft.snapshot, domain_slug(name.replace("/", " "), "project")
    if any(words(project.name) == words(slug) for project in projects(snapshot)):
        raise RefusedError("exists", f"The project {slug} exists already.")
    properties: dict[str, str | list[str]] = {
        "project": slug,
        "status": "active",
        "domains": [domain_named(snapshot, area).name for area in areas],
        **({"target": str(target)} if target else {}),
    }
    text = from_template(snapshot, "Project-Index", snapshot.today, slug, properties)
    said = _create(draft, f"Projects/{slug}/_index.md", text)
    refresh_rollup(draft, only=slug)
    return said


def new_person(draft: Draft, name: str, role: str, email: str) -> str:
    snapshot, stem = draft.snapshot, _stem(draft, name)
    given = {"role": " ".join(role.split()), "email": email.strip()}
    properties: dict[str, str | list[str]] = {key: text for key, text in given.items() if text}
    if stem != (full := " ".join(name.split())):
        properties["aliases"] = [full]
    text = from_template(snapshot, "Person", snapshot.today, stem, properties)
    return _create(draft, f"{snapshot.layout.data}/People/{stem}.md", text)


def suggest_person(draft: Draft, name: str, email: str, claim: str, source: str) -> str | None:
    """A note on someone who has none, with what was inferred marked `[confirm]`."""
    path = draft.snapshot.spelled(f"{draft.snapshot.layout.data}/People/{legal_name(name)}.md")
    if draft.is_taken(path) or person_called(people(draft.snapshot), name, email):
        return None
    new_person(draft, name, "", email)
    draft.write(path, add_at_top(draft.open(path), [f"- [confirm] {claim} (source: {source})"]))
    return path


def new_meeting(draft: Draft, title: str, day: date | None, area: str, names: Sequence[str]) -> str:
    snapshot, stem = draft.snapshot, _stem(draft, title)
    day = day or snapshot.today
    properties: dict[str, str | list[str]] = {
        "date": str(day),
        "title": " ".join(title.split()),
        "attendees": attendee_links(snapshot, [(name, name) for name in names]),
        **({"domain": domain_named(snapshot, area).name} if area else {}),
    }
    text = from_template(snapshot, "Meeting-Note", day, stem, properties)
    return _create(draft, f"{snapshot.layout.meetings}/{day} {stem}.md", text)


def _stem(draft: Draft, title: str) -> str:
    as_line(draft.snapshot, title, "name")
    return legal_name(title)


def _create(draft: Draft, path: str, text: str) -> str:
    before = draft.snapshot
    require_contextos(draft)
    if draft.is_taken(path):
        raise RefusedError("exists", f"{before.spelled(path)} exists already. Nothing was written.")
    draft.write(path, text)
    Relinker(draft, before, {}).run()
    return f"Made {before.spelled(path)}."


def require_contextos(draft: Draft) -> None:
    if not draft.snapshot.layout.is_contextos:
        raise InputError("not-set-up", "This vault is not set up yet. Run `vault init` first.")
