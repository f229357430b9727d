"""Cutting lines to a number of tokens."""

from collections.abc import Sequence

from contextos_vault.markdown.text import counted
from contextos_vault.vault.tokens import count_tokens

_CHARACTERS_A_TOKEN = 8  # at most, in any real text: what is longer need not be counted
_FRAME = 60  # tokens kept for the line that says what was left out


def within(lines: Sequence[str], room: int, how: str) -> str:
    """As many of the lines as fit, and `how` to get the rest."""
    count = len(lines) if fitting(lines, room) == len(lines) else fitting(lines, room - _FRAME)
    rest = [f"Left out: {counted(len(lines) - count, 'more line')}. {how}"] * (count < len(lines))
    return "\n".join([*lines[:count], *rest])


def fitting(texts: Sequence[str], room: int) -> int:
    """How many of the texts, from the first, fit in `room` tokens."""
    for number, text in enumerate(texts):
        room -= line_cost(text) if len(text) <= room * _CHARACTERS_A_TOKEN + 99 else room + 1
        if room < 0:
            return number
    return len(texts)


def line_cost(text: str) -> int:
    return count_tokens(f"{text}\n")


def start_of(line: str, room: int) -> list[str]:
    length = min(len(line), room * _CHARACTERS_A_TOKEN)
    while length > 40 and line_cost(f"{line[:length]}…") > room:
        length = length * 9 // 10
    return [f"{line[:length]}…"] if length > 40 else []
