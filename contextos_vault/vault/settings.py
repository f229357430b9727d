"""`contextos.yaml`. An assistant can edit it, so nothing in it reaches outside the vault."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import Any

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.dates import WEEKDAYS, DateReader
from contextos_vault.markdown.text import split_lines
from contextos_vault.vault.forgotten import ForgottenFingerprint
from contextos_vault.vault.paths import normalize_vault_path
from contextos_vault.vault.schemas import cached_schema_problems
from contextos_vault.vault.secrets import compiled
from contextos_vault.vault.vocabulary import Vocabulary

FORMAT = 1
_STALE_DAYS = {"context": 14, "index": 14, "project": 7, "transcript": 7}
_DAY_NAMES = [name[:3].lower() for name in WEEKDAYS]


@dataclass(frozen=True)
class SourceEntry:
    """Where an export is, and how to read it."""

    path: str = ""
    kind: str | None = None
    bodies: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "SourceEntry":
        return cls(**{key: value for key, value in values.items() if key != "url"})

    def as_values(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value}


@dataclass(frozen=True)
class Settings:
    timezone: str | None = None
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
    stale_days: Mapping[str, int] = field(default_factory=_STALE_DAYS.copy)
    working_days: frozenset[int] = frozenset(range(5))
    private: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    dates: DateReader = field(default_factory=DateReader)
    text: str = field(default="", compare=False)  # as it was written

    def token_limit(self, budget: int | None = None) -> int:
        """The tokens that may be used of a budget, less the headroom."""
        return (budget or self.budget) * (100 - self.headroom) // 100

    @property
    def secret_patterns(self) -> tuple[str, ...]:
        """The `never_store` patterns alone, for text that is no part of the vault."""
        return tuple(
            entry for entry in self.never_store if not isinstance(entry, ForgottenFingerprint)
        )

    @property
    def zone(self) -> tzinfo:
        if self.timezone:
            return zone_named(self.timezone)
        local = local_zone_name()
        return zone_named(local) if local else UTC


@lru_cache(maxsize=4)
def read_settings(text: str, path: str) -> Settings:
    try:
        document = yaml_parser.load("\n".join(split_lines(text)))
    except yaml_parser.YamlError as error:
        hint = " Use plain spaces, not tabs or no-break spaces." if {*"\t\u00a0"} & {*text} else ""
        message = f"It is not valid YAML: {error}.{hint}"
        raise bad_settings(f"{path}:{error.line + 1}", message) from None
    values = _tidied(document.value) if document.value is not None else {}
    if isinstance(values, dict) and isinstance(values.get("format"), int):
        require_known_format(values["format"], FORMAT, path)
    problems = [
        (problem.key, problem.message) for problem in cached_schema_problems("settings", values)
    ]
    for key, check in () if problems else (("timezone", zone_named), ("never_store", compiled)):
        try:
            list(map(check, _listed(values.get(key) or [])))
        except InputError as error:
            problems.append((key, error.message))
    if problems:
        key, message = problems[0]
        entry = document.entries.get(key)
        raise bad_settings(f"{path}:{entry.line + 1}" if entry else path, message)
    return replace(_settings_from(values), text=text)


def bad_settings(where: str, message: str) -> InputError:
    return InputError("bad-settings", f"{where}: {message} Nothing runs until that is corrected.")


def require_known_format(found: int, known: int, path: str) -> None:
    if found > known:
        raise InputError(
            "format-newer",
            f"{path} has format {found}, and this version reads up to format {known}. "
            "Upgrade contextos-vault.",
        )


def zone_named(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo, available_timezones

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = available_timezones()
    if same := next((zone for zone in known if zone.lower() == name.lower()), None):
        return ZoneInfo(same)
    hint = did_you_mean(name, known) or " Use a name such as Europe/Berlin."
    raise InputError("unknown-timezone", f'"{name}" is not a time zone.{hint}')


def local_zone_name() -> str | None:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name()
    except (KeyError, ValueError, OSError):
        return None


def _tidied(value: Any, key: str = "") -> Any:
    """A key left empty is a key left out, and letter case does not matter in a choice."""
    if isinstance(value, dict):
        inner = {"overrides": "rules", "rules": "rule"}.get(key)
        return {k: _tidied(v, inner or k) for k, v in value.items() if v is not None}
    if key == "working_days" and isinstance(value, list):
        return [day.lower()[:3] if isinstance(day, str) else day for day in value]
    if key == "rule" and value is False:
        return "off"
    is_choice = key in ("rule", "date_order", "kind") and isinstance(value, str)
    return value.lower() if is_choice else value


def _listed(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _source(values: dict[str, Any]) -> SourceEntry:
    return SourceEntry.of(values | {"path": normalize_vault_path(values["path"]) or "/"})


def _settings_from(values: dict[str, Any]) -> Settings:
    me, vocabulary = values.get("me", {}), values.get("vocabulary", {})
    as_written = (
        "timezone",
        "rules",
        "overrides",
        "schemas",
        "context_limit",
        "budget",
        "headroom",
    )
    return Settings(
        **{key: values[key] for key in as_written if key in values},
        name=me.get("name", ""),
        emails=_listed(me.get("emails", [])),
        sources={name: _source(source) for name, source in values.get("sources", {}).items()},
        stale_days=_STALE_DAYS | values.get("stale_days", {}),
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
    )
