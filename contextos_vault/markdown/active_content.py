"""Find and disarm active content: text that Obsidian or a plugin would run or fetch.

Disarming inserts a backslash, a space or a word, so the text stays readable. Code samples keep
their text, apart from what Templater and Dataview run even inside code.
"""

import html
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, count, pairwise
from typing import Any, NamedTuple

from contextos_vault.markdown.blocks import Block, Structure
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.literal_code import FENCE, literal_code
from contextos_vault.markdown.properties import Properties, read_properties
from contextos_vault.markdown.text import lines_with_ends, split_lines, unescaped

TEMPLATER = "a Templater command"
QUERY = "an inline query"
CODE_BLOCK = "a code block that a plugin may run"
HTML = "HTML"
IMAGE = "a remote image"
LINK = "a link that opens a program"

# Any plugin can claim any other word, so the harmless ones are listed. Mermaid can fetch images.
_PLAIN_LANGUAGES = """
    bash bat batch c c# c++ clojure cmake cmd conf console cpp cs csharp css csv dart diff docker
    dockerfile elixir env erlang go golang graphql groovy haskell hcl html http ini java javascript
    js json json5 jsonc jsx julia kotlin latex less log lua make makefile markdown matlab md nginx
    none objc output patch perl php plain plaintext powershell proto ps1 py python r rb regex ruby
    rust scala scss sh shell sql swift terraform tex text toml ts tsv tsx txt typescript vb vba vue
    xml yaml yml zsh
"""
_SAFE_SCHEMES = ("http", "https", "mailto")
_CAREFUL_PASSES = 3  # after these, nothing counts as code, so that crafted text cannot stall us

# Templater also reads the rendered text, in which escapes and entities are resolved.
_PERCENT = r"(?:\\?%|&percnt;?|&#0*37;?|&#x0*25;?)"
_TEMPLATER = lazy_pattern(rf"(?:<|&lt;?|&#0*60;?|&#x0*3c;?)(?={_PERCENT})", re.I)
_RENDERED_TEMPLATER_END = lazy_pattern(rf"{_PERCENT}(?:\\?>|&gt|&#0*62|&#x0*3e)", re.I)
_FENCE_WITH_LANGUAGE = lazy_pattern(rf"{FENCE}[ \t]*+(?P<language>\S+)")
# The start of code that Dataview, Meta Bind, Buttons or Dice Roller evaluates.
_QUERY_START = r"(?:\$=|=(?=\s*[^\s=`])|(?:INPUT|VIEW|BUTTON)\[|button-|dice\S{0,4}:)"
_QUERY = lazy_pattern(rf"[\s>\ufeff]*+(?P<query>{_QUERY_START}[^`]*)")
# Without one of these, a text needs no search for blocks, which is the slow part.
_NEEDS_BLOCKS = lazy_pattern(rf"```|~~~|\\[<`]|  {_QUERY_START}|\t ?{_QUERY_START}")
_MARK = lazy_pattern(r"\\.|`+|<|!\[|\]\(|\]:|://")
_AUTOLINK = lazy_pattern(r"<(?:https?://|mailto:|\w[\w.+-]*@)[^\s<>\\`]+>", re.I)
# A name must end as a tag's or an address's does, so that the formula `$a<b$` is no tag.
_TAG_NAME = r"<(?:[/!?]\w*|[A-Za-z][\w.+-]*+(?![^\s/>:]))"
_TAG = lazy_pattern(_TAG_NAME + r"""(?:(?:[^<>"']|"[^"<]*"|'[^'<]*')*+>)?""")
_BARE_ADDRESS = lazy_pattern(r"(?i:://|www\.|mailto:)\S*")
_LOCAL_IMAGE = lazy_pattern(
    r"!\[\[[^\[\]:#|]*+(?:[#|][^\[\]]*+)?\]\](?![(\[])"
    r"|!\[[^\[\]\\`<$]*\]\(<?[\w.](?:[^:\\&()]|\(\w*\))*+\)"
)
_IMAGE = lazy_pattern(r"!\[[^\[\]]*(?:\][(\[][^()\[\]]*)?")
_DESTINATION = lazy_pattern(r"[\s>]*+(?:<(?P<angled>[^<>\r\n]*)|(?P<bare>(?:(?!\][(:])\S)*))")
_END_OF_DEFINITION = lazy_pattern(r""">?[ \t]*(?:[\r\n"'(]|\Z)""")
_SCHEME = lazy_pattern(r"([a-z][a-z0-9+.-]*):|[/\\]{2}", re.I)
_SCHEME_BEFORE = lazy_pattern(r"[a-z][a-z0-9+.-]*\Z", re.I)
_REST_OF_ADDRESS = lazy_pattern(r"\S{0,2000}")
_WHOLE_ADDRESS = lazy_pattern(r"\s*([a-z][a-z0-9+.-]*):\S+\s*", re.I)
# Properties whose value a plugin shows as an image, and those that Excalidraw runs.
_IMAGE_PROPERTY = lazy_pattern(r"banner|cover|image|icon|thumbnail", re.I)
_SCRIPT_PROPERTY = lazy_pattern(r"excalidraw-.*script", re.I)


class ActiveContent(NamedTuple):
    """Holds one piece of active content, and the edit that disarms it."""

    kind: str  # in the words of a message
    source: str  # what would be run or fetched, by which an unchanged copy is recognised
    start: int  # the text from `start` to `end` is replaced
    end: int
    replacement: str
    line: int = 0  # of `start`


def find_active_content(text: str, spare_code: bool = True) -> list[ActiveContent]:
    """Return the active content of a note's text, in order."""
    lines = lines_with_ends(text)
    properties = read_properties(split_lines(text))
    body = 0 if properties.error else properties.end
    head = sum(map(len, lines[:body]))
    found = [*_templater_commands(text), *_in_properties(lines, properties)]
    for item in _in_body(text[head:], spare_code):
        found.append(item._replace(start=item.start + head, end=item.end + head))
    found.sort(key=lambda item: item.start)
    line_ends = list(accumulate(map(len, lines)))
    return [item._replace(line=bisect_right(line_ends, item.start)) for item in found]


def disarm(text: str, may_stay: Callable[[ActiveContent], bool] = lambda _: False) -> str:
    """Return a note's text with no active content, apart from what `may_stay`."""
    return _repeat(text, find_active_content, may_stay)


def disarm_fragment(text: str) -> str:
    """Return a piece of a note with no active content. Its start is not read as properties."""
    return _repeat(text, _in_fragment, lambda _: False)


def _repeat(
    text: str,
    find: Callable[[str, bool], list[ActiveContent]],
    may_stay: Callable[[ActiveContent], bool],
) -> str:
    """Disarm until nothing is found, since each edit may change how the rest is parsed."""
    for attempt in count():
        pieces, position = [], 0
        for item in find(text, attempt < _CAREFUL_PASSES):
            if item.start >= position and not may_stay(item):
                pieces += [text[position : item.start], item.replacement]
                position = item.end
        if not pieces:
            break
        text = "".join([*pieces, text[position:]])
    return text


def _in_fragment(text: str, spare_code: bool = True) -> list[ActiveContent]:
    found = [*_templater_commands(text), *_in_body(text, spare_code)]
    return sorted(found, key=lambda item: item.start)


def _insertion(kind: str, source: str, offset: int, inserted: str = "\\") -> ActiveContent:
    return ActiveContent(kind, source, offset, offset, inserted)


def _templater_commands(text: str) -> Iterator[ActiveContent]:
    """Yield each Templater command. It runs in code and properties too, and after a backslash.

    All of a command's code is in its source, or in that of a command that opens inside it.
    Otherwise other code could pass for the owner's.
    """
    starts = [match.end() for match in _TEMPLATER.finditer(text)]
    if not starts:
        return
    ends = [match.end() for match in re.finditer("%>", text)]
    rendered_ends = [match.end() for match in _RENDERED_TEMPLATER_END.finditer(text)]
    for start, limit in pairwise([*starts, len(text)]):
        closers = ends if ends and ends[-1] > start + 2 else rendered_ends
        index = bisect_right(closers, start + 2)
        if index < len(closers):
            code = text[start : min(closers[index], limit)]
        else:  # it never closes, as in prose about Templater
            code = text[start:limit].partition("\n")[0].rstrip()
        yield _insertion(TEMPLATER, f"<{code}", start, " ")


def _in_body(text: str, spare_code: bool) -> Iterator[ActiveContent]:
    """Yield the active content of Markdown text, apart from Templater's commands."""
    marks = list(_MARK.finditer(text))
    if not _NEEDS_BLOCKS.search(text) and not any(_at_mark(text, mark, ()) for mark in marks):
        return
    lines = lines_with_ends(text)
    offsets = [0, *accumulate(map(len, lines))]
    blocks = Structure(split_lines(text), 0).blocks
    yield from _code_blocks(text, lines, offsets, blocks)
    in_html = [(offsets[b.start], offsets[b.end]) for b in blocks if b.kind == "html"]
    addresses = (match.span() for match in _BARE_ADDRESS.finditer(text))
    escape_fails = sorted([*in_html, *(s for s in addresses if not _is_inside(in_html, s[0]))])
    found = [(mark, item) for mark in marks if (item := _at_mark(text, mark, escape_fails))]
    code = literal_code(lines, blocks) if found and spare_code else []
    for mark, item in found:
        if not _is_inside(code, mark.start()):
            yield item


def _is_inside(spans: Sequence[tuple[int, int]], offset: int) -> bool:
    index = bisect_right(spans, offset, key=lambda span: span[0])
    return index > 0 and offset < spans[index - 1][1]


def _code_blocks(
    text: str, lines: Sequence[str], offsets: Sequence[int], blocks: Sequence[Block]
) -> Iterator[ActiveContent]:
    """Yield each fence with a language that is not plain, and each block that is a query."""
    plain = _PLAIN_LANGUAGES.split()
    ends = {block.start: block.end for block in blocks if block.kind == "code"}
    for number, line in enumerate(lines):
        fence = _FENCE_WITH_LANGUAGE.match(line) if "```" in line or "~~~" in line else None
        is_inline_code = fence and fence["fence"][0] == "`" and "`" in line[fence.end("fence") :]
        if fence and not is_inline_code and fence["language"].lower() not in plain:
            source = " ".join("".join(lines[number : ends.get(number, number + 1)]).split())
            yield _insertion(CODE_BLOCK, source, offsets[number] + fence.start("language"), "text ")
    for start, end in ends.items():
        opener = re.match(rf"{FENCE}[^\r\n]*|(?:[ \t>]|[-*+] |\d+[.)] )*", lines[start])
        assert opener  # the second branch may be empty
        if query := _QUERY.match(text, offsets[start] + opener.end(), offsets[end]):
            source = text[query.start("query") : offsets[end]]
            yield _insertion(QUERY, " ".join(source.split()), query.start("query"))


def _at_mark(
    text: str, mark: re.Match[str], escape_fails: Sequence[tuple[int, int]]
) -> ActiveContent | None:
    """Return the active content that begins at a mark, if that mark is not in code.

    `escape_fails` has the spans in which a backslash escapes nothing: HTML, and web addresses.
    """
    start, end = mark.span()
    if mark[0] in ("\\<", "\\`"):
        if not _is_inside(escape_fails, start):
            return None
        if tag := _TAG.match(text, start + 1):
            return ActiveContent(HTML, f"\\{tag[0]}", start, end, "&lt;")
    if mark[0][-1] == "`":
        query = _QUERY.match(text, end)
        return _insertion(QUERY, query["query"], query.start("query")) if query else None
    if mark[0] == "<":
        tag = None if _AUTOLINK.match(text, start) else _TAG.match(text, start)
        return _insertion(HTML, tag[0], start) if tag else None
    if mark[0] == "![":
        image = None if _LOCAL_IMAGE.match(text, start) else _IMAGE.match(text, start)
        return _insertion(IMAGE, image[0], start) if image else None
    if mark[0] in ("](", "]:"):
        return _unsafe_link(text, mark)
    if mark[0] == "://":
        scheme = _SCHEME_BEFORE.search(text, max(start - 40, 0), start)
        if scheme and not _is_web_or_mail(scheme[0]):
            rest = _REST_OF_ADDRESS.match(text, start)
            return _insertion(LINK, f"{scheme[0]}{rest and rest[0]}", start)
    return None


def _is_web_or_mail(scheme: str) -> bool:
    # A missing space, as in "see.https://", leaves the address an ordinary one.
    return scheme.rpartition(".")[2].lower() in _SAFE_SCHEMES


def _unsafe_link(text: str, mark: re.Match[str]) -> ActiveContent | None:
    """Return the link or link definition at `](` or `]:`, unless it is to a note, web or mail."""
    match = _DESTINATION.match(text, mark.end())
    assert match  # every part of the pattern is optional
    if mark[0] == "]:" and not _END_OF_DEFINITION.match(text, match.end()):
        return None
    written = match["angled"] or match["bare"] or ""
    # A browser ignores white space and control characters in an address.
    address = re.sub(r"[\x00-\x20]", "", html.unescape(written))
    scheme = _SCHEME.match(unescaped(address)) or _SCHEME.match(address)
    if scheme and (scheme[1] or "").lower() not in _SAFE_SCHEMES:
        return _insertion(LINK, written.partition(")")[0], mark.start() + 1)
    return None


def _in_properties(lines: Sequence[str], properties: Properties) -> Iterator[ActiveContent]:
    """Yield the active content of property values, which Dataview renders as Markdown.

    YAML has escapes of its own, so a property is disarmed by writing its parsed value anew.
    """
    if properties.error or not properties.values:
        return
    offsets = [0, *accumulate(map(len, lines[: properties.end]))]
    starts = sorted({*properties.lines.values(), properties.end - 1})
    by_line: dict[int, list[str]] = {}  # between braces, properties may share a line
    for name in properties.values:
        by_line.setdefault(properties.line(name), []).append(name)
    for first, names in by_line.items():
        found: list[ActiveContent] = []
        line_end = lines[first].removeprefix(lines[first].rstrip("\r\n"))
        text = "".join(
            _disarm_property(name, properties.values[name], lines[first], found) + line_end
            for name in names
        )
        after = starts[min(bisect_right(starts, first), len(starts) - 1)]
        for item in found:
            yield ActiveContent(item.kind, item.source, offsets[first], offsets[after], text)


def _disarm_property(name: str, value: Any, old_line: str, found: list[ActiveContent]) -> str:
    """Return a disarmed property as one line, and add to `found` what was active in it."""
    inert = _disarm_value(name, value, found)
    spelled = re.search(re.escape(name), old_line, re.I)
    key = spelled[0] if spelled else name
    if _SCRIPT_PROPERTY.match(name):
        found.append(_insertion(CODE_BLOCK, f"{name}: {value}", 0))
        key = f"disarmed-{key}"
    key = key if re.fullmatch(r"\w[\w -]*", key) else json.dumps(key)
    return f"{key}: {json.dumps(inert, ensure_ascii=False, default=str)}"


def _disarm_value(name: str, value: Any, found: list[ActiveContent]) -> Any:
    """Return a property's value with each text in it disarmed, and add to `found` what was."""
    if isinstance(value, dict):
        return {key: _disarm_value(str(key), inner, found) for key, inner in value.items()}
    if isinstance(value, list):
        return [_disarm_value(name, inner, found) for inner in value]
    if not isinstance(value, str):
        return value
    # Obsidian makes a link of a value that is one address.
    if address := _WHOLE_ADDRESS.fullmatch(value):
        is_image = _IMAGE_PROPERTY.search(name)
        if is_image or not (_is_web_or_mail(address[1]) or value[address.end(1) + 1].isdigit()):
            found.append(_insertion(IMAGE if is_image else LINK, value, 0))
            value = value.replace(":", "\\:", 1)
    found += _in_fragment(value)
    return disarm_fragment(value)
