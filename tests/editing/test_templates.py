import pytest

from contextos_vault.editing.templates import compose_properties
from contextos_vault.markdown.note import Note

TEXTS = [
    *("no", "12:30", "0o7", "1e3", "007", "true", "null", "", "2026-03-09", "Zoë", "a: b # c"),
    *("[[🎉 Launch]]", 'say "hi"', "it's", "two\nlines", "---", "{braces}", " padded "),
]


@pytest.mark.parametrize("text", TEXTS)
def test_new_properties_read_back_the_same(text):
    values = {"content": text, "tags": [text, "x"], "pinned": True}
    assert Note("a.md", compose_properties(values)).properties.values == values


def test_a_link_in_new_properties_stays_a_link():
    target = f"🎉 {'Long name ' * 12}end"
    note = Note("a.md", compose_properties({"meeting": f"[[{target}]]"}))
    assert [link.target for link in note.property_links] == [target]


def test_an_item_keeps_the_exact_text_by_which_it_is_recognised(folder):
    path = folder.open().add("Hello", domain="sales", tags=["type/link"], pinned=True)
    head = "---\ndate: 2026-03-13\npinned: true\ndomain: sales\ntags: [type/link]\n---\n"
    assert folder.read(path) == f"{head}Hello\n"
