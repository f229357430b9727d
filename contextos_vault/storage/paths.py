"""Check which paths may be written, and make file names that are legal on every system."""

import os
import re
import stat
import sys
import unicodedata
from pathlib import Path, PureWindowsPath

from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import fold

_ILLEGAL_PARTS = r'[\\/:*?"<>|#^\[\]\x00-\x1f\x7f]+|%%+'
_ILLEGAL = lazy_pattern(_ILLEGAL_PARTS)
# A new name also avoids what could become code where a note shows the name.
_UNWANTED = lazy_pattern(rf"{_ILLEGAL_PARTS}|`+|&lt;?", re.I)
_DEVICES = lazy_pattern(r"(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)", re.I)
_MAX_NAME_BYTES = 150
# Finder, Explorer and Dolphin keep a folder's view and thumbnails in these.
_CLUTTER = frozenset(
    {".ds_store", "._.ds_store", ".localized", "icon\r", ".directory"}
    | {"thumbs.db", "ehthumbs.db", "ehthumbs_vista.db", "desktop.ini"}
)


def path_inside_vault(root: Path, path: str) -> Path:
    """Return where a vault-relative path really is, and raise if that is outside the vault."""
    # Windows would take "1:1 Ana.md" for a drive, and "Re: offer.md" for a hidden part of "Re".
    if sys.platform == "win32" and not re.match(r"[A-Za-z]:|[/\\]", path):
        for name in path.split("/"):
            if ":" in name:
                message = f'Windows allows no ":" in the name "{name}". Try "{legal_name(name)}".'
                raise InputError("bad-name", message)
    # Another drive is not even looked at, since it may be absent or on the network.
    if not (PureWindowsPath(path).root or Path(path).drive or ".." in path.split("/")):
        try:
            if (target := (root / path).resolve()).is_relative_to(root):
                return target
        except OSError:
            if not any(map(_DEVICES.match, path.split("/"))):
                raise
        if device := next(filter(_DEVICES.match, path.split("/")), None):
            message = f'Windows keeps the name "{device}" for a device. Try "{legal_name(device)}".'
            raise InputError("bad-name", message)
    raise RefusedError(
        "outside-vault",
        f"{path} lies outside the vault or is reached through a link that leaves it, "
        "so it cannot be used. Move the file into the vault.",
    )


def is_linked(file: Path) -> bool:
    """Return whether a path below a resolved folder is a link, or leads through one."""
    return fold(os.path.realpath(file)) != fold(str(file))


def is_read_only(file: Path) -> bool:
    """Return whether an existing file is marked read-only, which binds an administrator too."""
    status = file.stat()
    is_locked_in_finder = getattr(status, "st_flags", 0) & stat.UF_IMMUTABLE
    return bool(is_locked_in_finder) or not status.st_mode & stat.S_IWUSR


def is_clutter(name: str) -> bool:
    """Return whether a file of this name is one that the system puts in folders by itself."""
    return name.lower() in _CLUTTER


def is_legal_name(name: str) -> bool:
    """Return whether a file name works on every system, and in a link."""
    clean = not (_ILLEGAL.search(name) or _DEVICES.match(name)) and name == name.strip(". ")
    return clean and 0 < len(name.encode(errors="replace")) <= 255


def legal_name(title: str) -> str:
    """Turn a title into a file name, without extension, that works in a link too."""
    # Between letters a dash keeps the sense ("1:1", "Mira/Tomas"); beside a space it is clutter.
    joined = ("-".join(filter(None, _UNWANTED.split(word))) for word in title.split())
    name = unicodedata.normalize("NFC", " ".join(filter(None, joined)))
    clipped = name.encode(errors="ignore")[:_MAX_NAME_BYTES].decode(errors="ignore")
    stem = clipped.strip(". -") or "Untitled"
    return f"_{stem}" if _DEVICES.match(stem) else stem
