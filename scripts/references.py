"""Rewrite the manual's generated blocks and the plugin's files. Run it with `.venv/bin/python`.

A block stands between `<!-- begin NAME -->` and `<!-- end NAME -->` in a page of `docs/`.
"""

import inspect
import json
import re
import runpy
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import click

from contextos_vault.frontends.cli.main import vault
from contextos_vault.frontends.cli.menu import GROUPS
from contextos_vault.frontends.mcp.tool import Tool
from contextos_vault.frontends.mcp.tools.registry import TOOLS
from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.note import Note
from contextos_vault.vault import settings
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.ritual_specs import read_spec
from contextos_vault.vault.schemas import load_schema
from contextos_vault.vault.validation import check  # noqa: F401  (importing it registers the rules)
from contextos_vault.vault.validation.registry import RULES

DOCS = Path(__file__).resolve().parents[1] / "docs"
_BLOCK = re.compile(r"(<!-- begin ([\w-]+) -->\n).*?(<!-- end \2 -->)", re.S)
_SHARED = ("--vault", "--json", "--today", "--dry-run")


def runnable_commands(name: str, command: click.Command) -> Iterator[tuple[str, click.Command]]:
    """Yield each command that can be run, with its full name."""
    if isinstance(command, click.Group):
        for inner, one in command.commands.items():
            yield from runnable_commands(f"{name} {inner}", one)
    else:
        yield name, command


def commands() -> str:
    sections: list[str] = []
    explained: dict[str, str] = {}
    for title, names in GROUPS.items():
        found = (
            leaf
            for name in names
            for leaf in runnable_commands(f"vault {name}", vault.commands[name])
        )
        rows = (_command_row(name, command, explained) for name, command in found)
        sections.append(f"### {title}\n\n{_table(('Command', 'Does', 'Options'), rows)}")
    return "\n\n".join(sections)


def shared_options() -> str:
    options = (one for one in _options(vault.commands["log"]) if one.opts[0] in _SHARED)
    return _table(("Option", "Means"), ((_flag(one), one.help or "") for one in options))


def rules() -> str:
    rows = ((f"`{name}`", rule.severity, rule.description) for name, rule in sorted(RULES.items()))
    return _table(("Rule", "Level", "Finds"), rows)


def settings_table() -> str:
    keys = load_schema("settings")["properties"]
    rows = ((f"`{key}`", _default(key), keys[key]["description"]) for key in sorted(keys))
    return _table(("Key", "Default", "Means"), rows)


def vocabulary_sections() -> str:
    names = load_schema("settings")["properties"]["vocabulary"]["properties"]["sections"]
    return f"The sections are {_codes(names['properties'])}."


def tools() -> str:
    rows = ((_name_cell(t.name, t.writes), _tool_arguments(t), t.description) for t in TOOLS)
    return _table(("Tool", "Arguments", "What Claude is told"), rows)


def steps() -> str:
    rows = []
    for path, text in sorted(bundled("rituals").items()):
        if path.startswith("ritual-"):
            spec = read_spec(Note(path, text))
            marks = {"action": "`{}`", "judgement": "**`{}`**", "ritual": "the ritual `{}`"}
            named = (marks.get(s.kind, "`{}` if missed").format(s.id) for s in spec.steps)
            rows.append((f"`{spec.name}`", ", ".join(named)))
    return _table(("Ritual", "Its steps, in order"), rows)


BLOCKS: dict[str, Callable[[], str]] = {
    "commands": commands,
    "shared-options": shared_options,
    "rules": rules,
    "settings": settings_table,
    "vocabulary-sections": vocabulary_sections,
    "tools": tools,
    "steps": steps,
}


def regenerate(page: str) -> str:
    """Return the page with each generated block rewritten."""
    return _BLOCK.sub(lambda block: f"{block[1]}\n{BLOCKS[block[2]]()}\n\n{block[3]}", page)


def _command_row(
    name: str, command: click.Command, explained: dict[str, str]
) -> tuple[str, str, str]:
    """Return the table row for one command.

    `explained` maps each option to the first command that has it, so that it is explained once.
    """
    ctx = click.Context(command)
    arguments = (p.make_metavar(ctx) for p in command.params if isinstance(p, click.Argument))
    options, lines = _options(command), []
    repeated: dict[str, list[str]] = {}
    for option in (one for one in options if one.opts[0] not in _SHARED):
        line = f"{_flag(option)} {option.help}"
        if (first := explained.setdefault(line, name)) == name:
            lines.append(line)
        else:
            repeated.setdefault(first, []).append(option.opts[0])
    lines += [f"{_codes(flags)} as for `{first}`." for first, flags in repeated.items()]
    writes = any(one.opts[0] == "--dry-run" for one in options)
    does = inspect.cleandoc(command.help or "").partition("\n\n")[0]
    return _name_cell(" ".join([name, *arguments]), writes), does, "<br>".join(lines)


def _name_cell(name: str, writes: bool) -> str:
    return f"`{name}` ✎" if writes else f"`{name}`"


def _options(command: click.Command) -> list[click.Option]:
    return [param for param in command.params if isinstance(param, click.Option)]


def _flag(option: click.Option) -> str:
    if option.is_flag:
        return _codes(option.opts)
    is_number = isinstance(option.type, click.types.IntParamType)
    value = "N" if is_number else option.make_metavar(click.Context(vault))
    return f"`{option.opts[0]} {value}`"


def _default(key: str) -> str:
    value = getattr(settings.Settings(), key, None)
    if key == "format":
        value = settings.FORMAT_WITHOUT_LAYOUT
    if key == "working_days":
        value = [WEEKDAYS[day][:3].lower() for day in sorted(settings.Settings().working_days)]
    is_shown = isinstance(value, int) or (isinstance(value, list | dict) and bool(value))
    return "`{}`".format(json.dumps(value).replace('"', "")) if is_shown else ""


def _tool_arguments(tool: Tool) -> str:
    return ", ".join(
        (f"**`{name}`**" if name in tool.required else f"`{name}`")
        + (f" ({', '.join(schema['enum'])})" if "enum" in schema else "")
        for name, schema in tool.properties.items()
    )


def _codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(c.split()).replace("|", r"\|") for c in cells) + " |"

    return "\n".join([line(head), "|---" * len(head) + "|", *map(line, rows)])


def main() -> None:
    for file in sorted(DOCS.glob("*.md")):
        page = file.read_text("utf-8")
        if (text := regenerate(page)) != page:
            file.write_text(text, "utf-8", newline="\n")
            sys.stdout.write(f"Rewrote docs/{file.name}\n")
    runpy.run_path(str(Path(__file__).with_name("plugin_files.py")), run_name="__main__")


if __name__ == "__main__":
    main()
