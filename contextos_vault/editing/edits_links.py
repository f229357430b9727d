"""Keeping links true when text moves from one note to another."""

from collections.abc import Callable, Iterable

from contextos_vault.markdown.links import Link, links_in
from contextos_vault.markdown.note import visible_text
from contextos_vault.vault.snapshot import Snapshot


def destination_of(snapshot: Snapshot, link: Link, path: str, anchor: str) -> str:
    target = snapshot.resolver.target_for(path)
    if not link.wiki and path.endswith(".md"):
        target += ".md"
    return f"{target}#{anchor}" if anchor else target


def rewritten(line: str, links: Iterable[Link], redirect: Callable[[Link], str | None]) -> str:
    """`line` with each link sent where `redirect` says; None leaves one alone."""
    for link in sorted(links, key=lambda link: -link.start):
        if destination := redirect(link):
            line = link.pointed_at(line, destination)
    return line


def relocated(snapshot: Snapshot, text: str, source: str, home: str) -> str:
    """One line from `source`, with links that lead to the same places when it stands in `home`."""

    def redirect(link: Link) -> str | None:
        path = snapshot.resolver.resolve(link.target, source)
        if path is None or path == snapshot.resolver.resolve(link.target, home):
            return None
        return destination_of(snapshot, link, path, link.anchor)

    return rewritten(text, links_in(text, visible_text(text)), redirect)
