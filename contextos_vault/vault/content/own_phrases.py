"""Read the phrases that call a ritual, where its note gives them in prose."""

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import plain, without_prefix, words

_LABEL = lazy_pattern(r"(?i)trigger(?:s|ed by| phrases?| words?)? *(?::|$)")
_QUOTED = lazy_pattern(r'["“«]([^"“”«»]+)["”»]')
_SEPARATOR = lazy_pattern(r"[/,;|·]")
_INPUT = lazy_pattern(r"(?:\[|<|\{|…|\.\.\.).*")  # as in "prep me for [meeting]"


def own_phrases(note: Note) -> tuple[str, ...]:
    """Return the phrases after a label such as "Triggers:", or in the lines under that label."""
    texts = []
    for number in range(note.properties.end, len(note.lines)):
        if "rigger" not in note.visible[number].lower():
            continue
        line = plain(without_prefix(note.lines[number])).lstrip("# ")
        if label := _LABEL.match(line):
            rest = line[label.end() :].strip()
            texts += [rest] if rest else _lines_under(note, number)
    phrases = (phrase for text in texts for phrase in _phrases_in(text))
    return tuple(dict.fromkeys(filter(words, phrases)))


def _lines_under(note: Note, number: int) -> list[str]:
    """Return the next lines of text, up to a blank line or a heading."""
    start = number + 1
    while start < len(note.lines) and not note.lines[start].strip():
        start += 1
    found = []
    for line in note.lines[start:]:
        if not line.strip() or line.startswith("#"):
            break
        found.append(plain(without_prefix(line)))
    return found


def _phrases_in(text: str) -> list[str]:
    parts = _QUOTED.findall(text) or _SEPARATOR.split(text)
    return [_INPUT.sub("", part).strip() for part in parts]
