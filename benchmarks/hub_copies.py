"""A vault several times over. Caches go by content, so each copy has its own names and words."""

import re
import shutil
from pathlib import Path

from contextos_vault.markdown.note import Note
from contextos_vault.vault.resolver import Resolver

# A line's first word, if no markup that it could be part of comes before it.
_FIRST_WORD = re.compile(r"^[^\[`~<$#^]*?(?<!\S)([A-Za-z]{2,}) ")


def multiply(source: Path, target: Path, times: int) -> None:
    """Copies stand beside their originals, so links by path work too. Attachments are shared."""
    shutil.copytree(source, target)
    files = (file.relative_to(source).as_posix() for file in source.rglob("*") if file.is_file())
    paths = sorted(path for path in files if "/." not in f"/{path}")
    resolver = Resolver(paths)
    for path in (path for path in paths if path.endswith(".md")):
        note = Note(path, (source / path).read_text(encoding="utf-8"))
        ends = _name_ends(note, resolver)
        for copy in range(2, times + 1):
            file = target / f"{path.removesuffix('.md')}-copy{copy}.md"
            file.write_text(_copied(note, ends, copy), encoding="utf-8")


def _name_ends(note: Note, resolver: Resolver) -> list[tuple[int, int]]:
    """The line and column where each linked note's name ends, last first. Broken links count."""
    ends = set()
    for link in note.links:
        if link.target and (resolver.resolve(link.target, note.path) or ".md").endswith(".md"):
            written = note.lines[link.line][link.start : link.end].partition("#")[0].rstrip()
            ends.add((link.line, link.start + len(written.removesuffix(".md"))))
    return sorted(ends, reverse=True)


def _copied(note: Note, ends: list[tuple[int, int]], copy: int) -> str:
    lines = list(note.lines)
    for number, column in ends:
        lines[number] = f"{lines[number][:column]}-copy{copy}{lines[number][column:]}"
    # A coined word in each line of prose: passages differ, and the vocabulary grows.
    body = note.properties.end
    lines[body:] = (_FIRST_WORD.sub(rf"\g<0>\g<1>x{copy} ", line) for line in lines[body:])
    if body:
        lines.insert(1, f"copy: {copy}")
    return "\n".join([*lines, "", f"Copy {copy}.", ""])
