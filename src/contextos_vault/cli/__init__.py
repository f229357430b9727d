"""The `vault` command. It parses, calls the library and prints; it decides nothing."""

import io
import os
import sys

import click

from contextos_vault.cli import (
    arranging,
    changes,
    checking,
    connecting,
    editing,
    reading,
    ritual_views,
    rituals,
    searching,
    serving,
    setup,
    sources,
    upgrade,
    watch,
)
from contextos_vault.cli.common import GroupedCommands


@click.group(cls=GroupedCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="contextos-vault", message="contextos-vault %(version)s")
def vault() -> None:
    """Keep an Obsidian vault true and small enough to be Claude's working memory."""


GROUPS = {
    "Start here": [
        setup.init,
        connecting.connect,
        rituals.briefing,
        searching.context,
        rituals.distill,
        checking.validate,
    ],
    "Write down": [editing.log, editing.fact, editing.capture, editing.task, editing.confirm],
    "Arrange": [arranging.new, setup.seed, arranging.mv, arranging.archive, arranging.ship],
    "Keep track": [reading.status, reading.why, ritual_views.ritual, sources.sources, watch.watch],
    "Search": [searching.search, searching.index, searching.evaluate],
    "Claude": [serving.stats, serving.serve, serving.hook],
    "Look after": [
        connecting.doctor,
        changes.undo,
        changes.history,
        checking.seal,
        upgrade.upgrade,
    ],
}
for title, commands in GROUPS.items():
    assert isinstance(vault, GroupedCommands)
    vault.add_group(title, commands)


def main() -> None:
    # Obsidian names files in UTF-8 whatever the locale, and Python settles that only as it starts.
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Notes are UTF-8 whatever the console's code page, and `context` must print its exact text.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    vault()
