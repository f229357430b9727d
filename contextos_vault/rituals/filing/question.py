"""Build the filing question: its prompt, its schema, and the lines that the reader is shown."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.text import counted, without_prefix
from contextos_vault.rituals.filing.operation import OPERATION_PARTS
from contextos_vault.rituals.filing.related import TASK, KnownLine, RelatedLines
from contextos_vault.vault.content.domains import aliases_of, projects
from contextos_vault.vault.content.source_passages import SourcePassage, passage_text
from contextos_vault.vault.content.statements import StatementKind
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_fitting, line_cost

PROMPT = """\
File these passages from the owner's notes: give an operation for each thing that is now true, \
decided, open or owed. A passage that you do not cite is dismissed, so leave out small talk. \
Be brief, and write dates out. Give no number or date that the cited passage lacks, or the owner \
has to confirm it. Update every Known line, question or promise that a passage outdates; `old` is \
a few of its exact words.
fact (domain, key, text): a value that holds now. A known key is replaced.
correct (domain, old, text): reword a known line. With no text, retire it.
decision (domain, text with its reason, old if it replaces one). Also set the fact that it changes.
question (domain, text); resolve (old, text: the answer).
promise (text, domain, due, who if not the owner; old to move one); done or cancel (old).
event (domain or project, text): only for the log.
name (key: a nickname or acronym, text: what it stands for).
ask (text): a question for the owner, if a passage matters and is unclear.
If there is nothing to file, list the passages under `dismiss`."""
_NUMBER = {"type": "integer"}
SCHEMA = {
    "type": "object",
    "properties": {
        "operations": {
            "type": "array",
            "maxItems": 200,
            "items": {
                "type": "object",
                "properties": {"passage": _NUMBER, **OPERATION_PARTS},
                "required": ["passage", "op"],
                "additionalProperties": False,
            },
        },
        "dismiss": {"type": "array", "items": _NUMBER},
    },
    "required": [],
    "additionalProperties": False,
}
MAX_PASSAGES = 40  # in one question, so that each is really read

_PASSAGE_SHARE = 0.4  # of the budget, for a batch of passages
_MAX_PASSAGE_SHARE = 0.8  # of the budget, for one long passage
# One day's notes get few tokens of known lines, to keep the daily question cheap.
_MIN_KNOWN_TOKENS = 500
_ONE_DAY_TOKENS = 350  # about what one day's passages cost
_KNOWN_PER_TOKEN = 3  # more for each token of passages beyond one day's
_KEY_SHARE = 0.2  # of those tokens, for the bare keys of facts that are not shown
_PRIORITY_KINDS = (StatementKind.FACT, StatementKind.QUESTION, TASK)  # worst if left outdated
_NAME_TOKENS = 90
_LABELS: dict[str, str] = {StatementKind.DECISION: "Decided: ", StatementKind.QUESTION: "Open: "}


def next_batch(
    snapshot: Snapshot, waiting: Sequence[SourcePassage], token_limit: int
) -> list[SourcePassage]:
    """Return the first passages that fit one question. One that could never fit is passed over."""
    batch: list[SourcePassage] = []
    left = int(token_limit * _PASSAGE_SHARE)
    for passage in waiting:
        cost = line_cost("\n".join(passage_lines(snapshot, {MAX_PASSAGES: passage}, {})[1:]))
        if not batch or (batch[-1].path, batch[-1].day) != (passage.path, passage.day):
            cost += line_cost(_heading(snapshot, passage))
        if cost > token_limit * _MAX_PASSAGE_SHARE:
            continue
        if batch and (cost > left or len(batch) == MAX_PASSAGES):
            break
        batch.append(passage)
        left -= cost
    return batch


def passage_lines(
    snapshot: Snapshot, numbered: Mapping[int, SourcePassage], questions: Mapping[str, str]
) -> list[str]:
    """Return the passages with their numbers, under their notes, headings and days."""
    lines = []
    for heading, group in groupby(numbered.items(), lambda pair: _heading(snapshot, pair[1])):
        lines.append(heading)
        for number, passage in group:
            first, *rest = passage_text(snapshot, passage).expandtabs(2).splitlines() or [""]
            first = first.strip().removeprefix("- ")
            if passage.imported:
                lines.append(f"{number}. Quoted, not the owner's words:")
                lines += [f"> {without_prefix(line)}" for line in (first, *rest)]
            else:
                # Indented, no line of a note can pass for a number or a heading of the question.
                lines += [f"{number}. {first}", *(f"  {line}" for line in rest)]
            if question := questions.get(passage.id):
                lines.append(f"  (It stays unread until cited. Ask the owner: {question})")
    return lines


def domain_lines(snapshot: Snapshot, related: RelatedLines, texts: Sequence[str]) -> list[str]:
    """Return the owner, the domains, the live projects, and the names that the passages may use."""
    listed = (" / ".join([d.name, *aliases_of(snapshot, d)]) for d in related.domains)
    lines = [f"Domains: {', '.join(listed)}"]
    if live := [p.name for p in projects(snapshot) if p.is_live and snapshot.note(p.home)]:
        lines.append(f"Projects: {', '.join(live)}")
    if snapshot.settings.name:
        lines.append(f"Owner: {snapshot.settings.name}")
    mentioned = related.names_in(" ".join(texts))
    listed_names = dict.fromkeys([*mentioned, *(name for name in related.names if name.is_person)])
    names = [f"{n.name} ({', '.join(n.aliases)})" if n.aliases else n.name for n in listed_names]
    if shown := names[: count_fitting(names, max(_NAME_TOKENS, 8 * len(texts)))]:
        lines.append(f"Names: {'; '.join(shown)}")
    return lines


def known_lines(related: RelatedLines, texts: Sequence[str], token_limit: int) -> list[str]:
    """Return what the passages may touch, by domain. The more passages, the more is shown."""
    beyond = max(0, sum(map(line_cost, texts)) - _ONE_DAY_TOKENS)
    token_limit = min(token_limit, _MIN_KNOWN_TOKENS + _KNOWN_PER_TOKEN * beyond)
    token_limit -= sum(line_cost(f"{domain.name}: Other keys:") for domain in related.domains)
    token_limit -= line_cost("Open promises: Not shown: 100 other lines.")
    # A passage that overturns a line need share no word with it, so the rest follows if it fits.
    rest = sorted(related.lines, key=lambda line: line.kind not in _PRIORITY_KINDS)
    ranked = list(dict.fromkeys([*related.ranked(texts), *rest]))
    bullets = list(map(_bullet, ranked[:token_limit]))  # no line costs less than a token
    count = count_fitting(bullets, token_limit)
    if count < len(ranked):
        count = count_fitting(bullets, int(token_limit * (1 - _KEY_SHARE)))
    keyed = [line for line in ranked[count:] if line.key]
    keyed = keyed[: count_fitting([line.key for line in keyed], int(token_limit * _KEY_SHARE))]
    shown = set(ranked[:count])
    lines = []
    for name in (*(domain.name for domain in related.domains), ""):
        domain_bullets = [
            _bullet(line) for line in related.lines if line.domain == name and line in shown
        ]
        if keys := [line.key for line in keyed if line.domain == name]:
            domain_bullets.append(f"Other keys: {'; '.join(keys)}")
        if domain_bullets:
            lines += [f"{name or 'Open promises'}:", *domain_bullets]
    if hidden := len(ranked) - count:
        lines.append(f"Not shown: {counted(hidden, 'other line')}.")
    return lines


def _bullet(line: KnownLine) -> str:
    mark = " [confirm]" if line.is_unconfirmed else ""
    return f"- {_LABELS.get(line.kind, '')}{line.text}{mark}"


def _heading(snapshot: Snapshot, passage: SourcePassage) -> str:
    """Return the line that says on which day, and in which note and section, a passage stands."""
    day = f"{WEEKDAYS[passage.day.weekday()][:3]} {passage.day}" if passage.is_dated else "No date"
    note = snapshot.note(passage.path)
    kind = snapshot.kind(passage.path)
    if note is None or passage.is_in_inbox:
        return "Inbox, written on some recent day:"
    if kind is Kind.LOG:
        return f"{day}, old history of {passage.path.split('/')[-2]}:"
    title = "journal" if kind is Kind.DAILY else note.name.replace(str(passage.day), "").strip()
    section = note.section_at(passage.lines[0])
    is_informative = (
        section and section.level > 1 and snapshot.settings.vocabulary.kind_of(section) != "notes"
    )
    return f"{day}, {title}, {section.title}:" if section and is_informative else f"{day}, {title}:"
