"""Shell completion: the command that prints the script, and what Tab offers.

Tab only lists folders. Reading the vault through the library would first roll back an interrupted
change, and a key press must never write.
"""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import click
from click.shell_completion import CompletionItem, get_completion_class

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]

# Tests hold these to the library's own lists.
_CLIENTS = ("claude-desktop", "claude-code", "cursor", "codex")
_SYSTEM_FOLDERS = ("z_contextos", "z_workos")
_BUILT_IN_RITUALS = (
    *("morning", "wrap", "eod", "sow", "eow", "weekly-review", "transcript", "inbox"),
    *("meeting-prep", "debrief", "context-audit", "setup-check", "filing"),
)
_VARIABLES = {"vault": "_VAULT_COMPLETE", "contextos": "_CONTEXTOS_COMPLETE"}


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands and names.

    Add one line to your shell's start-up file, then open a new terminal:

    \b
      ~/.bashrc (bash 4.4 or later)  eval "$(vault completion bash)"
      ~/.zshrc, after compinit       eval "$(vault completion zsh)"
      ~/.config/fish/config.fish     vault completion fish | source

    It completes both `vault` and `contextos`. If `vault` is another program on your computer,
    write `contextos` in that line, and `vault` is left alone.
    """
    root, script = ctx.find_root(), get_completion_class(shell)
    assert script
    names = ["contextos"] if root.info_name == "contextos" else list(_VARIABLES)
    click.echo("\n".join(script(root.command, {}, n, _VARIABLES[n]).source() for n in names))


def files(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def folders(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="dir")]


def clients(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    return _offered(_CLIENTS, typed)


def _in_vault(names: Callable[[Path, str], Iterable[str]]) -> Completer:
    def complete(ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
        from contextos_vault.api import Vault
        from contextos_vault.errors import VaultError

        try:
            return _offered(names(Vault.open(ctx.params.get("folder")).root, typed), typed)
        except (VaultError, OSError, ValueError):
            return []  # a message would land in the middle of the line being typed

    return complete


@_in_vault
def domains(root: Path, _typed: str) -> Iterable[str]:
    systems = [root / name for name in _SYSTEM_FOLDERS if (root / name).is_dir()]
    homes = [root, *(system / "_data" for system in systems)] if systems else []
    return (name for home in homes for name in _owners(home / "Domains"))


@_in_vault
def projects(root: Path, _typed: str) -> Iterable[str]:
    return (name for name in _owners(root / "Projects") if name.lower() != "complete")


@_in_vault
def rituals(root: Path, _typed: str) -> Iterable[str]:
    notes = (n for name in _SYSTEM_FOLDERS for n in (root / name).glob("rituals/ritual-*.md"))
    return (*_BUILT_IN_RITUALS, *(note.stem.removeprefix("ritual-").lower() for note in notes))


@_in_vault
def vault_paths(root: Path, typed: str) -> Iterable[str]:
    return _paths(root, typed, with_files=True)


@_in_vault
def vault_folders(root: Path, typed: str) -> Iterable[str]:
    return _paths(root, typed, with_files=False)


def _owners(folder: Path) -> list[str]:
    return [p.name for p in folder.glob("[!._]*") if p.is_dir()]


def _paths(root: Path, typed: str, *, with_files: bool) -> list[str]:
    """Paths from the vault's root, whatever the working folder."""

    def inside(folder: str) -> list[str]:
        entries = (p for p in (root / folder).glob("[!.]*") if with_files or p.is_dir())
        return [f"{folder}{entry.name}{'/' * entry.is_dir()}" for entry in entries]

    if typed.startswith("/") or ".." in typed.split("/"):
        return []
    found = [path for path in inside(typed[: typed.rfind("/") + 1]) if path.startswith(typed)]
    # A shell ends the word after a lone match, and the person may want to go deeper.
    is_lone_folder = len(found) == 1 and found[0].endswith("/")
    return [*found, *inside(found[0])] if is_lone_folder else found


def _offered(names: Iterable[str], typed: str) -> list[CompletionItem]:
    fitting = sorted({name for name in names if name.startswith(typed) and name.isprintable()})
    if "bash_complete" in map(os.environ.get, _VARIABLES.values()):
        # Bash inserts a match as it is, and click's script uses up one level of backslashes.
        fitting = [re.sub(r"[^\w./-]", lambda m: rf"\\\{m[0]}", name) for name in fitting]
    return list(map(CompletionItem, fitting))
