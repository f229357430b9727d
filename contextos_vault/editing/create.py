"""Create domains, projects, people, meeting notes and the notes of `Vault.add`."""

from collections.abc import Sequence
from datetime import date

from contextos_vault.editing.domains import (
    create_domain_files,
    domain_slug,
    refresh_map,
    refresh_registry,
)
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import check_given_text
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.meetings import attendee_links
from contextos_vault.editing.original_notes import list_new_domain
from contextos_vault.editing.own_style import (
    domain_value,
    meeting_stem,
    own_project_path,
    styled_note,
)
from contextos_vault.editing.projects import refresh_rollup
from contextos_vault.editing.sections import add_at_top
from contextos_vault.editing.templates import compose_properties
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import read_properties, set_property
from contextos_vault.markdown.tags import TAG
from contextos_vault.markdown.text import clipped, fold, numbered, plain, words
from contextos_vault.storage.paths import is_legal_name, legal_name
from contextos_vault.vault.content.domains import domain_at, domain_named, domains, projects
from contextos_vault.vault.content.people import find_person, people
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.privacy import SESSION_PROPERTY, session_of
from contextos_vault.vault.secrets import secrets_in
from contextos_vault.vault.snapshot import Snapshot

_INSTRUCTION_FILES = ("claude.md", "agents.md")  # assistants obey these
_MAX_TITLE = 50  # characters, for a title that is taken from the text


def new_domain(draft: Draft, name: str) -> str:
    """Create a domain, list it in the registry and the map, and return a message."""
    snapshot = draft.snapshot
    slug = domain_slug(name)
    require_set_up(draft)
    if any(words(domain.name) == words(slug) for domain in domains(snapshot)):
        raise RefusedError("exists", f"The domain {slug} exists already.")
    create_domain_files(draft, domain_at(snapshot, slug))
    listed_in = list_new_domain(draft, slug)
    refresh_registry(draft)
    refresh_map(draft)
    Relinker(draft, snapshot, {}).run()
    if listed_in:
        return f"Made the domain {slug}, and added it to {', '.join(listed_in)}."
    return f"Made the domain {slug}."


def new_project(draft: Draft, name: str, domain_names: Sequence[str], target: date | None) -> str:
    """Create an active project, add it to the table of projects, and return a message."""
    snapshot = draft.snapshot
    slug = domain_slug(name.replace("/", " "), "project")
    if any(words(project.name) == words(slug) for project in projects(snapshot)):
        raise RefusedError("exists", f"The project {slug} exists already.")
    chosen = [domain_named(snapshot, domain) for domain in domain_names]
    properties: dict[str, str | list[str]]
    if snapshot.layout.is_owners(snapshot.layout.projects):
        title = _file_stem(name)
        path = own_project_path(snapshot, title)
        if snapshot.layout.kind(path) is not Kind.PROJECT:
            message = f'"{title}" has a meaning of its own in that folder. Give another name.'
            raise InputError("bad-name", message)
        properties = {"status": "active"}
        if values := [domain_value(snapshot, domain) for domain in chosen]:
            properties["domain"] = values[0] if len(values) == 1 else values
    else:
        title, path = slug, f"{snapshot.layout.projects}/{slug}/_index.md"
        properties = {"project": slug, "status": "active", "domains": [d.name for d in chosen]}
    if target:
        properties["target"] = str(target)
    text = styled_note(snapshot, path, "Project-Index", snapshot.today, title, properties)
    message = _create_note(draft, path, text)
    refresh_rollup(draft, only=title)
    return message


def new_person(draft: Draft, name: str, role: str, email: str) -> str:
    """Create a person's note. A name that no file can have is kept as an alias."""
    snapshot = draft.snapshot
    stem = _file_stem(name)
    given = {"role": " ".join(role.split()), "email": email.strip()}
    properties: dict[str, str | list[str]] = {key: text for key, text in given.items() if text}
    full_name = " ".join(name.split())
    if stem != full_name:
        properties["aliases"] = [full_name]
    path = f"{snapshot.layout.people}/{stem}.md"
    text = styled_note(snapshot, path, "Person", snapshot.today, stem, properties)
    return _create_note(draft, path, text)


def suggest_person(draft: Draft, name: str, email: str, claim: str, source: str) -> str | None:
    """Create a person's note with an inferred claim marked `[confirm]`, and return its path.

    Return None if the person has a note already.
    """
    path = draft.snapshot.spelled(f"{draft.snapshot.layout.people}/{legal_name(name)}.md")
    if draft.is_taken(path) or find_person(people(draft.snapshot), name, email):
        return None
    new_person(draft, name, "", email)
    draft.write(path, add_at_top(draft.open(path), [f"- [confirm] {claim} (source: {source})"]))
    return path


def new_meeting(
    draft: Draft, title: str, day: date | None, domain: str, attendees: Sequence[str]
) -> str:
    """Create the note of a meeting on `day`, or else today, and return a message."""
    snapshot = draft.snapshot
    stem = _file_stem(title)
    day = day or snapshot.today
    properties: dict[str, str | list[str]] = {
        "date": str(day),
        "title": " ".join(title.split()),
        "attendees": attendee_links(snapshot, [(name, name) for name in attendees]),
    }
    if domain:
        properties["domain"] = domain_value(snapshot, domain_named(snapshot, domain))
    path = f"{meeting_stem(snapshot, day, stem)}.md"
    text = styled_note(snapshot, path, "Meeting-Note", day, stem, properties)
    return _create_note(draft, path, text)


def _file_stem(title: str) -> str:
    """Return a typed title as a file name without extension. Raise if it is empty or too long."""
    check_given_text(title, "name")
    return legal_name(title)


def _create_note(draft: Draft, path: str, text: str) -> str:
    """Write a new note, and keep existing links from leading to it by mistake."""
    before = draft.snapshot
    require_set_up(draft)
    if draft.is_taken(path):
        raise RefusedError("exists", f"{before.spelled(path)} exists already. Nothing was written.")
    draft.write(path, text)
    Relinker(draft, before, {}).run()
    return f"Made {before.spelled(path)}."


def require_set_up(draft: Draft) -> None:
    """Raise if `vault init` has not set up this vault."""
    if not draft.snapshot.layout.is_contextos:
        message = Message("This vault is not set up yet. Run ", Hint.INIT, " first.")
        raise InputError("not-set-up", message)


def add_item(
    draft: Draft,
    text: str,
    title: str,
    folder: str,
    day: date | None,
    domain: str,
    tags: Sequence[str],
    pinned: bool,
    importance: float | None = None,
) -> str:
    """Store a text as a note of its own, and return the note's path.

    If an earlier call made exactly the same note, nothing is written and its path is returned.
    """
    if not isinstance(text, str):
        raise InputError("text-empty", "An item is a text. Give one.")
    before = draft.snapshot
    lines = check_given_text(text, "text").strip("\n").split("\n")
    tag_names = [tag.removeprefix("#") for tag in tags]
    _require_usable_names(before, title, folder, tag_names)
    body_start = read_properties(lines).end
    body = "\n".join(lines[body_start:]).strip("\n")
    head = _item_properties(before, lines[:body_start], day, domain, tag_names, pinned)
    if importance is not None:
        head = set_property(head, "importance", importance)
    name = legal_name(title or clipped(plain(body.partition("\n")[0]), _MAX_TITLE).rstrip("…"))
    if session_of(Note(f"{name}.md", f"{head}{body}")):
        message = (
            f"Only a session's note may have `{SESSION_PROPERTY}`, or a name that ends in its code."
        )
        raise InputError("bad-option", f"{message} Remove that line, or give another title.")
    for path in numbered(f"{folder.strip('/')}/{name}".lstrip("/"), ".md"):
        if (
            before.layout.kind(path) is not Kind.OTHER
            or fold(path.rpartition("/")[2]) in _INSTRUCTION_FILES
        ):
            message = f'"{path}" has a meaning of its own in a vault. Give another title or folder.'
            raise InputError("bad-name", message)
        if not draft.is_taken(path):
            draft.write(path, f"{head}{body}\n")
            Relinker(draft, before, {}).run()
        if not draft.snapshot.why_unreadable(path) and draft.open(path).text == f"{head}{body}\n":
            return draft.snapshot.spelled(path)
    raise AssertionError("the names never run out")


def _require_usable_names(snapshot: Snapshot, title: str, folder: str, tags: Sequence[str]) -> None:
    """Raise if the title or folder holds a secret, or a folder or tag has an illegal name."""
    if any(secrets_in(f"{title} {folder}", snapshot.settings.never_store)):
        raise InputError("bad-name", "The title or folder holds a secret. Nothing was written.")
    for part in folder.strip("/").split("/"):
        if folder and not is_legal_name(part):
            message = f'"{part[:80]}" cannot name a folder. Try "{legal_name(part)}".'
            raise InputError("bad-name", message)
    for tag in tags:
        if not TAG.fullmatch(f"#{tag}"):
            message = f'"{tag[:80]}" cannot be a tag. Use letters, digits, - and /.'
            raise InputError("bad-name", message)


def _item_properties(
    snapshot: Snapshot,
    given_block: Sequence[str],
    day: date | None,
    domain: str,
    tags: list[str],
    pinned: bool,
) -> str:
    """Return an item's properties block. A block that came with the text is kept and added to."""
    values: dict[str, str | bool | list[str]] = {}
    if day or not given_block:
        values["date"] = str(day or snapshot.today)
    if pinned:
        # An earlier item is recognised by its exact text, so both spellings must stay.
        values["pinned"] = "true" if given_block else True
    if domain:
        values["domain"] = domain_named(snapshot, domain).name
    if tags:
        values["tags"] = list(dict.fromkeys([*read_properties(given_block).texts("tags"), *tags]))
    if not given_block:
        return compose_properties(values)
    block = "\n".join([*given_block, ""])
    for name, value in values.items():
        block = set_property(block, name, value)
    return block
