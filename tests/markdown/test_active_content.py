from random import Random

import pytest
from active_support import PAYLOADS, hostile_text, what_runs

from contextos_vault.markdown.active_content import disarm
from contextos_vault.markdown.note import Note

ORDINARY = """\
---
url: https://example.com/a?b=1
start: "12:30"
tags: [a/b]
---
If x < 5 and y <= 6, see [plan](Plans/Plan.md), [[Plan|it]], ![[Chart.png]], ![map](img/map.png),
<https://example.com>, <ines@example.com>, [site](https://example.com/a_(b)), [mail](mailto:a@b.c).

Use `List<String>` or `a | b`, where `x` = 5 and `==` compares, for $5. See `postgres://host/db`.
- [confirm]: Note: it is so[^1]

[^1]: Source: a letter

So $a<b$ and $0<x<1$, as in ![[Call#At 10:30]] and ![a scan](img/scan%20(1).png).

```html
<img src="https://example.com/a.png"> ![](https://example.com/b.png)
```

- A sample:
  ~~~python title="a.py"
  print("<b>", open("file:///tmp/a"))
  ~~~
"""


def test_ordinary_text_and_code_samples_stay_as_they_are():
    assert disarm(ORDINARY) == ORDINARY


@pytest.mark.parametrize("payload", PAYLOADS)
def test_each_payload_runs_until_it_is_disarmed(payload):
    assert what_runs(payload) and not what_runs(disarm(payload))


@pytest.mark.parametrize(
    ("text", "inert"),
    [
        ("Call <%* go() %>", "Call < %* go() %>"),
        ("```dataviewjs\ngo()\n```", "```text dataviewjs\ngo()\n```"),
        ("![logo](https://a.invalid/l.png)", "\\![logo](https://a.invalid/l.png)"),
        ("Open zotero://select/1", "Open zotero\\://select/1"),
        ("`BUTTON[go]`", "`\\BUTTON[go]`"),
        # Obsidian reads each of these otherwise than CommonMark does.
        ("https://a.invalid/\\<b>", "https://a.invalid/&lt;b>"),
        ("$a `b$ <b>`", "$a `b$ \\<b>`"),
        ("[[a `b]] <b>`", "[[a `b]] \\<b>`"),
        ("%%\n```\n%%\n<b>\n```", "%%\n```\n%%\n\\<b>\n```"),
        ("| a |\n|-|\n| `b | <b>` |", "| a |\n|-|\n| `b | \\<b>` |"),
    ],
)
def test_disarmed_text_stays_readable(text, inert):
    assert disarm(text) == inert


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ('Title: "\\x3cb>"', {"title": "\\<b>"}),
        ("see:\r\n  - ok\r\n  - {a: '`$= go()`'}", {"see": ["ok", {"a": "`\\$= go()`"}]}),
        ("link: javascript:go()", {"link": "javascript\\:go()"}),
        ("banner: https://a.invalid/x", {"banner": "https\\://a.invalid/x"}),
        ("excalidraw-onload-script: go()", {"disarmed-excalidraw-onload-script": "go()"}),
    ],
)
def test_a_disarmed_property_still_parses(written, values):
    text = disarm(f"---\n{written}\nlast: 1 # kept\n---\nBody\n")
    assert Note("", text).properties.values == values | {"last": 1}
    assert text.endswith("\nlast: 1 # kept\n---\nBody\n")


def test_properties_that_share_a_line_are_all_kept():
    text = disarm('---\n{a: "<b>", b: 1}\n---\n')
    assert Note("", text).properties.values == {"a": "\\<b>", "b": 1}


def test_nothing_runs_in_generated_hostile_text():
    random = Random(1)
    for _ in range(500):
        text = hostile_text(random)
        inert = disarm(text)
        assert not what_runs(inert), text
        assert disarm(inert) == inert
