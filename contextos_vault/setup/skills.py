"""A Claude Code skill for each ritual. Its last line shows that it is ours and unedited."""

import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from contextos_vault.markdown.text import clipped
from contextos_vault.setup.clients import DEFAULT_NAME
from contextos_vault.storage.encoding import UnreadableError
from contextos_vault.storage.reading import read_bytes
from contextos_vault.storage.user_files import Replacement
from contextos_vault.vault.content.ritual_specs import InvalidSpecError, Spec

_SIGNATURE = re.compile(r"<!-- vault connect: ([\w-]+) (\w+) -->\n")
_MAX_NAME = 64
_MAX_TRIGGERS = 4
_BODY = """\
1. Call the `ritual` tool of the MCP server `{server}` with the name "{ritual}". Its `input` is \
this text, if there is any: $ARGUMENTS
2. Show the user the result.
3. Answer each of its questions with the `answer` tool. Ask the user what only they can know, \
and invent nothing.

"""


@dataclass
class Skills:
    replacements: list[Replacement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def plan_skills(folder: Path, server: str, specs: Mapping[str, Spec | InvalidSpecError]) -> Skills:
    """What makes `folder` hold one skill for each of `specs`, and no other of this server's."""
    plan = Skills()
    wanted: dict[Path, bytes] = {}
    for ritual, spec in specs.items():
        name = _skill_name(server, ritual)
        if isinstance(spec, InvalidSpecError):
            plan.notes.append(f"No skill for the ritual {ritual}, which cannot run. {spec.message}")
        elif not name or folder / name / "SKILL.md" in wanted:
            advice = "Give it a short name of its own, in a-z, digits and dashes."
            plan.notes.append(f'No skill for the ritual "{ritual}". {advice}')
        else:
            wanted[folder / name / "SKILL.md"] = _skill(name, server, spec).encode()
    for file in sorted({*wanted, *folder.glob("vault-*/SKILL.md")}):
        before, after = _read(file), wanted.get(file)
        text = (before or b"").decode(errors="replace").replace("\r\n", "\n")
        signature = _SIGNATURE.search(text)
        if before is not None and not (signature and signature[1] == server):
            plan.notes += [f"Kept {file}, which is not this connection's."] if after else []
        elif signature and text != _signed(text[: signature.start()], server):
            plan.notes.append(f"Kept {file}, which was edited. Delete it if you do not want it.")
        elif after != text.encode():
            plan.replacements.append(Replacement(file, before, after, backed_up=False))
    return plan


def _read(file: Path) -> bytes | None:
    try:
        return read_bytes(file) if os.path.lexists(file) else None
    except UnreadableError:
        return b""  # it has no signature, and so is kept


def _skill_name(server: str, ritual: str) -> str | None:
    # Claude Code runs !`commands` that stand in a skill, and an assistant can name a ritual.
    if not re.fullmatch(r"[\w .-]+", ritual):
        return None
    letters = unicodedata.normalize("NFKD", ritual).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]+", letters.lower())
    owner = [] if server == DEFAULT_NAME else re.findall(r"[a-z0-9]+", server.lower())
    name = "-".join(["vault", *owner, *words])
    return name if words and len(name) <= _MAX_NAME else None


def _skill(name: str, server: str, spec: Spec) -> str:
    phrases = ", ".join(f'"{_tame(phrase, 40)}"' for phrase in spec.triggers[:_MAX_TRIGGERS])
    use = f"Use for {phrases}." if phrases else _tame(spec.purpose, 100)
    owner = "ContextOS" if server == DEFAULT_NAME else server
    description = json.dumps(f"{owner} {spec.name} ritual. {use}".strip(), ensure_ascii=False)
    head = f"---\nname: {name}\ndescription: {description}\n---\n\n"
    return _signed(head + _BODY.format(server=server, ritual=spec.name), server)


def _tame(text: str, length: int) -> str:
    return clipped(
        " ".join(re.sub(r'[`$<>@"\\\x00-\x1f\x7f-\x9f]|-{3,}', " ", text).split()), length
    )


def _signed(text: str, server: str) -> str:
    checksum = hashlib.sha256(text.encode()).hexdigest()[:12]
    return f"{text}<!-- vault connect: {server} {checksum} -->\n"
