import json

import pytest

from contextos_vault.models.chat.ask import extract_json
from contextos_vault.models.errors import ModelError

ANSWER = {"tasks": [{"text": "See [[Atlas]] {now} ```", "done": False}, {}], "why": "a </think> b"}
TEXT = json.dumps(ANSWER)
WRAPPINGS = [
    "@",
    "```json\n@\n```",
    "Here it is [confirm], for [[Atlas]] and {name}:\r\n\r\n@\r\nAnything else?",
    '<think>Perhaps {"tasks": []} or {</think>@',
    'Perhaps {"tasks": []}\n</think>\n\n```\n@\n```',
]


@pytest.mark.parametrize("wrapping", [*WRAPPINGS, "@ So the answer is @"])
def test_the_answer_is_found(wrapping):
    assert extract_json(wrapping.replace("@", TEXT)) == ANSWER


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("indent", [None, 2])
def test_no_part_of_a_cut_off_answer_is_taken_for_the_answer(wrapping, indent):
    text = json.dumps(ANSWER, indent=indent)
    for length in range(len(text)):
        with pytest.raises(ModelError):
            extract_json(wrapping.partition("@")[0] + text[:length])


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (" \n", "model-reply-empty"),
        ("<think>{}</think>", "model-reply-empty"),
        ('<think>Perhaps {"a": 1}', "model-cut-off"),
        ('[{"a": 1}, {"a"', "model-cut-off"),
        ('For example {"a": 1}. Mine: {"a": "x', "model-cut-off"),
        ('{"a": 1} or {"a": 2}', "model-reply-not-json"),
        ('{tasks: [{"a": 1}]}', "model-reply-not-json"),
        ('"tasks": {"a": 1}}', "model-reply-not-json"),
        ('{"a": 1, "a": 2}', "model-reply-not-json"),
        ('{"a": NaN}', "model-reply-not-json"),
        ('{"a": 1e999}', "model-reply-not-json"),
        ('{"a": "\\ud83d"}', "model-reply-not-json"),
        ("I cannot help with that.", "model-reply-not-json"),
        pytest.param('{"a":' * 200_000 + "x", "model-reply-not-json", id="deep"),
        pytest.param(f'{{"a": "{"x" * 2_000_000}"}}', "model-reply-too-large", id="huge"),
    ],
)
def test_an_unusable_reply(reply, code):
    with pytest.raises(ModelError) as caught:
        extract_json(reply)
    assert (caught.value.code, caught.value.is_about_reply) == (code, True)
