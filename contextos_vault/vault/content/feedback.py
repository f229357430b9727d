"""Find the `> FEEDBACK:` lines by which an owner asks an assistant to change something."""

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.privacy import holds_transcript

_FEEDBACK = lazy_pattern(r"\s*>\s*\**FEEDBACK\**:\**\s*[^\s*]")


def feedback_lines(note: Note) -> list[int]:
    """Return a note's lines of feedback. What others said in a transcript is none."""
    if "FEEDBACK" not in note.text or holds_transcript(note.path):
        return []
    generated = generated_lines(note)
    lines = enumerate(note.visible)
    return [number for number, line in lines if _FEEDBACK.match(line) and number not in generated]
