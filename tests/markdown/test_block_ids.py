import pytest

from contextos_vault.markdown.fingerprints import fingerprint
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import rest_of_line, without_block_id


@pytest.mark.parametrize("words", ["![[dock.png]]", "See [[Dock|it]]", "![](dock.png)", "Dock "])
def test_a_block_id_follows_a_space_a_link_or_an_embed(words):
    line = f"{words}^dock"
    assert Note("A.md", line).block_ids == {"dock": 0}
    assert without_block_id(line) == words.rstrip()
    assert rest_of_line(line, len(words.rstrip())) == " ^dock"


@pytest.mark.parametrize("line", ["(a + b)^2", "x^2", "a[1]^2", "[[Dock#^id]]", "[[Dock]]\\^id"])
def test_other_carets_are_text(line):
    assert (Note("A.md", line).block_ids, without_block_id(line)) == ({}, line)


def test_the_stored_fingerprint_of_such_a_line_is_kept():
    assert fingerprint("![[dock.png]]^dock") == "2FH3a2Q"
