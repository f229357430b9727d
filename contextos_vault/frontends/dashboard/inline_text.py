"""A line of Markdown as pieces of text. The page sets them as text, so no markup can act."""

import re
from typing import Any

from contextos_vault.markdown.text import unescaped
from contextos_vault.vault.snapshot import Snapshot

Json = dict[str, Any]

# Only a wikilink to a file of the vault becomes a link. Any other stays as it was written.
_MARKUP = re.compile(r"\\.|(?P<bold>\*\*)|`(?P<code>[^`]{1,500})`|\[\[(?P<link>[^\[\]]{1,500})\]\]")


def spans(snapshot: Snapshot, line: str, source: str = "") -> list[Json]:
    """Each has `text`, and may have `bold`, `code` or the `path` of a note."""
    line = snapshot.redact(line)
    marks = [match for match in _MARKUP.finditer(line) if match.lastgroup]
    stars = [match for match in marks if match["bold"]]
    unpaired = stars[-1] if len(stars) % 2 else None
    found, position, bold = [], 0, False
    for match in (match for match in marks if match is not unpaired):
        found.append({"text": unescaped(line[position : match.start()]), "bold": bold})
        if match["bold"]:
            bold = not bold
        elif match["code"]:
            found.append({"text": match["code"], "code": True})
        else:
            found.append({**_link(snapshot, match["link"], source), "bold": bold})
        position = match.end()
    found.append({"text": unescaped(line[position:])})
    return [{key: value for key, value in span.items() if value} for span in found if span["text"]]


def _link(snapshot: Snapshot, written: str, source: str) -> Json:
    destination, _, label = written.partition("|")
    target = destination.removesuffix("\\").partition("#")[0].strip()
    return {"text": label or destination, "path": snapshot.resolver.resolve(target, source)}
