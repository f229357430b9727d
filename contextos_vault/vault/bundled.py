"""Load the template, rituals and example that ship with the package."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


@cache
def bundled(folder: str) -> dict[str, str]:
    """Return the text of each file under a bundled folder, by relative path."""
    root = _ROOT / folder
    files = sorted(file for file in root.rglob("*") if file.is_file() and file.name[0] != ".")
    return {file.relative_to(root).as_posix(): file.read_bytes().decode() for file in files}
