from datetime import date

import pytest

from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import escape


def note(text):
    return Note("a.md", text)


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("[[A]] ![[b.png|100]]", [("A", "", ""), ("b.png", "", "100")]),
        ("[[A#One#Two|x|y]] [[#^id]]", [("A", "One#Two", "x|y"), ("", "^id", "")]),
        ("| a |\n|---|\n| [[People/Mira Vale\\|Mira]] |", [("People/Mira Vale", "", "Mira")]),
        (
            "[x](My%20Note+1.md#A%20b) [y](<B c.md>)",
            [("My Note+1.md", "A b", "x"), ("B c.md", "", "y")],
        ),
        ("[x](https://example.com) [y](mailto:a@example.com) \\[[no]]", []),
        ("`[[A]]` ``a`[[B]]`` $x [[C]]$ <!-- [[D]] -->", []),
        ("$5 and [[A]] for $10", [("A", "", "")]),
        ("%% [[A]] %%", [("A", "", "")]),
        ("- a\n  ```\n  [[A]]\n  ```\n\nText\n\n    [[B]]", []),
        ("Text\n\n\t- [[A]]", [("A", "", "")]),
        ("> [!note]\n> [[A]]", [("A", "", "")]),
        ("<div>\n[[A]]\n</div>", []),
        ("- a ` tick\n- [[A]] and ` another", [("A", "", "")]),
        ('---\nwho: "[[A]]"\nsaid: "see [[B]]"\nlist: [[C]]\n---\n', [("A", "", "")]),
    ],
)
def test_links(text, links):
    assert [(link.target, link.anchor, link.label) for link in note(text).links] == links


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("#a/b-c, #y1984 #2026-03 #日本 #🎉", ["a/b-c", "y1984", "2026-03", "日本", "🎉"]),
        ("#1984 C# \\#x a#b https://example.com/#x `#code` [[A #b]]", []),
        ("# Heading #real", ["real"]),
        ("---\ntags: one\n---\n", ["one"]),
        ("---\ntags: a, b\n---\n", []),
    ],
)
def test_tags(text, tags):
    assert [tag.name for tag in note(text).tags] == tags


@pytest.mark.parametrize(
    ("line", "due"),
    [
        ("- [ ] Call **due 2026-03-04** #a", date(2026, 3, 4)),
        ("1) [?] Call ⏫ 🔁 every week 📅\ufe0f 2026-03-04 #a ^id", date(2026, 3, 4)),
        ("> * [/] Call (due:: 2026-03-04)", date(2026, 3, 4)),
        ("- [ ] Call **Due: 4 March 2026**", date(2026, 3, 4)),
    ],
)
def test_due_dates(line, due):
    (task,) = note(line).tasks
    assert (task.title, task.due, task.is_open) == ("Call", due, True)


@pytest.mark.parametrize(
    "text",
    [
        "📅 2026-03-04 [[Mira]]",
        "**due 2026-02-30**",
        "[due:: soon]",
        "(due: Nov 10)",
        "due 3 March",
    ],
)
def test_a_due_date_that_cannot_be_read_is_flagged(text):
    (task,) = note(f"- [ ] Call {text}").tasks
    assert (task.due, task.unread_due) == (None, True)


def test_tasks_and_headings_in_code_and_comments_do_not_count():
    text = "## Setup\n  ~~~\n# install\n- [ ] a\n  ~~~~\n%%\n## Hidden\n- [ ] b\n%%\n## Next\n"
    assert [(s.title, s.start, s.end) for s in note(text).sections] == [
        ("Setup", 0, 9),
        ("Next", 9, 10),
    ]
    assert note(text).tasks == []


def test_a_stray_comment_mark_hides_nothing():
    assert [s.title for s in note("50%% off\n\n## Next\n\n%% aside %%\n").sections] == ["Next"]


def test_anchors_match_by_text_and_nest():
    text = note("# A\n## Q3: plan\n# B\n## Q3: plan\n\nText ^Id-1\n")
    anchors = ["q3 plan", "B#Q3 plan", "^id-1", "q3-plan", "Q3 plan#A"]
    assert list(map(text.anchor_line, anchors)) == [1, 3, 5, None, None]


def test_escaped_text_stays_text():
    escaped = note(f"- {escape('#general [[Plan]] %% x %% <!-- `y` ^id')}\n- [[Kept]]\n")
    assert (escaped.tags, escaped.block_ids) == ([], {})
    assert [link.target for link in escaped.links] == ["Kept"]


@pytest.mark.parametrize(
    "piece", ["[", "[[", "`", "$1 ", "%% ", "> ", "- ", "[a](", "<!--", "#", "*"]
)
def test_long_runs_of_markup_parse(piece):
    assert note(piece * 20_000).links == []
