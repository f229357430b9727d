"""Make a note or a folder private, or stop it being so.

A note gets `private: true`, which follows it through a move. A folder, or a file that is no note,
gets an entry in the `private` setting.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.remedies import changed_meanwhile
from contextos_vault.errors import NOTHING_WRITTEN, InputError, RefusedError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.properties import add_to_list, read_properties, set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import split_lines
from contextos_vault.vault.paths import matches
from contextos_vault.vault.settings import FORMAT_WITHOUT_LAYOUT, read_settings
from contextos_vault.vault.snapshot import Snapshot


def markable_paths(snapshot: Snapshot) -> list[str]:
    """Return the folders, each ending in "/", and then the notes."""
    folders = {
        path[: end + 1]
        for path in snapshot.index.paths
        for end, character in enumerate(path)
        if character == "/"
    }
    return [*sorted(folders), *snapshot.index.kinds]


def marked_notes(snapshot: Snapshot) -> list[str]:
    """Return the notes that say themselves that they are private."""
    return sorted(path for path, entry in snapshot.metadata.items() if entry.is_marked_private)


def files_covered(snapshot: Snapshot, entry: str) -> list[str]:
    """Return the files that an entry of the `private` setting covers."""
    return [path for path in snapshot.index.paths if matches(entry, path)]


def mark_private(draft: Draft, path: str) -> list[str]:
    """Mark one of `markable_paths` as private, and return the files that become so."""
    before = draft.snapshot
    if path not in markable_paths(before):
        message = f'There is no note or folder "{path}". Choose one from the list.'
        raise InputError("bad-option", f"{message} {NOTHING_WRITTEN}")
    if path.endswith("/"):
        # Without the first slash, the entry would cover a folder of that name at any depth.
        entries = tuple(dict.fromkeys([*before.settings.private, f"/{path}"]))
        _write_setting(draft, entries)
        after = replace(before, settings=replace(before.settings, private=entries))
    else:
        _set_mark(draft, path, is_private=True)
        after = draft.snapshot
    return [file for file in before.index.paths if after.is_private(file) > before.is_private(file)]


def unmark_note(draft: Draft, path: str) -> str:
    """Take a note's own mark off, and return a message."""
    if path not in marked_notes(draft.snapshot):
        raise changed_meanwhile(path)
    _set_mark(draft, path, is_private=False)
    if draft.snapshot.is_private(path):
        return f"{path} has lost its own mark, but is still private by its folder or another note."
    return f"{path} is no longer private."


def remove_private_entry(draft: Draft, entry: str) -> str:
    """Take an entry out of the `private` setting, and return a message."""
    entries = draft.snapshot.settings.private
    if entry not in entries:
        raise changed_meanwhile("The list of what is private")
    _write_setting(draft, [other for other in entries if other != entry])
    return f"{entry} is off the private list. A note in it that has its own mark stays private."


def _set_mark(draft: Draft, path: str, *, is_private: bool) -> None:
    try:
        text = set_property(draft.open(path).text, "private", is_private)
    except RefusedError as error:
        raise RefusedError(
            error.code,
            f"{path} cannot be changed here: {error.reason.rstrip('.')}. {NOTHING_WRITTEN} "
            "Correct its properties in Obsidian, then try again.",
        ) from None
    draft.write(path, text)


def _write_setting(draft: Draft, entries: Sequence[str]) -> None:
    """Write the `private` setting with one entry more or less, if all else then reads the same."""
    snapshot = draft.snapshot
    if not snapshot.layout.is_contextos:
        message = f"A private folder needs a vault that is set up. {NOTHING_WRITTEN} Begin with "
        raise InputError("not-set-up", Message(message, Hint.INIT, "."))
    path = snapshot.layout.settings
    old = draft.open(path, f"format: {FORMAT_WITHOUT_LAYOUT}\n").text
    with suppress(InputError, RefusedError):
        new = _with_entries(old, entries)
        wanted = replace(read_settings(old, path), private=tuple(entries), text=new)
        if read_settings(new, path) == wanted:
            return draft.write(path, new)
    raise RefusedError(
        "settings-layout",
        f"{path} is laid out in a way that cannot be edited safely. {NOTHING_WRITTEN} "
        "Change `private` there by hand.",
    )


def _with_entries(settings: str, entries: Sequence[str]) -> str:
    """Return the settings' text with these entries, by editing it as a note's properties."""
    ending = "\r\n" if "\r\n" in settings else "\n"
    fence = f"---{ending}"
    text = fence + settings.removesuffix(ending) + ending + fence
    lines = split_lines(text)
    properties = read_properties(lines)
    present = properties.texts("private")
    for entry in entries:
        if entry not in present:
            text = add_to_list(text, "private", entry)
    if gone := set(present).difference(entries):
        items = []
        for number in range(properties.line("private") + 1, len(lines)):
            line = lines[number].strip()
            if line.startswith("- "):
                if yaml_parser.load(f"item: {line[2:]}").value["item"] in gone:
                    items.append(number)
            elif line and not line.startswith("#"):
                break
        splice = Splice(text)
        splice.remove(items)
        text = splice.text() if items else set_property(text, "private", list(entries))
    return text.removeprefix(fence).removesuffix(fence)
