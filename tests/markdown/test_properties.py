import pytest
from hypothesis import given
from hypothesis import strategies as st

from contextos_vault.errors import RefusedError
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property


def properties(yaml):
    return Note("a.md", f"---\n{yaml}\n--- \nBody").properties


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((text, text) for text in ("no", "on", "12:30", "1_000", "=", "2026-02-30")),
        ("010", 10),
        ("1e3", 1000),
        ("true", True),
        ("'true'", "true"),
        ("", None),
        ("Q3 #plan", "Q3"),
        ("[[Note]]", [["Note"]]),
    ],
)
def test_scalars_are_yaml_1_2(written, value):
    assert properties(f"Key: {written}").values == {"key": value}


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "\n".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 40)
)


@pytest.mark.parametrize(
    ("yaml", "said"),
    [
        ("a: 1\na: 2", "twice"),
        ("- a", "name: value"),
        ("a: @mira", "character"),
        ("a: " + "[" * 40 + "]" * 40, "deeper"),
        (ALIAS_BOMB, "limit"),
        ("a: \x01", "control character"),
    ],
)
def test_invalid_blocks_say_why(yaml, said):
    assert said in str(properties(yaml).error)


def test_lines_that_make_sense_are_read_from_a_broken_block():
    found = properties("date: 2026-03-04\ntitle: 1:1: plans\ntags:\n  - a")
    assert (found.error.line, found.text("date"), found.texts("tags")) == (2, "2026-03-04", ["a"])


def test_a_blank_first_line_makes_the_block_body_text():
    assert Note("a.md", "\n---\na: 1\n---\n").properties.values == {}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "---\r\nz: 010\r\nupdated: old  # keep\r\n---\r\nx",
            "---\r\nz: 010\r\nupdated: new  # keep\r\n---\r\nx",
        ),
        ("---\ntitle: 🎉 é\nUpdated: 'old'\n---\n", "---\ntitle: 🎉 é\nUpdated: 'new'\n---\n"),
        ("---\nupdated:\nb: 1\n---\n", "---\nupdated: new\nb: 1\n---\n"),
        ("---\nb: 1\n---\n", "---\nb: 1\nupdated: new\n---\n"),
        ('---\n{"updated": "old"}\n---\n', '---\n{"updated": "new"}\n---\n'),
        ("Body\n", "---\nupdated: new\n---\nBody\n"),
    ],
)
def test_setting_a_property_changes_only_its_value(before, after):
    assert set_property(before, "updated", "new") == after


@pytest.mark.parametrize(
    "value", ['a: "b" #c', "true", "@x\\", "line\u2028break", ["[[A]]", "b, c"]]
)
def test_any_value_reads_back(value):
    assert Note("a.md", set_property("", "key", value)).properties.values == {"key": value}


@pytest.mark.parametrize("yaml", ["title: [oops", "status:\n  - a\n  - b"])
def test_a_block_that_cannot_be_spliced_is_refused(yaml):
    with pytest.raises(RefusedError):
        set_property(f"---\n{yaml}\n---\nBody", "status", "x")


def test_adding_a_tag_changes_only_the_tags_line():
    before = "---\ndue: 2026-03-04 # agreed\ntags: [a] # mine\n---\n"
    assert set_property(before, "tags", ["a", "b"]) == before.replace("[a]", "[a, b]")


NEIGHBOURS = [
    *("zip: 01234", "at: 12:30  # noon", "# comment", "", "who: '🎉 é'"),
    *("list:\n  - a\n  - updated", "text: |\n  updated: no", "map: {updated: x}"),
]


@given(
    others=st.lists(st.sampled_from(NEIGHBOURS), unique=True),
    place=st.integers(0, 8),
    newline=st.sampled_from(["\n", "\r\n"]),
    body=st.text(max_size=20),
)
def test_setting_a_property_leaves_every_other_byte(others, place, newline, body):
    def text(value):
        lines = ["---", *others[:place], f"updated: {value}", *others[place:], "---", ""]
        return "\n".join(lines).replace("\n", newline) + body

    assert set_property(text("old"), "updated", "new") == text("new")
