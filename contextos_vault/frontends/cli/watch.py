"""The command that keeps running."""

import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from contextos_vault.frontends.cli.common import Shell, command, tame


@command()
@click.option("--once", is_flag=True, help="Make one pass and exit.")
def watch(shell: Shell, once: bool) -> int:
    """Check each save, seal the logs, keep the map and findings.

    It runs until Ctrl-C. With --once, the exit status is 1 if the pass could not be completed.
    """
    with _until_interrupted():
        for update in shell.vault.watch(once=once):
            if shell.as_json:
                click.echo(json.dumps(update.as_json(), ensure_ascii=False, separators=(",", ":")))
            else:
                click.echo(tame("\n".join(update.lines)))
            if once and update.problems:
                return 1
    return 0


@contextmanager
def _until_interrupted() -> Iterator[None]:
    """An exception ends even a long pass at once, and a commit under way rolls itself back."""
    signals = (signal.SIGINT, signal.SIGTERM)
    earlier = {number: signal.signal(number, signal.default_int_handler) for number in signals}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
