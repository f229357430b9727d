"""What the toolkit leaves in a vault, written directly: replaying five years would take hours."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import date

from contextos_vault.markdown.fingerprints import digest, fingerprint, without_destinations
from contextos_vault.markdown.text import fold
from contextos_vault.vault.generated import as_generated_block

DATA = "z_contextos/_data"

_TARGET = re.compile(r"\[\[([^\]|#]+)")
_STEPS = {
    "morning": "wrap eod eow file-tasks inbox route meeting-notes calendar rollover tasks signals "
    "suggestion domains alarms waiting journal focus",
    "eod": "wrap file-tasks inbox rollover journal",
    "eow": "staleness distill weekly-review dashboards rollup file-notes file-tasks registry wins",
}


def note_text(properties: Mapping[str, object], lines: Sequence[str]) -> str:
    head = (f"{key}: {value}" for key, value in properties.items())
    return "\n".join(["---", *head, "---", *lines]).rstrip() + "\n"


def marked(name: str, lines: Sequence[str]) -> list[str]:
    return [*as_generated_block(name, lines), ""]


def line_code(line: str, paths: Mapping[str, str]) -> str:
    """As a ledger records the line. `paths` says which file each link leads to."""
    files = [digest(fold(paths[target]), 5) for target in _TARGET.findall(line)]
    shape = [fingerprint(without_destinations(line))] if files else []
    return ".".join([fingerprint(line), *shape, *files])


def ledger_text(since: date, rows: Mapping[tuple[date, str], Sequence[str]]) -> str:
    head = "Fingerprints of the lines that `vault distill` has already seen."
    lines = (f"- {day} [[{name}]] `{' '.join(codes)}`" for (day, name), codes in rows.items())
    return note_text({"format": 1, "since": since}, [head, "", *lines])


def run_record(ritual: str, day: date, lines: Sequence[str]) -> str:
    steps = [{"id": step, "status": "done", "detail": "done"} for step in _STEPS[ritual].split()]
    text = "\n".join([f"# {ritual}: {day:%A %F}", "", *lines])
    scenes = {"": {"ritual": ritual, "day": str(day), "text": text}}
    return json.dumps({"format": 1, "steps": steps, "scenes": scenes}, indent=1) + "\n"
