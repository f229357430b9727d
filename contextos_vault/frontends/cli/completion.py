"""Define the `completion` command, and the functions that suggest names when Tab is pressed.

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

# Tests compare these with the library's own lists.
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
    root = ctx.find_root()
    script = get_completion_class(shell)
    assert script
    names = ["contextos"] if root.info_name == "contextos" else list(_VARIABLES)
    click.echo("\n".join(script(root.command, {}, n, _VARIABLES[n]).source() for n in names))


def files(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    """Let the shell complete the name of any file."""
    return [CompletionItem(typed, type="file")]


def folders(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    """Let the shell complete the name of any folder."""
    return [CompletionItem(typed, type="dir")]


def clients(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    """Suggest the clients that `vault connect` knows."""
    return _matching(_CLIENTS, typed)


def _vault_completer(list_names: Callable[[Path, str], Iterable[str]]) -> Completer:
    """Make a completer of a function from the vault's root and the typed text to names."""

    def complete(ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
        from contextos_vault.api import Vault
        from contextos_vault.errors import VaultError

        try:
            return _matching(list_names(Vault.open(ctx.params.get("folder")).root, typed), typed)
        except (VaultError, OSError, ValueError):
            return []  # a message would land in the middle of the line being typed

    return complete


@_vault_completer
def domains(root: Path, _typed: str) -> Iterable[str]:
    """Suggest the vault's domains. A vault with no system folder has none."""
    systems = [root / name for name in _SYSTEM_FOLDERS if (root / name).is_dir()]
    if not systems:
        return []
    parents = [root, *(system / "_data" for system in systems)]
    return [name for parent in parents for name in _subfolder_names(parent / "Domains")]


@_vault_completer
def projects(root: Path, _typed: str) -> Iterable[str]:
    """Suggest the projects that are not filed under Complete."""
    from contextos_vault.vault.settings import read_settings

    folder = root / "Projects"
    notes: list[str] = []
    for file in (root / name / "contextos.yaml" for name in _SYSTEM_FOLDERS):
        own = read_settings(file.read_text("utf-8-sig"), "").layout if file.is_file() else None
        if own and own.projects:
            folder = root / own.projects
            notes = [note.stem for note in folder.glob("[!_.]*.md")]
        elif own:
            folder = file.parent / "Projects"
    return [name for name in (*_subfolder_names(folder), *notes) if name.lower() != "complete"]


@_vault_completer
def rituals(root: Path, _typed: str) -> Iterable[str]:
    """Suggest the built-in rituals and the vault's own."""
    notes = (n for name in _SYSTEM_FOLDERS for n in (root / name).glob("rituals/ritual-*.md"))
    return [*_BUILT_IN_RITUALS, *(note.stem.removeprefix("ritual-").lower() for note in notes)]


@_vault_completer
def vault_paths(root: Path, typed: str) -> Iterable[str]:
    """Suggest the vault's files and folders."""
    return _paths_from_root(root, typed, with_files=True)


@_vault_completer
def vault_folders(root: Path, typed: str) -> Iterable[str]:
    """Suggest the vault's folders."""
    return _paths_from_root(root, typed, with_files=False)


def _subfolder_names(folder: Path) -> list[str]:
    """Return the names of a folder's subfolders, but for hidden ones and templates."""
    return [entry.name for entry in folder.glob("[!._]*") if entry.is_dir()]


def _paths_from_root(root: Path, typed: str, *, with_files: bool) -> list[str]:
    """Return the paths that begin as typed, from the vault's root whatever the working folder."""

    def entries_of(folder: str) -> list[str]:
        paths = []
        for entry in (root / folder).glob("[!.]*"):
            if entry.is_dir():
                paths.append(f"{folder}{entry.name}/")
            elif with_files:
                paths.append(f"{folder}{entry.name}")
        return paths

    if typed.startswith("/") or ".." in typed.split("/"):
        return []
    parent = typed[: typed.rfind("/") + 1]
    found = [path for path in entries_of(parent) if path.startswith(typed)]
    # A shell ends the word after a lone match, and the person may want to go deeper.
    is_lone_folder = len(found) == 1 and found[0].endswith("/")
    return [*found, *entries_of(found[0])] if is_lone_folder else found


def _matching(names: Iterable[str], typed: str) -> list[CompletionItem]:
    """Return the names that begin as typed, sorted and escaped for the shell that asks."""
    matches = sorted({name for name in names if name.startswith(typed) and name.isprintable()})
    if "bash_complete" in map(os.environ.get, _VARIABLES.values()):
        # Bash inserts a match as it is, and click's script uses up one level of backslashes.
        matches = [re.sub(r"[^\w./-]", lambda m: rf"\\\{m[0]}", name) for name in matches]
    return list(map(CompletionItem, matches))
