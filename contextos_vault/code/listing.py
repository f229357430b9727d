"""Which of a repository's files may be read or changed."""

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
_OWN_CONFIG = ("config.yaml", "sources.json")
_SECRET = re.compile(
    r"\.(?:flask)?env(?:rc|[._ -].*)?|.*\.env|id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.(?:py|[jt]sx?)$).*"
    r"|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|asc|tfvars|tfstate|kubeconfig)(?:\.json)?"
    r"|[._](?:npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials|dev\.vars|vault-token)|kubeconfig"
    r"|(?:.*[._-])?(?:credentials?|secrets?|service[-_]?account)"
    r"(?:[._-].*)?\.(?:json|ya?ml|toml|ini|txt|xml|properties)|\.?(?:credentials|secrets)",
    re.I,
)
# What editors, file managers and people add to the name of a copy.
_OF_A_COPY = re.compile(
    r"^#|(?:[#~. ]| - copy| copy(?: [0-9]+)?| ?\([0-9]+\)| [0-9]+"
    r"|\.(?:bak|old|orig|txt|backup|save|sw[op]|tmp))(?=(?:\.\w+)?$)",
    re.I,
)

Rules = tuple[tuple[str, GitIgnoreSpec], ...]  # each with its folder, outermost first


@dataclass
class Listing:
    stamps: dict[str, tuple[int, int]] = field(default_factory=dict)  # size, and time in ns
    unreadable: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Folder:
    """What holds inside one folder."""

    place: Path
    rules: Rules
    is_in_vault: bool
    own_config: Collection[str]  # whoever could change that could name any command

    def entered(self, place: Path) -> "_Folder":
        own = _rules_in(place, IGNORE_FILES)
        return replace(
            self,
            place=place,
            rules=(*self.rules, *own),
            is_in_vault=self.is_in_vault or _is_vault(place),
        )

    def why_withheld(self, name: str, *, is_folder: bool, subject: str = "it") -> str | None:
        """Return why an entry is not read, or None. `subject` is what the reason calls it."""
        place = self.place / name
        if place.is_symlink():
            return f"{subject} is a link"
        if not is_folder and _is_secret(name):
            return f"{subject} may hold secrets"
        if str(place).lower() in self.own_config:
            return f"{subject} is the toolkit's own config"
        # Only the vault's own commands know which notes are private.
        if self.is_in_vault and (name.lower() in SYSTEM_FOLDERS or name.lower().endswith(".md")):
            return f"{subject} belongs to a vault"
        if name.lower().rstrip(". ") == ".git" or (is_folder and _is_a_tools(place)):
            return f"{subject} belongs to a tool"
        is_ignored = self.ignores(place, is_folder=is_folder)
        return "an ignore file names it" if is_ignored else None

    def ignores(self, place: Path, *, is_folder: bool) -> bool:
        path = place.as_posix() + "/" * is_folder
        verdicts = (spec.check_file(path[len(base) :]).include for base, spec in self.rules[::-1])
        return bool(next((verdict for verdict in verdicts if verdict is not None), False))


def list_repo(root: Path) -> Listing:
    listing, pending = Listing(), [("", _top(root))]
    while pending:
        prefix, folder = pending.pop()
        try:
            with os.scandir(folder.place) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            listing.unreadable[prefix or "."] = str(error.strerror)
            continue
        for entry in entries:
            if folder.why_withheld(entry.name, is_folder=entry.is_dir()):
                continue
            if entry.is_dir():
                pending.append((f"{prefix}{entry.name}/", folder.entered(Path(entry.path))))
            elif entry.is_file():
                with suppress(FileNotFoundError):
                    status = entry.stat()
                    listing.stamps[prefix + entry.name] = status.st_size, status.st_mtime_ns
        if len(listing.stamps) > MAX_FILES:
            message = "Give a folder inside it, or name the rest in a .contextosignore file."
            raise InputError("repo-too-large", f"{root} has over {MAX_FILES:,} files. {message}")
    listing.stamps = dict(sorted(listing.stamps.items()))
    return listing


def why_withheld(root: Path, path: str) -> str | None:
    """Of one file, which need not exist."""
    *folders, name = path.split("/")
    folder = _top(root)
    for inner in folders:
        if reason := folder.why_withheld(inner, is_folder=True, subject=f"the folder {inner}"):
            return reason
        folder = folder.entered(folder.place / inner)
    return folder.why_withheld(name, is_folder=False)


def _top(root: Path) -> _Folder:
    """A folder inside a checkout obeys its rules, unless they ignore that very folder."""
    is_in_vault = any(map(_is_vault, root.parents))
    top = next((place for place in (root, *root.parents) if (place / ".git").exists()), root)
    own = {os.path.realpath(config_folder() / name).lower() for name in _OWN_CONFIG}
    folder = _Folder(top, tuple(_rules_in(top, git.exclude_files(top))), is_in_vault, own)
    folder = folder.entered(top)
    for name in root.relative_to(top).parts:
        if folder.ignores(folder.place / name, is_folder=True):
            return _Folder(root, (), is_in_vault, own).entered(root)
        folder = folder.entered(folder.place / name)
    return folder


def _rules_in(folder: Path, names: Sequence[str | Path]) -> Iterator[tuple[str, GitIgnoreSpec]]:
    for file in (folder / name for name in names if os.path.isfile(folder / name)):  # noqa: PTH113
        try:
            data = read_bytes(file)
        except UnreadableError as error:
            message = f"{file} cannot be read, so what to leave out is not known: {error}."
            raise InputError("file-unreadable", message) from None
        try:
            text = decode(data).text
        except UnreadableError:
            text = os.fsdecode(data)  # a comment in a Windows code page
        yield (
            f"{folder.as_posix().rstrip('/')}/",
            GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines())),
        )


def _is_secret(name: str) -> bool:
    while not _SECRET.fullmatch(name):
        name, was_a_copy = _OF_A_COPY.subn("", name, count=1)
        if not was_a_copy:
            return False
    return True


def _is_pattern(line: str) -> bool:
    """git passes over a line that it cannot read."""
    try:
        return bool(GitIgnoreSpec.from_lines([line]).patterns)
    except (ValueError, re.error):
        return False


def _is_a_tools(folder: Path) -> bool:
    is_hidden = folder.name.startswith(".") and folder.name != ".github"
    return (
        is_hidden or folder.name.lower() in _TOOL_FOLDERS or os.path.exists(folder / "pyvenv.cfg")  # noqa: PTH110
    )


def _is_vault(folder: Path) -> bool:
    return any(os.path.isdir(folder / name) for name in (*SYSTEM_FOLDERS, ".obsidian"))  # noqa: PTH112
