"""A repository at one moment: its files, cut into chunks that are cached by the file's content."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path, PureWindowsPath
from posixpath import basename, normpath
from statistics import median
from threading import Lock
from typing import Any, TypeVar, cast

from cachetools import LRUCache
from tree_sitter import Node

from contextos_vault.code.imports import ImportResolver
from contextos_vault.code.javascript import parse_script
from contextos_vault.code.listing import list_repo, why_withheld
from contextos_vault.code.python import parse_python
from contextos_vault.code.syntax import (
    OVERLOAD,
    ParsedFile,
    Symbol,
    cover_lines,
    language_of,
    parse_tree,
)
from contextos_vault.code.terms import IDENTIFIER, count_terms
from contextos_vault.code.uses import find_uses
from contextos_vault.errors import InputError, RefusedError, did_you_mean
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.reading import read_bytes
from contextos_vault.vault.privacy import is_marked_private, session_of
from contextos_vault.vault.secrets import MASK, masked_source

T = TypeVar("T")

MAX_BYTES = 1_000_000

_MAX_RESULTS = 8  # that are remembered, such as the rankings for the latest tasks
_RECENT_SECONDS = 7 * 86_400
_MINIFIED_LINE_LENGTH = 1000  # characters in the average line
_BRANCH = re.compile(
    r"^[ \t}]*+(?:if|elif|else|for|while|return|raise|throw|try|switch|case)\b", re.M
)
_TEST_FILE = re.compile(
    r"(?:^|/)(?:(?:__)?tests?(?:__)?/|test_|conftest)|[._-](?:test|spec)(?:-d)?\.\w+$"
)
_GENERATED_SUFFIXES = (
    *(".lock", "-lock.json", "-lock.yaml"),
    *(".map", ".min.js", ".min.css", ".svg", ".snap", ".log"),
)

# A file's chunks, imports and number of syntax errors, as plain values that can be cached.
_Analysis = tuple[list[tuple[Any, ...]], list[str], int]


@dataclass(frozen=True, eq=False)
class Chunk:
    """Holds one symbol of one file, with what ranking needs to know about its text."""

    source: "SourceFile"
    symbol: Symbol
    terms: dict[str, int]  # how often each occurs
    uses: frozenset[str]  # the names that its code refers to, a member's with a dot before it
    branches: int  # lines that decide, loop or end something
    length: int  # in characters

    @property
    def location(self) -> str:
        """Return `path:first-last`, with a class's members."""
        return f"{self.source.path}:{self.symbol.start}-{self.symbol.full_end}"

    @property
    def label(self) -> str:
        """Return the symbol's name, or its location if it has none."""
        return self.symbol.name or self.location

    @property
    def text(self) -> str:
        """Return the symbol's own lines, without a class's members."""
        return self.source.text_of_lines(self.symbol.start, self.symbol.end)

    @property
    def is_overload(self) -> bool:
        return self.symbol.kind == OVERLOAD

    @cached_property
    def members(self) -> list["Chunk"]:
        """Return the chunks inside this class."""
        end, full_end = self.symbol.end, self.symbol.full_end
        if full_end <= end:
            return []
        return [chunk for chunk in self.source.chunks if end < chunk.symbol.start <= full_end]


class SourceFile:
    """Holds one text file of a repository, and parses it when that is first needed."""

    def __init__(self, path: str, data: bytes, never_store: Sequence[str]) -> None:
        self.path = path
        self.data = data
        self.version = sha256(data).hexdigest()[:12]
        self.cache_key = f"{language_of(path)} {self.version}"
        self.is_test = bool(_TEST_FILE.search(path))
        self.is_program = bool(language_of(path)) and not self.is_test
        self._never_store = never_store

    @cached_property
    def lines(self) -> list[str]:
        """Return the file's lines, with secrets masked."""
        text = "\n".join(split_lines(decode(self.data).text))
        masked = masked_source(text, self._never_store, is_code=bool(language_of(self.path)))
        return masked.split("\n") if text else []

    def text_of_lines(self, first: int, last: int) -> str:
        """Return the masked lines from `first` to `last` inclusive, counting from 1."""
        return "\n".join(self.lines[first - 1 : last])

    @cached_property
    def analysis(self) -> _Analysis:
        """Parse the file. `Codebase` assigns this from its cache where it can."""
        root = _syntax_tree(self.path, decode(self.data).text)
        parsed = _parse(root, self.path)
        uses = find_uses(root) if root else {}
        symbols = cover_lines(parsed.definitions, self.lines)
        chunks = [self._chunk_fields(symbol, uses) for symbol in symbols]
        return chunks, parsed.imports, parsed.error_count

    @cached_property
    def chunks(self) -> list[Chunk]:
        """Return the file's chunks, from top to bottom."""
        return [Chunk(self, Symbol(*symbol), *fields) for symbol, *fields in self.analysis[0]]

    @property
    def imports(self) -> list[str]:
        """Return the imported names as they are written."""
        return self.analysis[1]

    @property
    def has_syntax_error(self) -> bool:
        return self.analysis[2] > 0

    def _chunk_fields(self, symbol: Symbol, uses: Mapping[int, set[str]]) -> tuple[Any, ...]:
        """Return the fields of a symbol's `Chunk` that follow `source`."""
        text = self.text_of_lines(symbol.start, symbol.end)
        used = {name for line in range(symbol.start, symbol.end + 1) for name in uses.get(line, ())}
        if MASK in text:  # these came from unmasked text, and may hold the secret
            used = {name for name in used if name.lstrip(".") in text}
            signature = self.lines[symbol.code_start - 1].strip()[:200]
            symbol = symbol._replace(signature=signature, doc="")
        identifiers = Counter(IDENTIFIER.findall(text))
        branches = len(_BRANCH.findall(text))
        return tuple(symbol), count_terms(identifiers), frozenset(used), branches, len(text)


def parse_file(path: str, text: str) -> ParsedFile:
    """Return a file's definitions and imports. A file in an unknown language has none."""
    return _parse(_syntax_tree(path, text), path)


def _syntax_tree(path: str, text: str) -> Node | None:
    language = language_of(path)
    return parse_tree(language, "\n".join([*split_lines(text), ""])) if language else None


def _parse(root: Node | None, path: str) -> ParsedFile:
    if not root:
        return ParsedFile()
    return parse_python(root) if language_of(path) == "python" else parse_script(root)


@dataclass(frozen=True)
class _Reading:
    """Holds a repository's files as they were read, and what was computed from them."""

    sources: dict[str, SourceFile]
    results: LRUCache[Hashable, Any] = field(default_factory=lambda: LRUCache(_MAX_RESULTS))


# A server keeps its latest reading, by root and masking. One is enough, and each is large.
_latest: LRUCache[tuple[Path, str], _Reading] = LRUCache(1)
_lock = Lock()  # for `_latest` and the results in it, since requests run on threads


def forget_latest_reading() -> None:
    """Drop what this process keeps in memory about a repository."""
    with _lock:
        _latest.clear()


class Codebase:
    """Gives the files of a repository that may be read, as they are when first asked for."""

    def __init__(
        self,
        root: Path,
        never_store: Sequence[str] = (),
        why_closed: Callable[[str], str | None] | None = None,
    ) -> None:
        """List the files. `why_closed` gives the caller's own reason to withhold a path, if any."""
        self.root = root
        self.never_store = tuple(never_store)
        self.listing = list_repo(root)
        self._why_closed = why_closed
        if why_closed:
            signatures = self.listing.signatures
            self.listing.signatures = {p: s for p, s in signatures.items() if not why_closed(p)}
        self.skipped = dict(self.listing.unreadable)  # code that could not be read, and why

    @property
    def sources(self) -> dict[str, SourceFile]:
        """Return every file but generated ones, by path."""
        return self._reading.sources

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, or its earlier result if no file's content has changed since.

        `key` stands for all else that the result depends on. The caller must not alter the result.
        """
        results = self._reading.results
        with _lock:
            if key in results:
                return cast(T, results[key])
        result = compute()
        with _lock:
            results[key] = result
        return result

    @cached_property
    def _reading(self) -> _Reading:
        """Read the files, parse those whose content is new, and bring the caches up to date."""
        masking = repr(self.never_store)
        with _lock:
            earlier = _latest.get((self.root, masking))
        known = earlier.sources if earlier else {}
        cached = {source.cache_key: source.analysis for source in known.values()}
        cached = cached or load_cached(self.root, "code", masking) or {}
        sources = {}
        for path in self.listing.signatures:
            if path.lower().endswith(_GENERATED_SUFFIXES):
                continue
            try:
                source = sources[path] = self._read(path, cached, known.get(path))
            except UnreadableError as error:
                if language_of(path):
                    self.skipped[path] = str(error)
                continue
            if source.cache_key in cached:
                source.analysis = cached[source.cache_key]
        if {source.cache_key for source in sources.values()} != cached.keys():
            analyses = {source.cache_key: source.analysis for source in sources.values()}
            save_cached(self.root, "code", masking, analyses)
        reading = earlier if earlier and sources == known else _Reading(sources)
        with _lock:
            _latest[self.root, masking] = reading
        return reading

    @cached_property
    def chunks(self) -> list[Chunk]:
        """Return the chunks of all files."""
        return [chunk for source in self.sources.values() for chunk in source.chunks]

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        """Return, for each file, the repository's own files that it imports."""
        return self.remembered("imports", self._resolve_imports)

    @cached_property
    def recent_edits(self) -> list[str]:
        """Return the paths edited in the last week, newest first.

        A file must also be newer than most others, so a fresh checkout has no recent edits.
        """
        times = {path: self.listing.signatures[path][1] / 1e9 for path in self.sources}
        since = max(time.time() - _RECENT_SECONDS, median(times.values() or [0]) + 60)
        recent = (path for path in times if times[path] > since)
        return sorted(recent, key=lambda path: -times[path])

    def resolve_path(self, given: str) -> str:
        """Return a typed path as a path from the root, or raise if it is outside or withheld.

        It starts at the working folder if it begins with ./ or ../, or if only that folder has such
        a file. The file need not exist.
        """
        typed = given.strip().replace("\\", "/")
        path = normpath(typed)
        is_explicit = typed.startswith(("./", "../")) or Path(path).is_absolute()
        if (is_explicit or path not in self.listing.signatures) and "\0" not in path:
            absolute = Path(os.path.realpath(Path(path).parent), basename(path))
            if absolute.is_relative_to(self.root) and (is_explicit or os.path.lexists(absolute)):
                path = absolute.relative_to(self.root).as_posix()
        is_outside = PureWindowsPath(path).anchor or path.split("/")[0] in ("..", ".")
        if is_outside or ":" in path or "\0" in path:
            raise RefusedError("outside-repo", f"{given} is no file inside {self.root}.")
        reason = why_withheld(self.root, path)
        if not reason and self._why_closed:
            reason = self._why_closed(path)
        if reason:
            raise RefusedError("withheld", f"{path} is neither read nor changed, since {reason}.")
        return path

    def source(self, given: str) -> SourceFile:
        """Return the file with that path, or the only one whose path ends so. Raise if none."""
        path = self.resolve_path(given)
        if path not in self.listing.signatures:
            matches = [other for other in self.sources if other.endswith(f"/{path}")]
            if len(matches) != 1:
                hint = did_you_mean(path, matches or self.sources) or " Give its path from the top."
                raise InputError("no-such-path", f"There is no file {path} in {self.root}.{hint}")
            path = matches[0]
        try:
            return self.sources.get(path) or self._read(path, ())
        except UnreadableError as error:
            raise InputError("file-unreadable", f"{path} cannot be read: {error}.") from None

    def _resolve_imports(self) -> dict[str, list[str]]:
        sources = self.sources
        resolver = ImportResolver(self.root, sources, lambda path: decode(sources[path].data).text)
        return {path: resolver.resolve(path, file.imports) for path, file in sources.items()}

    def _read(
        self, path: str, cached_keys: Container[str], earlier: SourceFile | None = None
    ) -> SourceFile:
        """Read a file, and raise `UnreadableError` if it is binary, minified or a private note."""
        data = read_bytes(f"{self.root}/{path}", MAX_BYTES)
        if earlier and earlier.data == data:
            return earlier
        source = SourceFile(path, data, self.never_store)
        is_note = path.lower().endswith(".md")
        if is_note or source.cache_key not in cached_keys:
            text = decode(source.data).text
            if len(text) > _MINIFIED_LINE_LENGTH * (max(text.count("\n"), text.count("\r")) + 5):
                raise UnreadableError("it is minified; name its source instead")
            if is_note and is_marked_private(Note(path, text)):
                raise UnreadableError("it is marked private")
            if is_note and session_of(Note(path, text)):
                raise UnreadableError("it holds a conversation")
        return source
