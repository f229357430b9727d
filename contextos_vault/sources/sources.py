"""Adds a source to contextos.yaml or takes one out, leaving every other byte as it is."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import LINE_END, split_lines
from contextos_vault.vault.settings import FORMAT, SourceEntry, read_settings


def add_source(draft: Draft, name: str, entry: SourceEntry) -> None:
    text = draft.open(draft.snapshot.layout.settings, f"format: {FORMAT}\n").text
    pair = f"{yaml_parser.one_line(name)}: {_flow(entry.as_values())}"
    _write(draft, _with(text, pair), {**draft.snapshot.settings.sources, name: entry})


def remove_source(draft: Draft, name: str) -> None:
    text = draft.open(draft.snapshot.layout.settings).text
    kept = {key: entry for key, entry in draft.snapshot.settings.sources.items() if key != name}
    _write(draft, _without(text, name), kept)


def _write(draft: Draft, text: str, sources: Mapping[str, SourceEntry]) -> None:
    """Only if the new text means the old settings with just these sources."""
    path = draft.snapshot.layout.settings
    with suppress(InputError):
        if read_settings(text, path).sources == sources:
            before = draft.open(path, f"format: {FORMAT}\n").text
            if _other_settings(text) == _other_settings(before):
                return draft.write(path, text)
    raise RefusedError(
        "settings-layout",
        f"{path} is laid out in a way that cannot be edited safely. Nothing was written. "
        "Change `sources` there by hand.",
    )


def _other_settings(text: str) -> dict[str, Any]:
    return dict(yaml_parser.load("\n".join(split_lines(text))).value or {}, sources=None)


def _flow(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_flow(key)}: {_flow(inner)}' for key, inner in value.items())}}}"
    return "true" if value is True else yaml_parser.one_line(value)


def _with(text: str, pair: str) -> str:
    splice, (key, node) = Splice(text), _sources_in(text)
    if node is None:
        splice.insert(len(split_lines(text)), ["sources:", f"  {pair}"])
    elif not isinstance(node, yaml.MappingNode):  # left empty, or `null`
        splice = Splice(text[: node.start_mark.index] + text[node.end_mark.index :])
        splice.insert(_line(text, key.end_mark.index) + 1, [f"  {pair}"])
    elif node.flow_style:
        at = _end(node.value[-1][1]) if node.value else node.start_mark.index + 1
        return text[:at] + ", " * bool(node.value) + pair + text[at:]
    else:
        indent = " " * node.value[0][0].start_mark.column
        splice.insert(_line(text, _end(node) - 1) + 1, [indent + pair])
    return splice.text()


def _without(text: str, name: str) -> str:
    _, node = _sources_in(text)
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value != name:
            continue
        before, after = text[: key.start_mark.index], text[_end(value) :]
        if node.flow_style:
            if after.lstrip(" ").startswith(","):
                return before + after.lstrip(" ")[1:].lstrip(" ")
            return before.removesuffix(", ") + after
        splice, lines = Splice(text), split_lines(text)
        span = range(_line(text, len(before)), _line(text, _end(value) - 1) + 1)
        splice.remove(number for number in span if not lines[number].lstrip().startswith("#"))
        return splice.text()
    return text


def _sources_in(text: str) -> tuple[Any, Any]:
    """The key `sources` and its value, with their places."""
    root = yaml.compose(text, Loader=yaml.BaseLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else ()
    return next((pair for pair in pairs if pair[0].value == "sources"), (None, None))


def _end(node: Any) -> int:
    """A block's own end mark lies past the comments that follow it."""
    is_block = isinstance(node, yaml.MappingNode) and not node.flow_style
    return _end(node.value[-1][1]) if is_block else int(node.end_mark.index)


def _line(text: str, index: int) -> int:
    return len(LINE_END.findall(text[:index]))
