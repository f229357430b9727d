"""Make the text of a new note, from a template or from its properties."""

from collections.abc import Mapping
from datetime import date
from posixpath import basename
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.yaml_parser import one_line
from contextos_vault.vault.content.journals import notes_by_day
from contextos_vault.vault.content.templates import new_note, with_built_in_properties
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot


def compose_properties(values: Mapping[str, str | float | list[str]]) -> str:
    """Return the properties block of a new note, with its closing `---` and a line end."""
    # Imported here, since that takes 26 ms and most edits create no note.
    import frontmatter
    from frontmatter.default_handlers import YAMLHandler

    class ObsidianHandler(YAMLHandler):
        """Writes YAML 1.2, as Obsidian reads it.

        The default handler writes YAML 1.1. It would leave the text `1e3` unquoted, to be read
        back as a number, and would wrap a long link over two lines.
        """

        def export(self, metadata: dict[str, Any], **kwargs: object) -> str:
            return "\n".join(f"{name}: {one_line(value)}" for name, value in metadata.items())

    post = frontmatter.Post("", ObsidianHandler())
    post.metadata.update(values)
    return f"{frontmatter.dumps(post)}\n"


def from_template(
    snapshot: Snapshot, name: str, day: date, title: str, properties: Mapping[str, str | list[str]]
) -> str:
    """Return the text of a new note from the template `name`, with these properties set."""

    def with_properties(text: str) -> str:
        for key, value in properties.items():
            text = set_property(text, key, value)
        return text

    try:
        return with_properties(new_note(snapshot, name, day, title))
    except RefusedError:  # the vault's template has these properties in a form we cannot splice
        return with_properties(with_built_in_properties(snapshot, name, day, title))


def open_daily(draft: Draft, day: date) -> Note:
    """Return a day's journal for editing, or a new one from the template if there is none."""
    return _open_journal(draft, Kind.DAILY, day, draft.snapshot.layout.daily(day), "Daily-Journal")


def open_weekly(draft: Draft, monday: date) -> Note:
    """Return a week's journal for editing, or a new one from the template if there is none."""
    return _open_journal(
        draft, Kind.WEEKLY, monday, draft.snapshot.layout.weekly(monday), "Weekly-Journal"
    )


def _open_journal(draft: Draft, kind: Kind, day: date, path: str, template: str) -> Note:
    """Open the journal of that day wherever it is kept, or else a new one at its usual `path`."""
    if kind is Kind.WEEKLY or not draft.snapshot.exists(path):
        path = notes_by_day(draft.snapshot, kind).get(day, path)
    if draft.snapshot.exists(path):
        return draft.open(path)
    return draft.open(path, new_note(draft.snapshot, template, day, basename(path)[:-3]))
