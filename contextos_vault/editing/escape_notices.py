"""Tell a person when markup that they typed into a form was saved as plain text."""

from collections.abc import Iterable

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import escape_line, escape_phrase
from contextos_vault.markdown.text import clipped, escape, unescaped, without_prefix


def escape_notices(draft: Draft, texts: Iterable[str]) -> list[str]:
    """Return a sentence for each typed line that the draft has written in escaped form."""
    written = "\n".join(draft.open(path).text for path in draft.edited_paths())
    lines = (" ".join(line.split()) for text in texts for line in text.splitlines())
    notices = []
    for line in dict.fromkeys(filter(None, lines)):
        # Some fields drop a line's bullet before they escape the rest.
        readings = filter(str.isprintable, filter(None, (line, without_prefix(line))))
        if any(_is_escaped_in(draft, typed, written) for typed in readings):
            notices.append(
                f'In "{escape(clipped(line, 60))}", a new tag or other markup was saved as plain '
                "text. To use it as markup, remove the backslash in the note."
            )
    return notices


def _is_escaped_in(draft: Draft, typed: str, written: str) -> bool:
    """Return whether the written text holds a typed line with backslashes added."""
    forms = {escape_text(draft.original, typed) for escape_text in (escape_line, escape_phrase)}
    if any(form in written for form in forms - {typed}):
        return True
    # A generated block escapes more, such as HTML.
    return typed not in written and unescaped(typed) in unescaped(written)
