"""Tell which tags a ContextOS vault allows."""

from functools import lru_cache

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold
from contextos_vault.vault.content.domains import domain_tag, domains
from contextos_vault.vault.schemas import load_schema
from contextos_vault.vault.snapshot import Snapshot

_BUILT_IN_TAGS = {
    "type": ("task", "scratch", "link", "meeting", "decision", "person", "transcript"),
    "system": ("ritual", "rule", "change"),
    "org": ("*",),
}
_LISTED_TAG = lazy_pattern(r"(?<![\w#\[])#([\w*/-]+)|`([\w-]+/[\w*/-]+)`")


def is_known_tag(snapshot: Snapshot, name: str) -> bool:
    """Return whether a tag is allowed, by itself or as one of a family such as `org/*`."""
    parts = fold(name).split("/")
    families = ("/".join([*parts[:depth], "*"]) for depth in range(len(parts)))
    return not known_tags(snapshot).isdisjoint([fold(name), *families])


@lru_cache(maxsize=1)  # asked for once for each tag of each note
def known_tags(snapshot: Snapshot) -> set[str]:
    """Return the allowed tags, in lower case. One that ends in `*` allows a whole family."""
    rules = snapshot.note_including_private(_rules_path(snapshot))
    return _allowed_tags(snapshot, rules)


def suggestible_tags(snapshot: Snapshot) -> list[str]:
    """Return the allowed tags that a message may name: not those listed only in a private note."""
    if snapshot.is_private(_rules_path(snapshot)):
        return sorted(_allowed_tags(snapshot, None))
    return sorted(known_tags(snapshot))


def added_tags(snapshot: Snapshot) -> list[str]:
    """Return the tags that are allowed only because `_rules-tagging.md` lists them."""
    return sorted(known_tags(snapshot) - _allowed_tags(snapshot, None))


def _rules_path(snapshot: Snapshot) -> str:
    return snapshot.spelled(f"{snapshot.layout.system}/rules/_rules-tagging.md")


def _allowed_tags(snapshot: Snapshot, rules: Note | None) -> set[str]:
    """Return the built-in tags, those in the settings, and those that the note `rules` lists."""
    families = _BUILT_IN_TAGS | {
        "status": load_schema("project")["properties"]["status"]["enum"],
    }
    tags = [f"{family}/{name}" for family, names in families.items() for name in names]
    tags += [domain_tag(domain.name) for domain in domains(snapshot)]
    tags += [*snapshot.settings.tags, snapshot.layout.tasks_plugin.global_filter]
    if rules:
        listed = (match[1] or match[2] for match in _LISTED_TAG.finditer(rules.text))
        tags += [tag for tag in listed if tag != "domain/*"]
    return {fold(tag).removeprefix("#") for tag in tags}
