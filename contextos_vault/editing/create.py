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
from contextos_vault.editing.given_text import as_line, checked
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.meetings import attendee_links
from contextos_vault.editing.projects import refresh_rollup
from contextos_vault.editing.sections import add_at_top
from contextos_vault.editing.templates import from_template
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.properties import read_properties, set_property
from contextos_vault.markdown.tags import TAG
from contextos_vault.markdown.text import clipped, fold, numbered, plain, words
from contextos_vault.storage.paths import is_legal_name, legal_name
from contextos_vault.vault.content.domains import domain_at, domain_named, domains, projects
from contextos_vault.vault.content.people import people, person_called
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.secrets import secrets_in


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


_OBEYED = ("claude.md", "agents.md")  # by assistants
_TITLE = 50  # characters, when it is taken from the text


def add_item(
    draft: Draft,
    text: str,
    title: str,
    folder: str,
    day: date | None,
    domain: str,
    tags: Sequence[str],
    pinned: bool,
) -> str:
    """The note's path. An item that is there already, the same in all, is not added again."""
    if not isinstance(text, str):
        raise InputError("text-empty", "An item is a text. Give one.")
    before, body = draft.snapshot, checked(text, "text").strip("\n")
    if any(secrets_in(" ".join([title, folder]), before.settings.never_store)):
        raise InputError("bad-name", "The title or folder holds a secret. Nothing was written.")
    if bad := [part for part in folder.strip("/").split("/") if folder and not is_legal_name(part)]:
        raise InputError(
            "bad-name", f'"{bad[0][:80]}" cannot name a folder. Try "{legal_name(bad[0])}".'
        )
    names = [tag.removeprefix("#") for tag in tags]
    if bad := [name for name in names if not TAG.fullmatch(f"#{name}")]:
        raise InputError(
            "bad-name", f'"{bad[0][:80]}" cannot be a tag. Use letters, digits, - and /.'
        )
    lines = body.split("\n")
    own = read_properties(lines)
    head = (
        "\n".join([*lines[: own.end], ""])
        if own.end
        else f"---\ndate: {day or before.today}\n---\n"
    )
    body = "\n".join(lines[own.end :]).strip("\n")
    head = set_property(head, "date", str(day)) if day and own.end else head
    head = set_property(head, "pinned", "true") if pinned and own.end else head
    head = f"{head[:-4]}pinned: true\n---\n" if pinned and not own.end else head
    names = list(dict.fromkeys([*own.texts("tags"), *names])) if names else names
    head = set_property(head, "domain", domain_named(before, domain).name) if domain else head
    head = set_property(head, "tags", names) if names else head
    name = legal_name(title or clipped(plain(body.partition("\n")[0]), _TITLE).rstrip("…"))
    for path in numbered(f"{folder.strip('/')}/{name}".lstrip("/"), ".md"):
        if (
            draft.snapshot.layout.kind(path) is not Kind.OTHER
            or fold(path.rpartition("/")[2]) in _OBEYED
        ):
            message = f'"{path}" has a meaning of its own in a vault. Give another title or folder.'
            raise InputError("bad-name", message)
        if not draft.is_taken(path):
            draft.write(path, f"{head}{body}\n")
            Relinker(draft, before, {}).run()
        if not draft.snapshot.why_unreadable(path) and draft.open(path).text == f"{head}{body}\n":
            return draft.snapshot.spelled(path)
    raise AssertionError("the names never run out")
