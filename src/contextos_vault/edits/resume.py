"""The resume note: enough for a cleared conversation to pick up where the last one stopped."""

from collections.abc import Sequence

from contextos_vault.edits.draft import Draft
from contextos_vault.edits.sections import put_generated
from contextos_vault.notes.text import clipped, escape, plain
from contextos_vault.vault.tokens import count_tokens

MAX_TOKENS = 100


def write_resume(draft: Draft, intent: str, domains: Sequence[str], result: str, step: str) -> None:
    fields = {"Intent": intent, "Domains": ", ".join(domains), "Last result": result, "Next": step}
    for length in range(160, 0, -4):
        lines = [f"- As of {draft.snapshot.today}"]
        lines += [f"- {key}: {escape(clipped(plain(v), length))}" for key, v in fields.items() if v]
        if count_tokens("\n".join(lines)) <= MAX_TOKENS:
            break
    note = draft.open(draft.snapshot.layout.resume)
    draft.write(note.path, put_generated(note, None, "resume", lines))
