"""Adding an item for an application: it becomes a note of its own."""

from collections.abc import Sequence
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import checked
from contextos_vault.editing.links import Relinker
from contextos_vault.errors import InputError
from contextos_vault.markdown.properties import read_properties, set_property
from contextos_vault.markdown.tags import TAG
from contextos_vault.markdown.text import clipped, fold, numbered, plain
from contextos_vault.storage.paths import is_legal_name, legal_name
from contextos_vault.vault.content.domains import domain_named
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.secrets import secrets_in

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
        if (note := draft.snapshot.note(path)) and note.text == f"{head}{body}\n":
            return note.path
    raise AssertionError("the names never run out")
