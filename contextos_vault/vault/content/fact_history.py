"""The values that key facts have had, read back from a domain's log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.logs import log_entries
from contextos_vault.vault.content.status import why_no_context
from contextos_vault.vault.facts import (
    CONFIRM,
    Fact,
    comparable,
    key_facts,
    key_name,
    key_value,
    logged_fact,
    proposed_values,
)
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.snapshot import Snapshot

# `set` took effect that day. `replaced` is the value that it ousted, whose own day is not known.
# `rejected` was only ever a doubt, while `removed` had stood as the fact.
# `mentioned` was written down without taking effect. `current` is in the context but not the log.
Status = Literal["set", "replaced", "mentioned", "confirmed", "rejected", "removed", "current"]
_CHANGES = ("set", "replaced", "confirmed", "removed")

RECORD = lazy_pattern(
    r"[-*+] (?P<label>Fact|Unsettled|Noted|Rejected|Removed|Confirmed): (?P<rest>.*?)"
    r"(?:(?P<replaces>, in place of:)|, while the context says .*)?\s*"
)


@dataclass(frozen=True)
class FactValue:
    key: str
    value: str
    day: date | None
    status: Status
    source: str
    path: str
    line: int  # from 1
    unconfirmed: bool = False


class FactHistory:
    def __init__(self, snapshot: Snapshot, domain: Domain) -> None:
        context = snapshot.note(domain.context)
        if context is None:
            reason = why_no_context(snapshot, domain)
            raise InputError(
                "no-context", f"The context of {domain.name} cannot be used: {reason}."
            )
        self._context = context
        self._redact = snapshot.redact
        self._updated = context.properties.date("updated")
        self._standing = key_facts(context, snapshot.settings.vocabulary)
        self._logged: dict[str, list[FactValue]] = {}
        log = snapshot.note(domain.log) or Note(domain.log, "")
        for entry in sorted(log_entries(log), key=lambda entry: entry.day or date.min):
            for number in entry.section.lines[1:] if entry.day else ():
                for value in _values_on(log, number, entry.day):
                    self._logged.setdefault(key_name(value.key), []).append(value)

    def of(self, key: str) -> list[FactValue]:
        """Oldest first, ending with what the context says now if the log does not."""
        name = key_name(key)
        values = self._without_echoes(self._logged.get(name, []))
        last = next((comparable(v.value) for v in reversed(values) if v.status == "set"), None)
        standing = [fact for fact in self._standing if fact.name == name]
        values += [self._current(fact) for fact in standing if comparable(fact.value) != last]
        if not values:
            known = [fact.key for fact in self._standing]
            hint = did_you_mean(key, known) or f" The keys are: {', '.join(known) or 'none'}."
            if WITHHELD in self._context.text:
                message = (
                    f'No key fact "{key}" can be shown. Lines from private notes are withheld.'
                )
                raise InputError("unknown-fact", message + hint)
            raise InputError("unknown-fact", f'There is no key fact "{key}".{hint}')
        return [
            replace(
                v,
                value=self._redact(f"{v.key}: {v.value}").removeprefix(f"{v.key}: "),
            )
            for v in values
        ]

    def last_set(self, key: str) -> date | None:
        """Return the day on which the log last saw the key given a value."""
        values = self._logged.get(key_name(key), [])
        return max((v.day for v in values if v.day and v.status == "set"), default=None)

    def as_of(self, day: date) -> list[FactValue]:
        """The key facts at the end of `day`. An edit made by hand leaves no record to go by."""
        last = max(
            (
                v.day or date.min
                for values in self._logged.values()
                for v in values
                if v.status in _CHANGES
            ),
            default=date.min,
        )
        if self._updated and day >= max(self._updated, last):
            return list(map(self._current, self._standing))
        names = dict.fromkeys([*(fact.name for fact in self._standing), *self._logged])
        return [value for name in names for value in self._value_on(name, day)]

    def _value_on(self, name: str, day: date) -> list[FactValue]:
        changes = [v for v in self._logged.get(name, []) if v.status in _CHANGES]
        if later := [value for value in changes if value.day and value.day > day]:
            # What the next change replaced is what stood, even if it was put there by hand.
            if (first := later[0]).status != "set":
                return [
                    replace(first, unconfirmed=first.unconfirmed or first.status == "confirmed")
                ]
            changes = changes[: -len(later)]
        elif not changes:
            return [self._current(fact) for fact in self._standing if fact.name == name]
        return [value for value in changes[-1:] if value.status != "removed"]

    def _current(self, fact: Fact) -> FactValue:
        return _value(self._context, fact, self._updated, "current")

    @staticmethod
    def _without_echoes(values: list[FactValue]) -> list[FactValue]:
        """A replaced value that the log also saw being set is listed once."""
        kept: list[FactValue] = []
        for value in values:
            last = next((v.value for v in reversed(kept) if v.status == "set"), "")
            if value.status != "replaced" or comparable(last) != comparable(value.value):
                kept.append(value)
        return kept


def replacement_record(line: str, was: Sequence[str]) -> list[str]:
    """The log lines for a replaced fact, in the form that `RECORD` reads back."""
    return [f"{line}, in place of:", *(f"  - {old}" for old in was)]


def _values_on(log: Note, number: int, day: date | None) -> list[FactValue]:
    line = log.lines[number]
    record = RECORD.fullmatch(line)
    if not record:
        is_own = key_value(log.visible[number]) and not line.startswith("  ")
        fact = key_value(line, number) if is_own else None
        fact = key_value(line, number, fact.start) if fact and fact.name == "fact" else fact
        return [_value(log, fact, day, "mentioned")] if fact else []
    doubted = proposed_values(Note(log.path, record["rest"]))
    fact = doubted[0] if doubted else logged_fact(record["rest"])
    if fact is None or fact.name == "decision":
        return []
    rejected: Status = "rejected" if doubted else "removed"
    statuses: dict[str, Status] = {"Fact": "set", "Confirmed": "confirmed"}
    statuses |= {"Rejected": rejected, "Removed": rejected}
    new = _value(log, fact, day, statuses.get(record["label"], "mentioned"), number)
    old = logged_fact("".join(log.lines[number + 1 : number + 2])) if record["replaces"] else None
    return [
        *([_value(log, replace(old, key=fact.key), day, "replaced", number + 1)] if old else []),
        new,
    ]


def _value(
    note: Note, fact: Fact, day: date | None, status: Status, line: int | None = None
) -> FactValue:
    number = fact.line if line is None else line
    marked = bool(CONFIRM.search(note.lines[number]))
    return FactValue(fact.key, fact.value, day, status, fact.source, note.path, number + 1, marked)
