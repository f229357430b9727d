"""Choose which notes to index first, when there is no time for all of them."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date

from contextos_vault.markdown.dates import ISO_DATE
from contextos_vault.storage.encoding import UnreadableError
from contextos_vault.storage.reading import read_bytes
from contextos_vault.vault.snapshot import Snapshot

_WHOLE_STEM = 4  # letters; a longer stem may end in a letter that its word lacks, as "happi" does


def newest_first(snapshot: Snapshot, paths: Iterable[str]) -> list[str]:
    """Sort notes by the day in their name or their `date`, and else by when they were saved.

    The day comes first, since copying a vault can give every file the same time.
    """

    def age(path: str) -> tuple[str, float]:
        saved, saved_day = 0.0, ""
        with suppress(OSError, OverflowError, ValueError):
            saved = (snapshot.root / path).stat().st_mtime
            saved_day = date.fromtimestamp(saved).isoformat()
        stated = ISO_DATE.search(f"{path} {snapshot.metadata[path].properties.text('date')}")
        return stated[0] if stated else saved_day, saved

    return sorted(sorted(paths), key=age, reverse=True)


def likeliest_first(snapshot: Snapshot, paths: Collection[str], terms: Sequence[str]) -> list[str]:
    """Sort notes by the rare terms that their raw text seems to have, and then by age.

    This takes a small part of the time that indexing the notes does.
    """
    stems = {term[:-1] if len(term) > _WHOLE_STEM else term for term in terms}
    found: dict[str, list[str]] = {}
    for path in paths:
        text = path.lower()
        with suppress(UnreadableError):
            text += read_bytes(f"{snapshot.root}/{path}").decode(errors="replace").lower()
        found[path] = [stem for stem in stems if stem in text]
    counts = Counter(stem for in_note in found.values() for stem in in_note)
    return sorted(
        newest_first(snapshot, paths),
        key=lambda path: -sum(math.log(1 + len(paths) / counts[stem]) for stem in found[path]),
    )
