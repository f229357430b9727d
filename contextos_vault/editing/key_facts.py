"""Setting a key fact by hand. The log keeps what it replaces, in the form that `why` reads."""

from functools import partial

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import add_beside, add_facts, replace_facts, touch
from contextos_vault.editing.given_text import as_line, as_phrase, as_record
from contextos_vault.editing.log import LogWriter, log_today
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import without_prefix
from contextos_vault.vault.content.domains import Domain, domain_named
from contextos_vault.vault.content.fact_history import replacement_record
from contextos_vault.vault.content.facts import (
    CONFIRM,
    Fact,
    bare_value,
    comparable,
    doubt_text,
    doubts,
    key_facts,
    key_name,
    key_value,
)
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.vocabulary import Vocabulary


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
    known = [*same_key, *(doubt for doubt in doubts(context) if doubt.name == new.name)]
    if comparable(new.value) in (comparable(fact.value) for fact in known):
        return f"{new.key}: {new.value} is there already."
    standing = same_key[0]
    doubt = doubt_text(standing.key, new.value, new.source)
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
    outdated = [*standing[1:], *(doubt for doubt in doubts(context) if doubt.name == new.name)]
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
