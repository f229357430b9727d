import re

from hypothesis import given
from hypothesis import strategies as st

from contextos_vault.markdown.splice import Splice

TEXTS = st.text("ab é\x0c\u2028\r\n", max_size=30)


@given(TEXTS)
def test_no_edit_changes_no_byte(text):
    assert Splice(text).text() == text


@given(TEXTS.filter(bool), st.data())
def test_setting_a_line_changes_only_that_line(text, data):
    pieces = re.split(r"(\r\n|\r|\n)", text)
    number = data.draw(st.integers(0, len(pieces) // 2 - (not pieces[-1])))
    splice = Splice(text)
    splice.set(number, "new")
    pieces[2 * number] = "new"
    assert splice.text() == "".join(pieces)


def test_new_lines_follow_the_text_and_a_missing_final_newline_stays_missing():
    splice = Splice("a\r\nb")
    splice.insert_block(2, ["c"])
    assert splice.text() == "a\r\nb\r\n\r\nc"


def test_removing_blocks_leaves_single_blank_lines():
    splice = Splice("a\n\nb\n\nc\n\nd\n\ne\n")
    splice.remove_blocks([2, 6, 8])
    assert splice.text() == "a\n\nc\n"
