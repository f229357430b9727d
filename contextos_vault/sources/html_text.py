"""Extract the readable text from the HTML of a mail or an event."""

import re
from html.parser import HTMLParser

_HIDDEN_TAGS = {"script", "style", "title"}
_PARAGRAPH_TAGS = {"p", "blockquote", "table", "ul", "ol", "pre", "hr", "h1", "h2", "h3", "h4"}
_LINE_TAGS = {"div", "tr", "li", "dt", "dd", "h5", "h6", "section", "article", "header", "footer"}
_PADDING = re.compile("[\u200b\ufeff\u034f\u00ad]")


def html_to_text(html: str) -> str:
    """Return the text that the HTML shows. Quoted lines begin with ">", as in plain mail."""
    # The parser takes quadratic time over tags that never close, and raises on an odd "<![".
    tags, end, tail = html.replace("<![", "<! [").rpartition(">")
    parser = _TextExtractor()
    parser.feed(tags + end + tail.replace("<", "&lt;"))
    parser.close()
    parser.end_line()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parser.lines)).strip()


class _TextExtractor(HTMLParser):
    """Collects the visible text of an HTML document, line by line."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self.words: list[str] = []
        self.depth = dict.fromkeys([*_HIDDEN_TAGS, "blockquote", "pre"], 0)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._enter_or_leave(tag, 1)
        if tag == "br":
            self.end_line(even_if_empty=True)
        elif tag in ("li", "td", "th"):
            self.words.append("- " if tag == "li" else " ")

    def handle_endtag(self, tag: str) -> None:
        self._enter_or_leave(tag, -1)

    def handle_data(self, data: str) -> None:
        if any(self.depth[tag] for tag in _HIDDEN_TAGS):
            return
        *whole, rest = data.split("\n") if self.depth["pre"] else [data]
        for line in whole:
            self.words.append(line)
            self.end_line(even_if_empty=True)
        self.words.append(rest)

    def end_line(self, even_if_empty: bool = False) -> None:
        """Turn the words collected so far into a line."""
        line = " ".join(_PADDING.sub("", "".join(self.words)).split())
        self.words.clear()
        if line or even_if_empty:
            self.lines.append(f"> {line}" if line and self.depth["blockquote"] else line)

    def _enter_or_leave(self, tag: str, step: int) -> None:
        """Track a tag that opens (`step` 1) or closes (-1), and break the line at a block."""
        if (tag in _PARAGRAPH_TAGS or tag in _LINE_TAGS) and self.words != ["- "]:
            self.end_line()
            if tag in _PARAGRAPH_TAGS:
                self.lines.append("")
        if tag in self.depth:
            self.depth[tag] = max(0, self.depth[tag] + step)
