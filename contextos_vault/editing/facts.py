"""Edits to a context's key facts and open questions."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import as_line, as_phrase, as_record
from contextos_vault.editing.links import find_block_link
from contextos_vault.editing.log import LogWriter, log_today
from contextos_vault.editing.sections import add_bullets, with_section
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import prefix_of, without_block_id, without_prefix
from contextos_vault.vault.content.domains import Domain, domain_named
from contextos_vault.vault.content.fact_history import replacement_record
from contextos_vault.vault.facts import (
    CONFIRM,
    Fact,
    bare_value,
    comparable,
    key_facts,
    key_name,
    key_value,
    proposal_text,
    proposed_values,
)
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.vocabulary import Vocabulary


def add_facts(note: Note, vocabulary: Vocabulary, facts: Iterable[tuple[str, str]]) -> str:
    note, section = with_section(
        note, vocabulary, "key_facts", ("open_questions", "related_domains")
    )
    return add_bullets(note, section, [f"{key}: {value}" for key, value in facts])


def add_questions(note: Note, vocabulary: Vocabulary, texts: Sequence[str]) -> str:
    note, section = with_section(note, vocabulary, "open_questions", ["related_domains"])
    return add_bullets(note, section, texts)


def replace_value(note: Note, fact: Fact, value: str) -> str:
    """Only the value changes; the bullet, the key's styling and a block id stay."""
    line = note.lines[fact.line]
    if fact.in_table:
        value = value.replace("\\|", "|").replace("|", "\\|")
    splice = Splice(note.text)
    splice.set(fact.line, line[: fact.start] + value + line[fact.end :])
    splice.remove(fact.lines[1:])
    return splice.text()


def replace_facts(
    note: Note, fact: Fact, value: str, outdated: Iterable[Fact]
) -> tuple[str, list[str]]:
    """Replace a value and drop the lines that it settles. Also returns what they all said."""
    gone = [number for other in outdated for number in other.lines]
    was = [without_block_id(without_prefix(note.lines[fact.line]))]
    was += [without_prefix(note.lines[number]) for number in (*fact.lines[1:], *gone)]
    edited = Note(note.path, replace_value(note, fact, value))
    return remove_lines(edited, (n - fact.wrapped * (n > fact.line) for n in gone)), was


def touch(draft: Draft, path: str, name: str = "updated") -> str | None:
    """Move a date property up to today, or return a sentence on why it could not be."""
    note, today = draft.open(path), draft.snapshot.today
    try:
        if (note.properties.date(name) or date.min) < today:
            draft.write(path, set_property(note.text, name, str(today)))
    except RefusedError as error:
        return f"`{name}` was not moved, since {error}. Set it by hand."
    return None


def add_beside(note: Note, fact: Fact, text: str) -> str:
    """A sub-bullet of the fact, or a bullet under the table or paragraph that holds it."""
    splice = Splice(note.text)
    item, block = note.item_at(fact.line), note.block_at(fact.line)
    if item:
        prefix = prefix_of(note.lines[fact.line])
        bullet = prefix["bullet"]
        indent = prefix["quote"] + " " * (len(bullet) + 1)
        splice.insert(item.end, [f"{indent}{bullet if bullet in '-*+' else '-'} {text}"])
    else:
        splice.insert_block(block.end if block else fact.line + 1, [f"- {text}"])
    return splice.text()


def remove_lines(note: Note, numbers: Iterable[int]) -> str:
    splice = Splice(note.text)
    splice.remove_blocks(numbers)
    return splice.text()


def require_unlinked(draft: Draft, note: Note, lines: range) -> None:
    """Raise if any note links to one of these lines by its block id."""
    if path := find_block_link(draft.snapshot, note, lines):
        message = f"{path} links to that very line. Remove the link first."
        raise RefusedError("not-rejectable", message)


def set_fact(draft: Draft, name: str, key: str, value: str, source: str = "") -> str:
    domain = domain_named(draft.snapshot, name)
    return put_fact(draft, domain, *given_fact(draft.snapshot, key, value, source))


def suggest_fact(
    draft: Draft, domain: Domain, key: str, value: str, source: str, log: LogWriter | None = None
) -> str:
    """An inferred value never replaces another. It stands beside it, for `vault confirm`."""
    snapshot, context = draft.snapshot, _context_of(draft, domain)
    log = log or partial(log_today, draft)
    new, written = given_fact(snapshot, key, f"{bare_value(value)} [confirm]", source)
    same_key = [f for f in key_facts(context, snapshot.settings.vocabulary) if f.name == new.name]
    if not same_key:
        return f"To confirm: {put_fact(draft, domain, new, written, log).splitlines()[0]}"
    known = [*same_key, *(doubt for doubt in proposed_values(context) if doubt.name == new.name)]
    if comparable(new.value) in (comparable(fact.value) for fact in known):
        return f"{new.key}: {new.value} is there already."
    standing = same_key[0]
    doubt = proposal_text(standing.key, new.value, new.source)
    draft.write(context.path, add_beside(context, standing, doubt))
    record = f"{new.key}: {new.value} (source: {new.source})"
    log(domain, [f"Unsettled: {record}, while the context says {standing.value}"])
    return f"To confirm: {new.key} may be {new.value}."


def given_fact(snapshot: Snapshot, key: str, value: str, source: str = "") -> tuple[Fact, str]:
    """The fact, and its value as it is to be written, with its source."""
    key, value = as_line(snapshot, key, "key").rstrip(":"), as_phrase(snapshot, value, "value")
    value += f" (source: {as_phrase(snapshot, source)})" if source.strip() else ""
    new = key_value(f"- {key}: {value}")
    if new is None or comparable(new.key) != comparable(key):
        raise InputError(
            "bad-fact",
            'That would not read back as "Key: value". Give a key of up to 100 characters with '
            "no brackets or colon, and a value with some words.",
        )
    return new, value


def put_fact(
    draft: Draft, domain: Domain, new: Fact, written: str, log: LogWriter | None = None
) -> str:
    """Add or replace a key fact. `written` is the value with its source."""
    log = log or partial(log_today, draft)
    vocabulary = draft.snapshot.settings.vocabulary
    context = _context_of(draft, domain)
    same_key = [fact for fact in key_facts(context, vocabulary) if fact.name == new.name]
    standing = [fact for fact in same_key if not fact.parent] or same_key
    if len({fact.scope for fact in standing}) > 1:
        message = f'"{new.key}" stands under several headings in {context.path}. Edit it there.'
        raise RefusedError("ambiguous-fact", message)
    outdated = [
        *standing[1:],
        *(doubt for doubt in proposed_values(context) if doubt.name == new.name),
    ]
    said = f"{new.key} is now {new.value}."
    if not standing:
        _require_no_list(context, vocabulary, new)
        draft.write(context.path, add_facts(context, vocabulary, [(new.key, written)]))
        log(domain, [f"Fact: {new.key}: {written}"])
    elif _says_already(context, standing[0], new, written) and not outdated:
        return f"{new.key} is {standing[0].value} already."
    else:
        text, was = replace_facts(context, standing[0], written, outdated)
        draft.write(context.path, text)
        was = [as_record(draft.snapshot, line) for line in was]
        log(domain, replacement_record(f"Fact: {standing[0].key}: {written}", was))
        shown = map(draft.snapshot.mask_report, was)
        said += "".join(f"\nMoved to the log: {line}" for line in shown)
    problem = touch(draft, context.path)
    return "\n".join(filter(None, [said, problem]))


def _context_of(draft: Draft, domain: Domain) -> Note:
    if not draft.snapshot.exists(domain.context):
        raise RefusedError(
            "domain-missing-file", f"There is no {domain.context}. `vault init` adds it."
        )
    return draft.open(domain.context)


def _require_no_list(context: Note, vocabulary: Vocabulary, new: Fact) -> None:
    section = vocabulary.find(context, "key_facts")
    for number in section.lines[1:] if section else ():
        if key_name(without_prefix(context.lines[number])) == new.name:
            message = f'"{new.key}" heads a list at {context.path}:{number + 1}. Edit it there.'
            raise RefusedError("ambiguous-fact", message)


def _says_already(context: Note, standing: Fact, new: Fact, written: str) -> bool:
    same_mark = bool(CONFIRM.search(context.lines[standing.line])) == bool(CONFIRM.search(written))
    return standing.value == new.value and new.source in ("", standing.source) and same_mark
