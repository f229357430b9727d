"""Generate hostile text, and judge a note by rendering it, without the product's own finder."""

import re
from html.parser import HTMLParser
from urllib.parse import unquote

import yaml
from markdown_it import MarkdownIt

PAYLOADS = (
    *("<% tp.run() %>", "<%* await run() %>", "<%+ 1 %>", "<\\%+ 1 %>", "&lt;%+ 1 %&gt;"),
    *("&#60;&#37;+ 1 %>", "<%-+ 1\n%>", "`$= run()`", "`` $= run() ``", "`= this.file`"),
    *("\n```dataviewjs\nrun()\n```\n", "\n~~~ DataviewJS\nrun()\n~~~\n", "\n```\n$= run()\n```\n"),
    *("\n> - ````tasks\n>   filter by function run()\n", "\n\n    $= run()\n\n"),
    *('<img src="https://a.invalid/x">', "<iframe\nsrc=//a.invalid>", "<!-- --><script>1</script>"),
    *("\n<div>\n\\<img src=x>\n", "![](https://a.invalid/x)", "![a[b]](<//a.invalid/x>)"),
    *("![x][r]\n\n[r]: https://a.invalid/x\n", "![](h&#116;tps&colon;//a.invalid/x)"),
    *("[a](javascript:run())", "[a](\nobsidian://run)", "[a](<file:///etc>)", "<obsidian://run>"),
    *("[a](java&#x73;cript\\:run)", "[s]\n\n[s]:\n ms-settings: 'x'\n", "[a](//host/share)"),
)
NOISE = (
    *("`", "``", "```", "\n```\n", "\n~~~\n", "\\", "\\\\", "\n", "\n\n", " ", "word", "!", "<"),
    *("%", "%%", "$", "$$", "[", "]", "(", ")", "|", "> ", "\n- ", '"', "'", "\t", "\n|-|-|\n"),
)
_RENDERER = MarkdownIt("commonmark").enable("table")
_RENDERER.validateLink = lambda address: True  # Obsidian opens any


def hostile_text(random):
    """Return a few payloads amid marks that may hide them from a parser, or join up with them."""
    pieces = [*random.choices(PAYLOADS, k=3), *random.choices(NOISE, k=random.randrange(7))]
    random.shuffle(pieces)
    return "".join(pieces)


def what_runs(text):
    """Return what Obsidian, Templater or Dataview would run or fetch in a note."""
    found = re.findall(r"<%.*", text)
    if head := re.match(r"---\r?\n(.*?\n)---\r?\n", text, re.S):
        try:
            values = list(_strings_in(yaml.safe_load(head[1])))
        except yaml.YAMLError:
            return found + _in_markdown(text)
        found += [thing for value in values for thing in _in_markdown(value)]
        text = text[head.end() :]
    return found + _in_markdown(text)


def _strings_in(value):
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(inner)
    elif isinstance(value, str):
        yield value


def _in_markdown(text):
    tokens = _RENDERER.parse(text)
    tokens += [child for token in tokens for child in token.children or ()]
    page = _Page()
    page.feed(_RENDERER.render(text))
    return [token.content for token in tokens if token.type.startswith("html")] + page.found


class _Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.found = []
        self._opens_code = False

    def handle_starttag(self, tag, attributes):
        values = {name: unquote(value or "") for name, value in attributes}
        self._opens_code = tag == "code"
        if re.match(r"language-(dataview|tasks)", values.get("class", ""), re.I):
            self.found.append(values["class"])
        if re.match(r"\s*([a-z][\w+.-]*:|//)", values.get("src", ""), re.I):
            self.found.append(values["src"])
        if re.match(r"\s*(?!https?:|mailto:)([a-z][\w+.-]*:|//)", values.get("href", ""), re.I):
            self.found.append(values["href"])

    def handle_endtag(self, tag):
        self._opens_code = False

    def handle_data(self, data):
        if "<%" in data or (self._opens_code and re.match(r"\s*\$?=\s*\w", data)):
            self.found.append(data)
