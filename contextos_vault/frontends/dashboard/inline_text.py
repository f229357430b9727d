"""Split a line of Markdown into spans. The page sets them as text, so no markup can act."""

import re
from collections.abc import Iterable
from itertools import groupby, starmap
from typing import Any
from urllib.parse import unquote

from contextos_vault.frontends.dashboard.wording import HINT_BUTTONS, for_page
from contextos_vault.hints import Message, Span, join_messages
from contextos_vault.markdown.text import unescaped
from contextos_vault.vault.snapshot import Snapshot

Json = dict[str, Any]

# Only a link to a file of the vault becomes a link. Any other stays as it was written.
_MARKUP = re.compile(
    r"\\.|(?P<bold>\*\*)|`(?P<code>[^`]{1,500})`|\[\[(?P<link>[^\[\]]{1,500})\]\]"
    r"|\[(?P<label>[^\[\]]{1,500})\]\((?P<file>[^\s():#]{1,500}\.md)(?:#[^\s()]{0,500})?\)"
)
_LINE_MARK = re.compile(r"^ *(?:(?:-|>|#+) )?")


def spans(snapshot: Snapshot, line: str, source: str = "") -> list[Json]:
    """Return a line's spans, redacted. Each has `text`, and may have `bold`, `code` or a `path`.

    Links are resolved from the note at `source`. A hint that the page can carry out becomes a span
    with a `button`, and any other hint is worded for the page.
    """
    found: list[Json] = []
    open_bold = ""  # bold text may go on after a button
    for has_button, pieces in groupby(Message(line).spans, lambda p: p.hint in HINT_BUTTONS):
        if has_button:
            buttons = [HINT_BUTTONS[piece.hint] for piece in pieces if piece.hint]
            found += [{"text": button["label"], "button": button} for button in buttons]
        else:
            text = open_bold + for_page(Message(*pieces))
            open_bold = "**" if text.count("**") % 2 > line.count("**") % 2 else ""
            found += _markup_spans(snapshot, text + open_bold, source)
    return found


def split_lines(text: str) -> list[Message]:
    """Return the lines of a text that are not blank, each with its hints."""
    lines: list[list[str | Span]] = [[]]
    for span in Message(text).spans:
        if span.hint:
            lines[-1].append(span)
            continue
        first, *others = span.text.split("\n")
        lines[-1].append(first)
        lines += [[other] for other in others]
    return [line for line in starmap(Message, lines) if for_page(line).strip()]


def line_rows(snapshot: Snapshot, lines: Iterable[str]) -> list[Json]:
    """Return each line that is not blank as its spans, and whether it is a bullet or indented."""
    rows = []
    for line in split_lines(join_messages("\n", lines)):
        first, *rest = (span for span in line.spans if span.text)
        opening = first if first.hint else _LINE_MARK.sub("", first.text)
        rows.append(
            {
                "is_item": line.lstrip().startswith("- "),
                "is_detail": line.startswith(" "),
                "spans": spans(snapshot, Message(opening, *rest)),
            }
        )
    return rows


def _markup_spans(snapshot: Snapshot, line: str, source: str) -> list[Json]:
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
        elif match["file"]:
            path = snapshot.resolver.resolve_even_if_moved(unquote(match["file"]), source)
            pieces.append(
                {"text": match["label"] if path else match[0], "path": path, "bold": bold}
            )
        else:
            pieces.append({**_link_span(snapshot, match["link"], source), "bold": bold})
        position = match.end()
    pieces.append({"text": unescaped(line[position:])})
    return [{key: value for key, value in span.items() if value} for span in pieces if span["text"]]


def _link_span(snapshot: Snapshot, link: str, source: str) -> Json:
    destination, _, label = link.partition("|")
    target = destination.removesuffix("\\").partition("#")[0].strip()
    return {"text": label or destination, "path": snapshot.resolver.resolve(target, source)}
