"""Check that no interrupted change has left temporary files in the vault."""

from collections.abc import Iterator

from contextos_vault.storage.leftovers import find_leftovers
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import Severity, Violation, vault_rule


@vault_rule("write-interrupted", Severity.WARNING)
def write_interrupted(snapshot: Snapshot) -> Iterator[Violation]:
    """A change was interrupted, and left a hidden temporary file.

    The vault has been moved since, or the change was made on another computer.
    """
    for path in find_leftovers(snapshot.root):
        yield Violation(
            path,
            0,
            "An interrupted change left this hidden file, with any text that it had not saved. "
            "Run that command again, if you can on the computer where it stopped. If the file is "
            "still here then, copy what you need from it in a text editor, and delete it.",
        )
