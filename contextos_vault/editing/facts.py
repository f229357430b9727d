"""Change a context's key facts and open questions."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import clean_for_log, escape_line, escape_phrase
from contextos_vault.editing.links import find_block_link
from contextos_vault.editing.log import LogWriter, log_today
from contextos_vault.editing.sections import add_bullets, ensure_section
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import prefix_of, rest_of_line, without_block_id, without_prefix
from contextos_vault.vault.content.domains import Domain, domain_named
from contextos_vault.vault.content.fact_history import replacement_record
from contextos_vault.vault.facts import (
    CONFIRM,
    Fact,
    bare_value,
    key_facts,
    key_name,
    normalize_for_comparison,
    parse_key_value,
    proposal_text,
    proposed_values,
)
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.vocabulary import Vocabulary

LAST_UPDATED = lazy_pattern(
    r"(?i)[>*_ ]*last updated[:*_ ]+(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2}|[\w ,.]{4,16} [0-9]{4})"
)


def add_facts(note: Note, vocabulary: Vocabulary, facts: Iterable[tuple[str, str]]) -> str:
    """Return the note's text with these keys and values added under "Key Facts"."""
    note, section = ensure_section(
        note, vocabulary, "key_facts", ("open_questions", "related_domains")
    )
    return add_bullets(note, section, [f"{key}: {value}" for key, value in facts])


def add_questions(note: Note, vocabulary: Vocabulary, texts: Sequence[str]) -> str:
    """Return the note's text with these questions added under "Open Questions"."""
    note, section = ensure_section(note, vocabulary, "open_questions", ["related_domains"])
    return add_bullets(note, section, texts)


def replace_value(note: Note, fact: Fact, value: str) -> str:
    """Return the note's text with a fact's value replaced.

    The bullet, the key's styling and a block id stay as they are.
    """
    line = note.lines[fact.line]
    if fact.in_table:
        value = value.replace("\\|", "|").replace("|", "\\|")
    splice = Splice(note.text)
    splice.set(fact.line, line[: fact.start] + value + rest_of_line(line, fact.end))
    splice.remove(fact.lines[1:])
    return splice.text()


def replace_facts(
    note: Note, fact: Fact, value: str, outdated: Iterable[Fact]
) -> tuple[str, list[str]]:
    """Replace a fact's value and remove the outdated facts. Return the text and the old lines."""
    removed = [number for other in outdated for number in other.lines]
    old_lines = [without_block_id(without_prefix(note.lines[fact.line]))]
    old_lines += [without_prefix(note.lines[number]) for number in (*fact.lines[1:], *removed)]
    edited = Note(note.path, replace_value(note, fact, value))
    # A value that was wrapped now takes one line, so the lines below it have moved up.
    renumbered = [number - fact.wrapped if number > fact.line else number for number in removed]
    return remove_lines(edited, renumbered), old_lines


def set_date_to_today(draft: Draft, path: str, name: str = "updated") -> str | None:
    """Set a date property to today, unless it is later. If that fails, return a sentence on why."""
    note = draft.open(path)
    today = draft.snapshot.today
    if draft.snapshot.layout.is_owners(path) and name not in note.properties.values:
        return None
    try:
        if (note.properties.date(name) or date.min) < today:
            text = _with_visible_date(note, today) if name == "updated" else note.text
            draft.write(path, set_property(text, name, str(today)))
    except RefusedError as error:
        return f"`{name}` was not moved, since {error}. Set it by hand."
    return None


def _with_visible_date(note: Note, day: date) -> str:
    """Return a note's text with this day in its "Last updated: …" line, if it has one."""
    splice = Splice(note.text)
    for number in range(note.properties.end, len(note.lines)):
        match = LAST_UPDATED.match(note.visible[number])
        # Under a bullet, the words are about something other than the note.
        if match and date_value(match["date"]) and not note.item_at(number):
            line = note.lines[number]
            splice.set(number, f"{line[: match.start('date')]}{day}{line[match.end('date') :]}")
            break
    return splice.text()


def add_under_fact(note: Note, fact: Fact, text: str) -> str:
    """Return the note's text with a sub-bullet under a fact.

    A fact in a table or paragraph gets a bullet after that block.
    """
    splice = Splice(note.text)
    item = note.item_at(fact.line)
    block = note.block_at(fact.line)
    if item:
        prefix = prefix_of(note.lines[fact.line])
        bullet = prefix["bullet"]
        indent = prefix["quote"] + " " * (len(bullet) + 1)
        splice.insert(item.end, [f"{indent}{bullet if bullet in '-*+' else '-'} {text}"])
    else:
        splice.insert_block(block.end if block else fact.line + 1, [f"- {text}"])
    return splice.text()


def remove_lines(note: Note, numbers: Iterable[int]) -> str:
    """Return the note's text without these lines, and without blank lines left doubled."""
    splice = Splice(note.text)
    splice.remove_blocks(numbers)
    return splice.text()


def require_unlinked(draft: Draft, note: Note, lines: range) -> None:
    """Raise if any note links to one of these lines by its block id."""
    if path := find_block_link(draft.snapshot, note, lines):
        message = f"{path} links to that very line. Remove the link first."
        raise RefusedError("not-rejectable", message)


def set_fact(draft: Draft, name: str, key: str, value: str, source: str = "") -> str:
    """Set a key fact of the domain `name` from typed text, and return a message."""
    domain = domain_named(draft.snapshot, name)
    return put_fact(draft, domain, *parse_typed_fact(draft.snapshot, key, value, source))


def suggest_fact(
    draft: Draft, domain: Domain, key: str, value: str, source: str, log: LogWriter | None = None
) -> str:
    """Add an inferred value marked `[confirm]`, and return a message.

    It never replaces another value. If the key has one, the new value is written beside it.
    """
    snapshot = draft.snapshot
    context = _open_context(draft, domain)
    log = log or partial(log_today, draft)
    new, written = parse_typed_fact(snapshot, key, f"{bare_value(value)} [confirm]", source)
    same_key = [f for f in key_facts(context, snapshot.settings.vocabulary) if f.name == new.name]
    if not same_key:
        return f"To confirm: {put_fact(draft, domain, new, written, log).splitlines()[0]}"
    known = [*same_key, *(fact for fact in proposed_values(context) if fact.name == new.name)]
    if normalize_for_comparison(new.value) in (
        normalize_for_comparison(fact.value) for fact in known
    ):
        return f"{new.key}: {new.value} is there already."
    current = same_key[0]
    proposal = proposal_text(current.key, new.value, new.source)
    draft.write(context.path, add_under_fact(context, current, proposal))
    record = f"{new.key}: {new.value} (source: {new.source})"
    log(domain, [f"Unsettled: {record}, while the context says {current.value}"])
    return f"To confirm: {new.key} may be {new.value}."


def parse_typed_fact(
    snapshot: Snapshot, key: str, value: str, source: str = ""
) -> tuple[Fact, str]:
    """Escape and parse a typed fact. Return it, and its value as it is written with its source."""
    key = escape_line(snapshot, key, "key").rstrip(":")
    value = escape_phrase(snapshot, value, "value")
    if source.strip():
        value += f" (source: {escape_phrase(snapshot, source)})"
    new = parse_key_value(f"- {key}: {value}")
    if new is None or normalize_for_comparison(new.key) != normalize_for_comparison(key):
        raise InputError(
            "bad-fact",
            'That would not read back as "Key: value". Give a key of up to 100 characters with '
            "no brackets or colon, and a value with some words.",
        )
    return new, value


def put_fact(
    draft: Draft, domain: Domain, new: Fact, written: str, log: LogWriter | None = None
) -> str:
    """Add or replace a key fact, log the change, and return a message.

    `written` is the value with its source. By default the change goes to today's log entry.
    """
    log = log or partial(log_today, draft)
    vocabulary = draft.snapshot.settings.vocabulary
    context = _open_context(draft, domain)
    same_key = [fact for fact in key_facts(context, vocabulary) if fact.name == new.name]
    current = [fact for fact in same_key if not fact.parent] or same_key
    if len({fact.scope for fact in current}) > 1:
        message = f'"{new.key}" stands under several headings in {context.path}. Edit it there.'
        raise RefusedError("ambiguous-fact", message)
    outdated = [
        *current[1:],
        *(fact for fact in proposed_values(context) if fact.name == new.name),
    ]
    reply = f"{new.key} is now {new.value}."
    if not current:
        _require_no_list(context, vocabulary, new)
        draft.write(context.path, add_facts(context, vocabulary, [(new.key, written)]))
        log(domain, [f"Fact: {new.key}: {written}"])
    elif _is_same_fact(context, current[0], new, written) and not outdated:
        return f"{new.key} is {current[0].value} already."
    else:
        text, old_lines = replace_facts(context, current[0], written, outdated)
        draft.write(context.path, text)
        old_lines = [clean_for_log(draft.snapshot, line) for line in old_lines]
        log(domain, replacement_record(f"Fact: {current[0].key}: {written}", old_lines))
        public_lines = map(draft.snapshot.mask_report, old_lines)
        reply += "".join(f"\nMoved to the log: {line}" for line in public_lines)
    problem = set_date_to_today(draft, context.path)
    return f"{reply}\n{problem}" if problem else reply


def _open_context(draft: Draft, domain: Domain) -> Note:
    if not draft.snapshot.exists(domain.context):
        message = Message(f"There is no {domain.context}. ", Hint.INIT, " adds it.")
        raise RefusedError("domain-missing-file", message)
    return draft.open(domain.context)


def _require_no_list(context: Note, vocabulary: Vocabulary, new: Fact) -> None:
    """Raise if the key stands alone under "Key Facts", as the heading of a list of values."""
    section = vocabulary.find(context, "key_facts")
    if section is None:
        return
    for number in section.lines[1:]:
        if key_name(without_prefix(context.lines[number])) == new.name:
            message = f'"{new.key}" heads a list at {context.path}:{number + 1}. Edit it there.'
            raise RefusedError("ambiguous-fact", message)


def _is_same_fact(context: Note, current: Fact, new: Fact, written: str) -> bool:
    """Return whether the new fact has the same value, source and `[confirm]` mark."""
    same_mark = bool(CONFIRM.search(context.lines[current.line])) == bool(CONFIRM.search(written))
    return current.value == new.value and new.source in ("", current.source) and same_mark
