"""A repository at one moment: its files, and their symbols, which are cached by content."""

import os
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path, PureWindowsPath
from posixpath import basename, normpath
from statistics import median
from typing import Any

from contextos_vault.code.imports import Importer
from contextos_vault.code.javascript import parse_script
from contextos_vault.code.listing import list_repo, why_withheld
from contextos_vault.code.python import parse_python
from contextos_vault.code.symbols import OVERLOAD, Parsed, Symbol, symbols_of
from contextos_vault.code.syntax import language_of, tree_of
from contextos_vault.code.words import NAME, terms_in
from contextos_vault.errors import InputError, RefusedError, did_you_mean
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.reading import read_bytes
from contextos_vault.vault.privacy import is_marked_private
from contextos_vault.vault.secrets import masked_source

MAX_BYTES = 1_000_000
_RECENT_DAYS = 7
_MINIFIED = 1000  # characters in the average line
_BRANCH = re.compile(
    r"^[ \t}]*+(?:if|elif|else|for|while|return|raise|throw|try|switch|case)\b", re.M
)
_TEST_FILE = re.compile(
    r"(?:^|/)(?:(?:__)?tests?(?:__)?/|test_|conftest)|[._-](?:test|spec)(?:-d)?\.\w+$"
)
_MADE = (
    ".lock",
    "-lock.json",
    "-lock.yaml",
    ".map",
    ".min.js",
    ".min.css",
    ".svg",
    ".snap",
    ".log",
)


@dataclass(frozen=True, eq=False)
class Piece:
    """A symbol in its file."""

    source: "Source"
    symbol: Symbol
    terms: dict[str, int]
    names: frozenset[str]  # all that it mentions
    branches: int  # lines that decide, loop or end something
    length: int  # in characters

    @property
    def place(self) -> str:
        return f"{self.source.path}:{self.symbol.start}-{self.symbol.last}"

    @property
    def text(self) -> str:
        return self.source.between(self.symbol.start, self.symbol.end)

    @property
    def is_overload(self) -> bool:
        return self.symbol.kind == OVERLOAD

    @cached_property
    def members(self) -> list["Piece"]:
        symbol = self.symbol
        inside = self.source.pieces if symbol.last > symbol.end else []
        return [one for one in inside if symbol.end < one.symbol.start <= symbol.last]


class Source:
    def __init__(self, path: str, data: bytes, never_store: Sequence[str]) -> None:
        self.path, self.data, self._never_store = path, data, never_store
        self.version = sha256(data).hexdigest()[:12]
        self.key = f"{language_of(path)} {self.version}"
        self.is_test = bool(_TEST_FILE.search(path))
        self.record: Any = None  # what the cache holds of it

    @cached_property
    def lines(self) -> list[str]:
        """With secrets masked."""
        written = "\n".join(split_lines(decode(self.data).text))
        masked = masked_source(written, self._never_store, is_code=bool(language_of(self.path)))
        return masked.split("\n") if written else []

    def between(self, first: int, last: int) -> str:
        return "\n".join(self.lines[first - 1 : last])

    @cached_property
    def pieces(self) -> list[Piece]:
        return [Piece(self, Symbol(*one), *rest) for one, *rest in self._parsed[0]]

    @property
    def imports(self) -> list[str]:
        return list(self._parsed[1])

    @property
    def is_broken(self) -> bool:
        return bool(self._parsed[2])

    @property
    def _parsed(self) -> Any:
        if self.record is None:
            parsed, lines = parse(self.path, decode(self.data).text), self.lines
            pieces = [self._analysed(one) for one in symbols_of(parsed.definitions, lines)]
            self.record = pieces, parsed.imports, parsed.errors
        return self.record

    def _analysed(self, symbol: Symbol) -> tuple[Any, ...]:
        text = self.between(symbol.start, symbol.end)
        if "[secret]" in text:  # these were cut from the text as written, perhaps in mid-secret
            symbol = symbol._replace(signature=self.lines[symbol.code - 1].strip()[:200], doc="")
        names = Counter(NAME.findall(text))
        return (
            tuple(symbol),
            terms_in(names),
            frozenset(names),
            len(_BRANCH.findall(text)),
            len(text),
        )


def parse(path: str, text: str) -> Parsed:
    if not (language := language_of(path)):
        return Parsed()
    root = tree_of(language, "\n".join([*split_lines(text), ""]))
    return parse_python(root) if language == "python" else parse_script(root)


class Codebase:
    def __init__(self, root: Path, never_store: Sequence[str] = ()) -> None:
        self.root, self.never_store = root, tuple(never_store)
        self.listing = list_repo(root)
        self.skipped = dict(self.listing.unreadable)  # code that could not be read, and why

    @cached_property
    def sources(self) -> dict[str, Source]:
        basis = repr(self.never_store)
        known, found = load_cached(self.root, "code", basis) or {}, {}
        for path in (path for path in self.listing.stamps if not path.lower().endswith(_MADE)):
            try:
                source = found[path] = self._read(path, known)
            except UnreadableError as error:
                self.skipped |= {path: str(error)} if language_of(path) else {}
                continue
            source.record = known.get(source.key)
        if {source.key for source in found.values()} != known.keys():
            save_cached(self.root, "code", basis, {s.key: s._parsed for s in found.values()})
        return found

    @cached_property
    def pieces(self) -> list[Piece]:
        return [piece for source in self.sources.values() for piece in source.pieces]

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        """The repository's own files that each file imports."""
        importer = Importer(self.root, self.sources)
        return {path: importer.files(path, one.imports) for path, one in self.sources.items()}

    @cached_property
    def recent_edits(self) -> list[str]:
        """Newest first. In a fresh checkout all files are new, and so none is."""
        times = {path: self.listing.stamps[path][1] / 1e9 for path in self.sources}
        since = max(time.time() - _RECENT_DAYS * 86_400, median(times.values() or [0]) + 60)
        recent = (path for path in times if times[path] > since)
        return sorted(recent, key=lambda path: -times[path])

    def path_of(self, given: str) -> str:
        """From the repository's top, else or with ./ from the working folder. It need not exist."""
        written = given.strip().replace("\\", "/")
        path = normpath(written)
        is_exact = written.startswith(("./", "../")) or Path(path).is_absolute()
        if (is_exact or path not in self.listing.stamps) and "\0" not in path:
            typed = Path(os.path.realpath(Path(path).parent), basename(path))
            if typed.is_relative_to(self.root) and (is_exact or os.path.lexists(typed)):
                path = typed.relative_to(self.root).as_posix()
        if (
            PureWindowsPath(path).anchor
            or path.split("/")[0] in ("..", ".")
            or {":", "\0"} & {*path}
        ):
            raise RefusedError("outside-repo", f"{given} is no file inside {self.root}.")
        if reason := why_withheld(self.root, path):
            raise RefusedError("withheld", f"{path} is neither read nor changed, since {reason}.")
        return path

    def source(self, given: str) -> Source:
        path = self.path_of(given)
        if path not in self.listing.stamps:
            ending = [known for known in self.sources if known.endswith(f"/{path}")]
            if len(ending) != 1:
                hint = did_you_mean(path, ending or self.sources) or " Give its path from the top."
                raise InputError("no-such-path", f"There is no file {path} in {self.root}.{hint}")
            path = ending[0]
        try:
            return self.sources.get(path) or self._read(path, {})
        except UnreadableError as error:
            raise InputError("file-unreadable", f"{path} cannot be read: {error}.") from None

    def _read(self, path: str, known: dict[str, Any]) -> Source:
        source = Source(path, read_bytes(f"{self.root}/{path}", MAX_BYTES), self.never_store)
        is_note = path.lower().endswith(".md")
        if is_note or source.key not in known:
            text = decode(source.data).text
            if len(text) > _MINIFIED * (max(text.count("\n"), text.count("\r")) + 5):
                raise UnreadableError("it is minified; name its source instead")
            if is_note and is_marked_private(Note(path, text)):
                raise UnreadableError("it is marked private")
        return source
