"""Check which paths may be written, and make file names that are legal on every system."""

import re
import stat
import unicodedata
from pathlib import Path, PureWindowsPath

from contextos_vault.errors import RefusedError
from contextos_vault.markdown.lazy import lazy_pattern

_ILLEGAL_PARTS = r'[\\/:*?"<>|#^\[\]\x00-\x1f\x7f]+|%%+'
_ILLEGAL = lazy_pattern(_ILLEGAL_PARTS)
# A new name also avoids what could become code where a note shows the name.
_UNWANTED = lazy_pattern(rf"{_ILLEGAL_PARTS}|`+|&lt;?", re.I)
_DEVICES = lazy_pattern(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)", re.I)
_MAX_NAME_BYTES = 150


def path_inside_vault(root: Path, path: str) -> Path:
    """Return where a vault-relative path really is, and raise if that is outside the vault."""
    target = (root / path).resolve()
    if PureWindowsPath(path).root or ".." in path.split("/") or not target.is_relative_to(root):
        raise RefusedError(
            "outside-vault",
            f"{path} lies outside the vault or is reached through a link that leaves it, "
            "so it cannot be used. Move the file into the vault.",
        )
    return target


def is_read_only(file: Path) -> bool:
    """Return whether an existing file is marked read-only, which binds an administrator too."""
    return not file.stat().st_mode & stat.S_IWUSR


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
