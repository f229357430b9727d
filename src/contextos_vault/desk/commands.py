"""The library's advice names commands. An assistant has tools instead."""

import re

_COMMANDS = {
    r"`vault ritual run ([\w-]+)`": r"the ritual \1",
    r"See `vault sources add`": "The owner can add one in a terminal, with `vault sources add`",
    r"`vault briefing`": "the ritual morning",
    r"`vault distill`": "the ritual eow",
    r'Say "file my notes" to Claude, or run `vault ritual answer`': "The ritual filing reads them",
    r"`vault filed undo ID`": '`record`, kind "take-back"',
    r" `vault filed` lists them\.": "",
    r"`vault ritual answer`": "use `answer`",
    r"`vault ritual (?:list|status)`": "`context` with no arguments",
    r"`vault (undo|validate)`": r"`\1`",
    r"`vault confirm`": "`validate`",
    r"`vault task list`": "Daily/Tasks.md",
    r"use `vault archive`": "archive it",
    r"`vault (?:new \w+|ship)`": "`arrange`",
    r"(?<=[ (])--(date|due)\b": r"`\1`",
    r"or give `-` and paste the text": "or give the transcript's text itself as `input`",
}


def for_tools(text: str) -> str:
    """Any command that is left is one for the owner to run."""
    for command, instead in _COMMANDS.items():
        text = re.sub(command, instead, text)
    return text
