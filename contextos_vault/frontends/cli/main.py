"""The `vault` command. It parses, calls the library and prints; it decides nothing."""

import atexit
import gc
import io
import os
import sys

import click

from contextos_vault.frontends.cli.menu import Menu


@click.group(cls=Menu, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="contextos-vault", message="contextos-vault %(version)s")
def vault() -> None:
    """Keep an Obsidian vault true and small enough to be Claude's working memory."""


def main() -> None:
    """Set up UTF-8 and the garbage collector, and run the command line."""
    # Obsidian names files in UTF-8 whatever the locale, and Python settles that only as it starts.
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Notes are UTF-8 whatever the console's code page, and `context` must print its exact text.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # Windows would read piped answers in its code page, and garble their accents.
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8", errors="replace")
    gc.set_threshold(100_000)  # notes make many small objects, and few cycles
    atexit.register(gc.freeze)  # spares the search for cycles at exit
    # On Windows, click would expand `~ 5 kg`, `$KEY`, `%X%` and `*` in text that is to be stored.
    vault(windows_expand_args=False)
