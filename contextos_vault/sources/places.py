"""Which sources a vault has, and where each may be read from."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import counted
from contextos_vault.sources import external_sources
from contextos_vault.sources.export import Export
from contextos_vault.sources.formats import kind_by_ending
from contextos_vault.sources.items import SourceKind
from contextos_vault.storage.paths import confined
from contextos_vault.storage.reading import is_evicted
from contextos_vault.vault.settings import SourceEntry
from contextos_vault.vault.snapshot import Snapshot

_ADDRESS = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]+://")


@dataclass(frozen=True)
class Source:
    name: str
    entry: SourceEntry
    in_vault: bool  # named by contextos.yaml, which may grant nothing outside the vault
    url: str = field(default="", repr=False)

    @property
    def kind(self) -> SourceKind | None:
        """As recorded."""
        if self.url:
            return SourceKind.CALENDAR
        return SourceKind(self.entry.kind) if self.entry.kind else None

    @property
    def likely_kind(self) -> SourceKind | None:
        """For a source that cannot be opened."""
        return self.kind or kind_by_ending(Path(self.entry.path))

    @property
    def where(self) -> str:
        """Safe to print."""
        place = self.url or self.entry.path
        return masked(place) if self.url or is_address(place) else place


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))


def masked(url: str) -> str:
    """Whoever has a calendar's whole address can read the calendar."""
    with suppress(ValueError):
        if (parts := urlsplit(url.strip())).hostname:
            return f"{parts.scheme}://{parts.hostname}/…"
    return "a web address"


def vault_sources(snapshot: Snapshot) -> list[Source]:
    return [Source(name, entry, True) for name, entry in snapshot.settings.sources.items()]


def outside_sources(snapshot: Snapshot) -> list[Source]:
    return [
        Source(name, SourceEntry.of(values), False, values.get("url", ""))
        for name, values in external_sources.entries_for(snapshot.root).items()
    ]


def located(snapshot: Snapshot, source: Source) -> Path:
    """The file or folder of a source that is no subscription, if it may be read."""
    named = source.entry.path
    if source.in_vault and is_address(named):
        raise _unusable(
            "A web address in the vault's settings is never opened. "
            "Take it out, and give it to `vault sources add`."
        )
    path = confined(snapshot.root, snapshot.spelled(named)) if source.in_vault else Path(named)
    real = Path(os.path.realpath(path))
    if real == snapshot.root:
        raise _unusable("That is the vault itself. Name an export, or a folder of exports.")
    if _is_private(snapshot, real) or (source.in_vault and snapshot.under_private_path(named)):
        raise _unusable(
            f"{path.name} is under a private path or marked private, and was not read. "
            "Move it if the assistant may see it."
        )
    if not path.exists() and is_evicted(path):
        raise _unusable(f"{path.name} is in the cloud only. Open it once to download it.")
    return real


def without_private(snapshot: Snapshot, export: Export) -> tuple[Export, str]:
    """What may be read of a folder, and a sentence if that is not all of it."""
    kept = tuple(m for m in export.members if not (m.path and _is_private(snapshot, m.path)))
    hidden = len(export.members) - len(kept)
    said = f"Not read, being private: {counted(hidden, 'file')}." if hidden else ""
    return replace(export, members=kept), said


def _is_private(snapshot: Snapshot, real: Path) -> bool:
    root = snapshot.root
    return real.is_relative_to(root) and snapshot.holds_private_text(
        real.relative_to(root).as_posix()
    )


def _unusable(message: str) -> InputError:
    return InputError("source-unreadable", message)
