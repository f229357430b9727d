"""The title and the people by which one meeting is matched with another."""

from functools import lru_cache

from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.properties import Properties
from contextos_vault.markdown.text import plain, words


@lru_cache(maxsize=50_000)
def title_key(title: str) -> str:
    return words(title) or title


def attendees_in(properties: Properties) -> list[str]:
    """A link counts by the note that it names, whatever its label."""
    names = (text.partition("|")[0].strip("[]") for text in properties.texts("attendees"))
    return [plain(name).rpartition("/")[2] for name in names if words(name)]


def key_codes(properties: Properties) -> tuple[str, ...]:
    """For a note's card, which must not hold the names themselves."""
    titles = [title_key(title)] if (title := properties.text("title")) else []
    return tuple(map(key_code, (*titles, *map(words, attendees_in(properties)))))


@lru_cache(maxsize=4096)
def key_code(key: str) -> str:
    return digest(key, 5)
