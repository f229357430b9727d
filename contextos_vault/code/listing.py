"""Decide which of a repository's files may be read or changed, and list them."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from contextos_vault.errors import InputError
from contextos_vault.storage import git
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.reading import read_bytes
from contextos_vault.storage.user_dirs import config_folder
from contextos_vault.vault.layout import SYSTEM_FOLDERS

MAX_FILES = 20_000
IGNORE_FILES = (".gitignore", ".ignore", ".contextosignore")  # a later one overrules

_TOOL_FOLDERS = {"node_modules", "bower_components", "__pycache__", "site-packages"}
_CONFIG_FILES = ("config.yaml", "sources.json")
_SECRET_FILE = re.compile(
    r"\.(?:flask)?env(?:rc|[._ -].*)?|.*\.env|id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.(?:py|[jt]sx?)$).*"
    r"|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|asc|tfvars|tfstate|kubeconfig)(?:\.json)?"
    r"|[._](?:npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials|dev\.vars|vault-token)|kubeconfig"
    r"|(?:.*[._-])?(?:credentials?|secrets?|service[-_]?account)"
    r"(?:[._-].*)?\.(?:json|ya?ml|toml|ini|txt|xml|properties)|\.?(?:credentials|secrets)",
    re.I,
)
# What editors, file managers and people add to the name of a copy.
_COPY_MARKER = re.compile(
    r"^#|(?:[#~. ]| - copy| copy(?: [0-9]+)?| ?\([0-9]+\)| [0-9]+"
    r"|\.(?:bak|old|orig|txt|backup|save|sw[op]|tmp))(?=(?:\.\w+)?$)",
    re.I,
)

IgnoreRules = tuple[tuple[str, GitIgnoreSpec], ...]  # each with its folder, outermost first


@dataclass
class RepoListing:
    """Holds a repository's files, and the folders that could not be listed."""

    signatures: dict[str, tuple[int, int]] = field(default_factory=dict)  # size, and time in ns
    unreadable: dict[str, str] = field(default_factory=dict)  # the reason, by folder
    names: dict[str, set[str]] = field(default_factory=dict)  # even withheld ones, by folder

    def is_outdated(self, root: Path) -> bool:
        """Return whether a file was saved, added or removed since. No file is read to tell."""
        try:
            for prefix, names in self.names.items():
                with os.scandir(root / prefix) as scan:
                    entries = {entry.name: entry for entry in scan}
                if entries.keys() != names:
                    return True
                for name, entry in entries.items():
                    signature = self.signatures.get(prefix + name)
                    if signature and signature != _signature(entry):
                        return True
        except OSError:
            return True
        return False


@dataclass(frozen=True)
class _FolderRules:
    """Decides which entries of one folder are withheld."""

    path: Path
    ignore_rules: IgnoreRules
    is_in_vault: bool
    config_paths: Collection[str]  # whoever could change these could name any command to run

    def enter(self, folder: Path) -> "_FolderRules":
        """Return the rules inside a folder: these, and those of its own ignore files."""
        return replace(
            self,
            path=folder,
            ignore_rules=(*self.ignore_rules, *_read_ignore_files(folder, IGNORE_FILES)),
            is_in_vault=self.is_in_vault or _is_vault(folder),
        )

    def why_withheld(self, name: str, *, is_folder: bool, subject: str = "it") -> str | None:
        """Return why an entry is not read, or None. `subject` is what the reason calls it."""
        entry = self.path / name
        if entry.is_symlink():
            return f"{subject} is a link"
        if not is_folder and _is_secret_file(name):
            return f"{subject} may hold secrets"
        if str(entry).lower() in self.config_paths:
            return f"{subject} is the toolkit's own config"
        # Only the vault's own commands know which notes are private.
        if self.is_in_vault and (name.lower() in SYSTEM_FOLDERS or name.lower().endswith(".md")):
            return f"{subject} belongs to a vault"
        if name.lower().rstrip(". ") == ".git" or (is_folder and _is_tool_folder(entry)):
            return f"{subject} belongs to a tool"
        return "an ignore file names it" if self.ignores(entry, is_folder=is_folder) else None

    def ignores(self, entry: Path, *, is_folder: bool) -> bool:
        """Return whether an entry is ignored. The innermost file that mentions it decides."""
        path = f"{entry.as_posix()}/" if is_folder else entry.as_posix()
        for base, spec in reversed(self.ignore_rules):
            is_ignored = spec.check_file(path[len(base) :]).include
            if is_ignored is not None:
                return is_ignored
        return False


def list_repo(root: Path) -> RepoListing:
    """Return the files under `root` that may be read, sorted by path."""
    listing = RepoListing()
    pending = [("", _root_rules(root))]
    while pending:
        prefix, rules = pending.pop()
        try:
            with os.scandir(rules.path) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            listing.unreadable[prefix or "."] = str(error.strerror)
            continue
        listing.names[prefix] = {entry.name for entry in entries}
        for entry in entries:
            if rules.why_withheld(entry.name, is_folder=entry.is_dir()):
                continue
            if entry.is_dir():
                pending.append((f"{prefix}{entry.name}/", rules.enter(Path(entry.path))))
            elif entry.is_file():
                with suppress(FileNotFoundError):
                    listing.signatures[prefix + entry.name] = _signature(entry)
        if len(listing.signatures) > MAX_FILES:
            message = "Give a folder inside it, or name the rest in a .contextosignore file."
            raise InputError("repo-too-large", f"{root} has over {MAX_FILES:,} files. {message}")
    listing.signatures = dict(sorted(listing.signatures.items()))
    return listing


def why_withheld(root: Path, path: str) -> str | None:
    """Return why a file may be neither read nor changed, or None. The file need not exist."""
    *folders, name = path.split("/")
    rules = _root_rules(root)
    for folder in folders:
        if reason := rules.why_withheld(folder, is_folder=True, subject=f"the folder {folder}"):
            return reason
        rules = rules.enter(rules.path / folder)
    return rules.why_withheld(name, is_folder=False)


def _signature(entry: os.DirEntry[str]) -> tuple[int, int]:
    status = entry.stat()
    return status.st_size, status.st_mtime_ns


def _root_rules(root: Path) -> _FolderRules:
    """Return the rules at the repository's root.

    A root inside a git checkout obeys that checkout's rules, unless they ignore the root itself.
    """
    is_in_vault = any(map(_is_vault, root.parents))
    checkout = next((path for path in (root, *root.parents) if (path / ".git").exists()), root)
    config_paths = {os.path.realpath(config_folder() / name).lower() for name in _CONFIG_FILES}
    excludes = tuple(_read_ignore_files(checkout, git.exclude_files(checkout)))
    rules = _FolderRules(checkout, excludes, is_in_vault, config_paths).enter(checkout)
    for name in root.relative_to(checkout).parts:
        if rules.ignores(rules.path / name, is_folder=True):
            return _FolderRules(root, (), is_in_vault, config_paths).enter(root)
        rules = rules.enter(rules.path / name)
    return rules


def _read_ignore_files(
    folder: Path, names: Sequence[str | Path]
) -> Iterator[tuple[str, GitIgnoreSpec]]:
    """Yield the folder and the patterns for each of these ignore files that exists."""
    for name in names:
        file = folder / name
        if not os.path.isfile(file):  # noqa: PTH113
            continue
        try:
            data = read_bytes(file)
        except UnreadableError as error:
            message = f"{file} cannot be read, so what to leave out is not known: {error}."
            raise InputError("file-unreadable", message) from None
        try:
            text = decode(data).text
        except UnreadableError:
            text = os.fsdecode(data)  # a comment in a Windows code page
        patterns = filter(_is_valid_pattern, text.splitlines())
        yield f"{folder.as_posix().rstrip('/')}/", GitIgnoreSpec.from_lines(patterns)


def _is_secret_file(name: str) -> bool:
    """Return whether files of this name hold secrets, as `.env` and its copy `.env.bak` do."""
    while not _SECRET_FILE.fullmatch(name):
        name, was_a_copy = _COPY_MARKER.subn("", name, count=1)
        if not was_a_copy:
            return False
    return True


def _is_valid_pattern(line: str) -> bool:
    """Return whether a line of an ignore file can be used. git skips the others too."""
    try:
        return bool(GitIgnoreSpec.from_lines([line]).patterns)
    except (ValueError, re.error):
        return False


def _is_tool_folder(folder: Path) -> bool:
    """Return whether a folder is hidden, holds installed packages or is a virtual environment."""
    is_hidden = folder.name.startswith(".") and folder.name != ".github"
    if is_hidden or folder.name.lower() in _TOOL_FOLDERS:
        return True
    return os.path.exists(folder / "pyvenv.cfg")  # noqa: PTH110


def _is_vault(folder: Path) -> bool:
    return any(os.path.isdir(folder / name) for name in (*SYSTEM_FOLDERS, ".obsidian"))  # noqa: PTH112
