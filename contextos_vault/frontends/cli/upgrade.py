"""The command that brings a vault's template and ritual files up to date."""

from contextos_vault.frontends.cli.common import Shell, command


@command(writes=True)
def upgrade(shell: Shell) -> None:
    """Bring template and ritual files up to this version.

    Untouched files are replaced. Edited ones are merged, or left with the new text in x_archive.
    Personal files are never written. `vault undo` takes it back.
    """
    written = shell.vault.upgrade(dry_run=shell.dry_run)
    shell.show_written(written, written.result.as_json(), written.result.lines)
