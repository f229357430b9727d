"""Split a line of Markdown into spans. The page sets them as text, so no markup can act."""

import re
from typing import Any

from contextos_vault.markdown.text import unescaped
from contextos_vault.vault.snapshot import Snapshot

Json = dict[str, Any]

# Only a wikilink to a file of the vault becomes a link. Any other stays as it was written.
_MARKUP = re.compile(r"\\.|(?P<bold>\*\*)|`(?P<code>[^`]{1,500})`|\[\[(?P<link>[^\[\]]{1,500})\]\]")


def spans(snapshot: Snapshot, line: str, source: str = "") -> list[Json]:
    """Return a line's spans, redacted. Each has `text`, and may have `bold`, `code` or a `path`.

    Links are resolved from the note at `source`.
    """
    line = snapshot.redact(line)
    marks = [match for match in _MARKUP.finditer(line) if match.lastgroup]
    stars = [match for match in marks if match["bold"]]
    if len(stars) % 2:
        marks.remove(stars[-1])  # it has no partner, and so stays as text
    pieces = []
    position = 0
    bold = False
    for match in marks:
        pieces.append({"text": unescaped(line[position : match.start()]), "bold": bold})
        if match["bold"]:
            bold = not bold
        elif match["code"]:
            pieces.append({"text": match["code"], "code": True})
        else:
            pieces.append({**_link_span(snapshot, match["link"], source), "bold": bold})
        position = match.end()
    pieces.append({"text": unescaped(line[position:])})
    return [{key: value for key, value in span.items() if value} for span in pieces if span["text"]]


def _link_span(snapshot: Snapshot, link: str, source: str) -> Json:
    destination, _, label = link.partition("|")
    target = destination.removesuffix("\\").partition("#")[0].strip()
    return {"text": label or destination, "path": snapshot.resolver.resolve(target, source)}
