"""A new note from a template, with its properties set."""

from collections.abc import Mapping
from datetime import date

from contextos_vault.errors import RefusedError
from contextos_vault.markdown.properties import set_property
from contextos_vault.vault.content.templates import new_built_in_note, new_note
from contextos_vault.vault.snapshot import Snapshot


def from_template(
    snapshot: Snapshot, name: str, day: date, title: str, properties: Mapping[str, str | list[str]]
) -> str:
    def filled(text: str) -> str:
        for key, value in properties.items():
            text = set_property(text, key, value)
        return text

    try:
        return filled(new_note(snapshot, name, day, title))
    except RefusedError:  # the vault's template has these properties in a form we cannot splice
        return filled(new_built_in_note(snapshot, name, day, title))
