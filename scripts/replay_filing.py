"""Files the example vault's notes with a model's recorded answers, so that no model is needed.

python scripts/replay_filing.py FOLDER [TODAY]
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

from contextos_vault import Vault
from contextos_vault.rituals.result import Question
from contextos_vault.setup.example import date_shift, shift_dates

RECORDING = Path(__file__).with_name("recorded_filing.json")
PASSAGE = re.compile(r"^(\d+)\. (.*(?:\n[ >].*)*)", re.M)


def answer_to(question: Question, recorded: dict[str, Any]) -> dict[str, Any]:
    """Return the recorded operations for the passages that a question shows."""
    operations, dismiss = [], []
    for number, text in PASSAGE.findall(question.context.partition("=== The vault")[0]):
        found = [one for start, ones in recorded.items() if text.startswith(start) for one in ones]
        operations += [{"passage": int(number), **operation} for operation in found]
        if not found:
            dismiss.append(int(number))
    return {"operations": operations, "dismiss": dismiss}


def main(folder: str, today: str | None = None) -> None:
    vault = Vault.open(folder, today)
    shift = date_shift(vault.status().today)
    recorded = json.loads(shift_dates(RECORDING.read_text("utf-8"), shift))["operations"]
    rituals = vault.rituals()
    result = rituals.run("file my notes").result
    while result.pending:
        question = result.pending[0]
        result = rituals.answer(result.run, question.step, answer_to(question, recorded)).result
        print(result.text)


if __name__ == "__main__":
    main(*sys.argv[1:])
