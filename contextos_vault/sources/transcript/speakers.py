"""Tell speakers' names from what they say."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.text import fold
from contextos_vault.sources.items import given_name_first

_MAX_LABEL_LENGTH = 80
_ANONYMOUS = re.compile(
    r"""(?:(?:unknown|unidentified|anonymous)[ ]?)?
    (?:speaker|participant|guest|user|caller|attendee|spk|sprecher)?
    (?:[ _#-]{0,2}[0-9]+|[ _][a-z])?
    | .*['’]s?[ ]presentation | \+[-()0-9*# ]+ | [0-9]+\*+[0-9]+ | @[0-9]+ | call-in[ ]user[ _0-9]*
    | me|you|them|all|everyone|audience|interviewer|interviewee|host|moderator|iphone|ipad""",
    re.X,
)
_LABEL = re.compile(rf"(?:>> ?|- )?([^:：]{{1,{_MAX_LABEL_LENGTH}}}?) ?(?::(?:\s+|$)|：)")
_ASIDE = re.compile(r" ?[(\[][^()\[\]]*[)\]]| \| .*")
_PARTICLE = re.compile(r"v[ao]n|de[lnr]?|della|d[aiu]|dos|l[ae]|bin|[ae]l|ter|y|(?:d'|al-|el-).+")
# A label with one of these words is a heading or a turn of phrase.
_NOT_IN_NAMES = re.compile(
    rf"""{"|".join(WEEKDAYS)}|today|tomorrow|yesterday|date|time|when|where|location|duration
    |(?:note|action|item|decision|question|answer|update|step|result|issue|risk|goal|link|tag)s?
    |nb|ps|fyi|re|todo|agenda|summary|topic|subject|title|type|status|reminder|remember|next
    |attendees|participants|present|absent|invited|important|warning|example|problem|plan|budget
    |deadline|due|owner|meeting|project|review|option|first|second|third|finally|also
    |the|is|are|was|we|it|this|that""",
    re.I | re.X,
)


def is_anonymous(label: str) -> bool:
    """Return whether a label, such as "Speaker 1" or "Mira's Presentation", names nobody."""
    return len(label) <= 2 * _MAX_LABEL_LENGTH and bool(
        _ANONYMOUS.fullmatch(" ".join(fold(label).split()))
    )


def speaker_name(label: str) -> str:
    """Return a label as a name, with plain spacing and the given name first."""
    name = " ".join(unicodedata.normalize("NFC", label).split())
    return name if len(name) > _MAX_LABEL_LENGTH or is_anonymous(name) else given_name_first(name)


def without_aside(name: str) -> str:
    """Remove an addition such as "(she/her)" or "(Guest)" from a name."""
    return _ASIDE.sub("", name).strip() or name


def is_name_like(label: str) -> bool:
    """Return whether a label is up to five capitalised words that could be a name."""
    words = without_aside(label).replace(",", " ").split()
    capitalised = all(_PARTICLE.fullmatch(word) or not word[0].islower() for word in words)
    return 0 < len(words) <= 5 and capitalised and _could_be_label(label)


def split_speakers(lines: Sequence[str], *, may_be_prose: bool = False) -> list[tuple[str, str]]:
    """Split each line into its speaker, which may be empty, and its words.

    All the lines together are the evidence for what is a speaker's label. With `may_be_prose`, a
    few labels count only if they behave like speakers.
    """
    matches = [_LABEL.match(line) for line in lines]
    counts = Counter(match[1] for match in matches if match)
    labels = {label: count for label, count in counts.items() if _could_be_label(label)}
    filled = [match for match, line in zip(matches, lines, strict=True) if line]
    share = sum(labels.values()) / max(1, len(filled))
    if may_be_prose and share <= 0.5 and not _labels_take_turns(labels, filled[:2]):
        labels = {}
    names = {
        label: speaker_name(label)
        for label, count in labels.items()
        if _is_speaker(label, count, share)
    }
    return [
        (names[match[1]], line[match.end() :]) if match and match[1] in names else ("", line)
        for match, line in zip(matches, lines, strict=True)
    ]


def _labels_take_turns(labels: dict[str, int], opening: Sequence[re.Match[str] | None]) -> bool:
    """Return whether the labels behave like speakers: they repeat, or open the text.

    Otherwise a label such as "Acme Pricing:" only heads a paragraph.
    """
    opens_with_label = len(labels) > 1 and any(match and match[1] in labels for match in opening)
    return opens_with_label or any(
        count > 1 or is_anonymous(label) for label, count in labels.items()
    )


def _could_be_label(label: str) -> bool:
    """Return whether the words before a colon could be a speaker, and not a heading."""
    if len(label) > _MAX_LABEL_LENGTH or not label.strip():
        return False
    if is_anonymous(label):
        return not label.strip().isdigit()
    words = fold(without_aside(label)).replace(",", " ").split()
    return (
        label[0].isalpha()
        and not re.search(r"[!?;\"“”]|[a-z]{4}\. ", label)
        and not any(map(_NOT_IN_NAMES.fullmatch, words))
    )


def _is_speaker(label: str, count: int, labelled_share: float) -> bool:
    """Judge a label by its form, its count, and the share of lines that have a label."""
    length = len(without_aside(label).split())
    if is_anonymous(label):
        return True
    if is_name_like(label):
        return length > 1 or count > 1 or labelled_share >= 0.5
    # People type their own names into Zoom, in any letter case.
    return labelled_share >= 0.8 and length <= (3 if count > 1 else 2)
