"""Read `contextos.yaml`. An assistant can edit it, so nothing in it reaches outside the vault."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from contextos_vault.errors import InputError, did_you_mean, require_known_format
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.dates import WEEKDAYS, DateReader
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, split_lines
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.reading import read_bytes
from contextos_vault.vault import forgotten
from contextos_vault.vault.forgotten import ForgottenFingerprint
from contextos_vault.vault.layout import Layout
from contextos_vault.vault.own_layout import OwnLayout
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.paths import normalize_vault_path
from contextos_vault.vault.schemas import Problem, cached_schema_problems
from contextos_vault.vault.secrets import compile_never_store
from contextos_vault.vault.thresholds import REGISTRY, thresholds_in
from contextos_vault.vault.vocabulary import Vocabulary

FORMAT = 2
FORMAT_WITHOUT_LAYOUT = 1  # written where it will do, so that older releases can read the file
_STALE_DAYS = {"context": 14, "index": 14, "project": 7, "transcript": 7}
_DAY_NAMES = [name[:3].lower() for name in WEEKDAYS]


@dataclass(frozen=True)
class SourceEntry:
    """Says where an export is, and how to read it."""

    path: str = ""
    kind: str | None = None
    bodies: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    done_statuses: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "SourceEntry":
        """Build an entry from stored values, leaving out a calendar's `url`."""
        return cls(**{key: value for key, value in values.items() if key != "url"})

    def as_values(self) -> dict[str, Any]:
        """Return the values to store, without the defaults."""
        return {key: value for key, value in asdict(self).items() if value}


@dataclass(frozen=True)
class Settings:
    """Holds a vault's settings. docs/settings.md explains each."""

    timezone: str | None = None
    language: str = ""
    name: str = ""
    emails: tuple[str, ...] = ()
    sources: Mapping[str, SourceEntry] = field(default_factory=dict)
    rules: Mapping[str, str] = field(default_factory=dict)
    overrides: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    schemas: Mapping[str, str] = field(default_factory=dict)
    never_store: tuple[str, ...] = ()  # the owner's patterns, then what has been forgotten
    context_limit: int = 2000
    budget: int = 4000
    headroom: int = 0
    session_share: int = 40
    stale_days: Mapping[str, int] = field(default_factory=_STALE_DAYS.copy)
    chosen_stale_days: frozenset[str] = frozenset()  # the entries that the settings file gives
    working_days: frozenset[int] = frozenset(range(5))
    private: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    dates: DateReader = field(default_factory=DateReader)
    layout: OwnLayout | None = None
    text: str = field(default="", compare=False)  # as it was written

    def token_limit(self, budget: int | None = None) -> int:
        """Return how many tokens of a budget may be used once the headroom is taken off."""
        return (budget or self.budget) * (100 - self.headroom) // 100

    @property
    def secret_patterns(self) -> tuple[str, ...]:
        """Return the `never_store` patterns alone, for text that is no part of the vault."""
        return tuple(
            entry for entry in self.never_store if not isinstance(entry, ForgottenFingerprint)
        )

    @property
    def zone(self) -> tzinfo:
        """Return the vault's time zone, else this computer's."""
        if self.timezone:
            return zone_named(self.timezone)
        local = local_zone_name()
        return zone_named(local) if local else UTC


class ValidatedYaml(NamedTuple):
    """Holds a settings file's values, the line of each top-level key, and what the schema found."""

    values: Any
    key_lines: dict[str, int]  # counted from 0
    problems: list[Problem]


def load_validated_yaml(
    lines: Sequence[str], path: str, schema: str, known_format: int, normalize: Callable[[Any], Any]
) -> ValidatedYaml:
    """Parse a file that people edit by hand, and check its normalized values against a schema.

    If the file does not parse, this raises a `YamlError` whose message says how to correct it.
    """
    try:
        value, key_lines = yaml_parser.load_lines(lines)
    except yaml_parser.YamlError as error:
        fix = "Correct its indentation or quotes."
        if any("\t" in line or "\u00a0" in line for line in lines):
            fix = "Use plain spaces, not tabs or no-break spaces."
        cause = re.sub(r'^"\*.*"', "a value that begins with *", str(error))  # it may be a key
        raise yaml_parser.YamlError(f"It is not valid YAML: {cause}. {fix}", error.line) from None
    values = {} if value is None else normalize(value)
    if isinstance(values, dict) and isinstance(values.get("format"), int):
        require_known_format(values["format"], known_format, path)
    return ValidatedYaml(values, key_lines, cached_schema_problems(schema, values))


def load_settings(root: Path, index: PathIndex, *, confined: bool) -> Settings:
    """Read a vault's settings from disk, and add the fingerprints of what has been forgotten."""
    settings = _with_registry_thresholds(_read_settings_file(root, index, confined), root, index)
    if fingerprints := _forgotten_fingerprints(root, index):
        return replace(settings, never_store=(*settings.never_store, *fingerprints))
    return settings


def with_own_layout(root: Path, index: PathIndex, own: OwnLayout | None) -> Layout:
    """Return the index's layout with the owner's folders, or raise if those cannot be used."""
    layout = index.layout
    if own:
        spelled: dict[str, Any] = {key: index.spelled(path) for key, path in own.paths.items()}
        own = replace(own, **spelled)
        for problem in own.problems(layout.system, lambda path: (root / path).is_dir()):
            raise bad_settings(layout.settings, problem)
    return replace(layout, own=own)


@lru_cache(maxsize=4)
def read_settings(text: str, path: str) -> Settings:
    """Parse the text of a settings file, or raise an error that names its first problem."""
    try:
        values, key_lines, problems = load_validated_yaml(
            split_lines(text), path, "settings", FORMAT, _normalized
        )
    except yaml_parser.YamlError as error:
        raise bad_settings(f"{path}:{error.line + 1}", str(error)) from None
    if problems := problems or list(_unusable_values(values)):
        line = key_lines.get(problems[0].key)
        raise bad_settings(path if line is None else f"{path}:{line + 1}", problems[0].message)
    return replace(_settings_from(values), text=text)


def bad_settings(where: str, message: str) -> InputError:
    """Return the error for a problem in the settings, at a path or `path:line`."""
    return InputError("bad-settings", f"{where}: {message} Nothing runs until that is corrected.")


def zone_named(name: str) -> tzinfo:
    """Return the time zone of that name in any letter case, or raise with a suggestion."""
    from pkgutil import get_data
    from zoneinfo import ZoneInfo

    # A zone is a file, so on Windows and macOS ZoneInfo would accept and keep any spelling.
    known = (get_data("tzdata", "zones") or b"").decode().split()
    spelling = next((zone for zone in known if zone.lower() == name.lower()), name)
    try:
        return ZoneInfo(spelling)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, known) or " Use a name such as Europe/Berlin."
        raise InputError("unknown-timezone", f'"{name}" is not a time zone.{hint}') from None


def local_zone_name() -> str | None:
    """Return the name of this computer's time zone, if it can be told."""
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name()
    except (KeyError, ValueError, OSError):
        return None


def _read_settings_file(root: Path, index: PathIndex, confined: bool) -> Settings:
    """Read `contextos.yaml`. A near miss is refused, since ignoring it could expose notes."""
    expected = index.layout.settings
    by_ending = index.cached(_starting_with, fold(expected).removesuffix("yaml"))
    if path := by_ending.get("yaml"):
        return read_settings(_read_text(root, path), path)
    if (root / expected).is_dir():
        raise bad_settings(expected, "It is a folder. Put a file in its place.")
    if confined and os.path.lexists(root / expected):  # it may name private paths
        raise bad_settings(expected, "It is a link. Put the file itself there.")
    for ending in ("yml", "yaml.txt", "yaml.md"):
        if path := by_ending.get(ending):
            raise bad_settings(path, "Settings are read only from contextos.yaml. Rename it.")
    return Settings()


def _with_registry_thresholds(settings: Settings, root: Path, index: PathIndex) -> Settings:
    """Fill the `stale_days` that the settings leave open from the registry's table, if any."""
    path = index.cached(_starting_with, fold(f"{index.layout.system}/{REGISTRY}")).get("")
    if path is None:
        return settings
    try:
        text = decode(read_bytes(root / path)).text
    except UnreadableError:  # `validate` reports it
        return settings
    rows = thresholds_in(Note(path, text)) if "--" in text else ()  # ours has no table
    days = {r.name: r.days for r in rows if r.name and r.name not in settings.chosen_stale_days}
    return replace(settings, stale_days={**settings.stale_days, **days}) if days else settings


def _forgotten_fingerprints(root: Path, index: PathIndex) -> list[str]:
    """Return the fingerprints of what is forgotten, also from a sync tool's copies of the list."""
    found: set[str] = set()
    stem = fold(index.layout.forgotten).removesuffix(".md")
    for path in index.cached(_starting_with, stem).values():
        note = Note(path, _read_text(root, path))
        if isinstance(version := note.properties.values.get("format"), int):
            require_known_format(version, forgotten.FORMAT, path)
        found.update(row.fingerprint for row in forgotten.rows_in(note.lines))
    return sorted(found)


def _starting_with(index: PathIndex, stem: str) -> dict[str, str]:
    """Return the system files whose folded path begins with `stem`, by the rest of that path."""
    near = (path for path in index.system_paths if fold(path).startswith(stem))
    return {fold(path).removeprefix(stem): path for path in near}


def _read_text(root: Path, path: str) -> str:
    try:
        return decode(read_bytes(root / path)).text
    except UnreadableError as error:
        raise bad_settings(path, f"It cannot be read: {error}.") from None


def _unusable_values(values: dict[str, Any]) -> Iterator[Problem]:
    """Yield what a schema cannot find: an unknown time zone, or a pattern that does not compile."""
    for key, check in (("timezone", zone_named), ("never_store", compile_never_store)):
        try:
            for value in _listed(values.get(key) or []):
                check(value)
        except InputError as error:
            yield Problem((key,), error.message)


def _normalized(value: Any, key: str = "") -> Any:
    """Drop the keys that were left empty, and put choices in lower case."""
    if isinstance(value, dict):
        inner = {"overrides": "rules", "rules": "rule"}.get(key)
        return {k: _normalized(v, inner or k) for k, v in value.items() if v is not None}
    if key == "working_days" and isinstance(value, list):
        return [day.lower()[:3] if isinstance(day, str) else day for day in value]
    if key == "rule" and value is False:
        return "off"
    is_choice = key in ("rule", "date_order", "kind", "language") and isinstance(value, str)
    return value.lower() if is_choice else value


def _listed(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _source(values: dict[str, Any]) -> SourceEntry:
    return SourceEntry.of(values | {"path": normalize_vault_path(values["path"]) or "/"})


def _settings_from(values: dict[str, Any]) -> Settings:
    me, vocabulary = values.get("me", {}), values.get("vocabulary", {})
    as_written = (
        "timezone",
        "language",
        "rules",
        "overrides",
        "schemas",
        "context_limit",
        "budget",
        "headroom",
        "session_share",
    )
    return Settings(
        **{key: values[key] for key in as_written if key in values},
        name=me.get("name", ""),
        emails=_listed(me.get("emails", [])),
        sources={name: _source(source) for name, source in values.get("sources", {}).items()},
        stale_days=_STALE_DAYS | values.get("stale_days", {}),
        chosen_stale_days=frozenset(values.get("stale_days", {})),
        working_days=frozenset(map(_DAY_NAMES.index, values.get("working_days", _DAY_NAMES[:5]))),
        private=_listed(values.get("private", [])),
        never_store=_listed(values.get("never_store", [])),
        tags=_listed(values.get("tags", [])),
        vocabulary=Vocabulary(
            {kind: _listed(names) for kind, names in vocabulary.get("markers", {}).items()},
            {kind: _listed(names) for kind, names in vocabulary.get("sections", {}).items()},
            _listed(vocabulary.get("history", [])),
        ),
        dates=DateReader(values.get("date_order"), vocabulary.get("months", {})),
        layout=OwnLayout.of(values["layout"]) if "layout" in values else None,
    )
