"""Adding an item for an application: it becomes a note of its own."""

from collections.abc import Sequence
from datetime import date

from contextos_vault.edits.draft import Draft
from contextos_vault.edits.given_text import checked
from contextos_vault.edits.relinking import Relinker
from contextos_vault.errors import InputError
from contextos_vault.notes.properties import set_property
from contextos_vault.notes.tags import TAG
from contextos_vault.notes.text import clipped, numbered, plain
from contextos_vault.store.paths import is_legal_name, legal_name
from contextos_vault.vault.domains import domain_named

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
    before, body = draft.snapshot, checked(text, "text").strip("\n")
    if bad := [part for part in folder.strip("/").split("/") if folder and not is_legal_name(part)]:
        raise InputError(
            "bad-name", f'"{bad[0][:80]}" cannot name a folder. Try "{legal_name(bad[0])}".'
        )
    names = [tag.removeprefix("#") for tag in tags]
    if bad := [name for name in names if not TAG.fullmatch(f"#{name}")]:
        raise InputError(
            "bad-name", f'"{bad[0][:80]}" cannot be a tag. Use letters, digits, - and /.'
        )
    head = f"---\ndate: {day or before.today}\n" + "pinned: true\n" * pinned + "---\n"
    head = set_property(head, "domain", domain_named(before, domain).name) if domain else head
    head = set_property(head, "tags", names) if names else head
    name = legal_name(title or clipped(plain(body.partition("\n")[0]), _TITLE).rstrip("…"))
    for path in numbered(f"{folder.strip('/')}/{name}".lstrip("/"), ".md"):
        if not draft.is_taken(path):
            draft.write(path, f"{head}{body}\n")
            Relinker(draft, before, {}).run()
        if (note := draft.snapshot.note(path)) and note.text == f"{head}{body}\n":
            return note.path
    raise AssertionError("the names never run out")
