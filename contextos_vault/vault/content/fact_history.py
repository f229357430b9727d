"""Read the values that key facts have had from a domain's log."""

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
    key_facts,
    key_name,
    normalize_for_comparison,
    parse_key_value,
    parse_logged_fact,
    proposed_values,
)
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.snapshot import Snapshot

# The status of a value:
#   set        It took effect on that day.
#   replaced   Another value took its place on that day. When it was set is not known.
#   mentioned  It was written down without taking effect.
#   confirmed  Its `[confirm]` mark was removed.
#   rejected   It had only been proposed, and was turned down.
#   removed    It had been the fact, and was deleted.
#   current    It is in the context, but not in the log.
ValueStatus = Literal["set", "replaced", "mentioned", "confirmed", "rejected", "removed", "current"]

FACT_LOG_LINE = lazy_pattern(
    r"[-*+] (?P<label>Fact|Unsettled|Noted|Rejected|Removed|Confirmed): (?P<rest>.*?)"
    r"(?:(?P<replaces>, in place of:)|, while the context says .*)?\s*"
)

VALUES_WITHHELD = "Lines from private notes are withheld, so values may be missing."

_REMARKS = {
    "mentioned": " (mentioned, not adopted)",
    "confirmed": " (confirmed)",
    "rejected": " (rejected)",
    "removed": " (rejected and removed)",
}
_CHANGE_STATUSES = ("set", "replaced", "confirmed", "removed")
_STATUS_BY_LABEL: dict[str, ValueStatus] = {
    "Fact": "set",
    "Confirmed": "confirmed",
    "Rejected": "removed",
    "Removed": "removed",
}


@dataclass(frozen=True)
class FactValue:
    """Holds one value of a key fact, with its day and where it is recorded."""

    key: str
    value: str
    day: date | None
    status: ValueStatus
    source: str
    path: str
    line: int  # from 1
    unconfirmed: bool = False

    @property
    def when(self) -> str:
        """Return the day in words that fit the status, such as "until 2026-03-04" or "now"."""
        return {"replaced": f"until {self.day}", "current": "now"}.get(self.status, str(self.day))

    def describe(self) -> str:
        """Return the value, what became of it, and where it came from."""
        remark = _REMARKS.get(self.status, "")
        if self.unconfirmed:
            remark += " [confirm]"
        source = self.source or f"{self.path}:{self.line}"
        return f"{self.value}{remark}, from {source}"


class FactHistory:
    """Tells which values the key facts of a public domain have had, and when."""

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
        self._facts = key_facts(context, snapshot.settings.vocabulary)
        self._logged: dict[str, list[FactValue]] = {}
        log = snapshot.note(domain.log) or Note(domain.log, "")
        self.has_withheld_lines = WITHHELD in context.text or WITHHELD in log.text
        dated = [entry for entry in log_entries(log) if entry.day]
        for entry in sorted(dated, key=lambda entry: entry.day or date.min):
            for number in entry.section.lines[1:]:
                for value in _values_on(log, number, entry.day):
                    self._logged.setdefault(key_name(value.key), []).append(value)

    def values_of(self, key: str) -> list[FactValue]:
        """Return the values that a key has had, oldest first. Raise if it has had none.

        The list ends with the context's value, if that is not the last one set in the log.
        """
        name = key_name(key)
        values = self._without_repeats(self._logged.get(name, []))
        last_set = next(
            (normalize_for_comparison(v.value) for v in reversed(values) if v.status == "set"), None
        )
        for fact in self._facts:
            if fact.name == name and normalize_for_comparison(fact.value) != last_set:
                values.append(self._current(fact))
        if not values:
            raise self._unknown_key(key)
        return [self._redacted(value) for value in values]

    def last_set(self, key: str) -> date | None:
        """Return the day on which the log last saw the key given a value."""
        values = self._logged.get(key_name(key), [])
        return max((v.day for v in values if v.day and v.status == "set"), default=None)

    def as_of(self, day: date) -> list[FactValue]:
        """Return the key facts as they were at the end of `day`.

        An edit made by hand leaves no record in the log, so its day is not known.
        """
        change_days = [
            value.day
            for values in self._logged.values()
            for value in values
            if value.day and value.status in _CHANGE_STATUSES
        ]
        if self._updated and day >= max([self._updated, *change_days]):
            return list(map(self._current, self._facts))
        names = dict.fromkeys([*(fact.name for fact in self._facts), *self._logged])
        return [value for name in names for value in self._value_on(name, day)]

    def _value_on(self, name: str, day: date) -> list[FactValue]:
        """Return the value that a key had at the end of `day`, or none if it did not exist."""
        changes = [v for v in self._logged.get(name, []) if v.status in _CHANGE_STATUSES]
        if not changes:
            return [self._current(fact) for fact in self._facts if fact.name == name]
        if later := [value for value in changes if value.day and value.day > day]:
            first = later[0]
            # The value that the next change acted on is the one that held, even if typed by hand.
            if first.status != "set":
                unconfirmed = first.unconfirmed or first.status == "confirmed"
                return [replace(first, unconfirmed=unconfirmed)]
            changes = changes[: -len(later)]
        return [value for value in changes[-1:] if value.status != "removed"]

    def _unknown_key(self, key: str) -> InputError:
        known = [fact.key for fact in self._facts]
        hint = did_you_mean(key, known) or f" The keys are: {', '.join(known) or 'none'}."
        if self.has_withheld_lines:
            message = f'No key fact "{key}" can be shown. Lines from private notes are withheld.'
        else:
            message = f'There is no key fact "{key}".'
        return InputError("unknown-fact", message + hint)

    def _redacted(self, value: FactValue) -> FactValue:
        """Mask any secret in a value. Its key is included, since it may mark it as a secret."""
        prefix = f"{value.key}: "
        return replace(value, value=self._redact(prefix + value.value).removeprefix(prefix))

    def _current(self, fact: Fact) -> FactValue:
        """Return a fact of the context as a value dated by the context's `updated`."""
        return _fact_value(self._context, fact, self._updated, "current")

    @staticmethod
    def _without_repeats(values: list[FactValue]) -> list[FactValue]:
        """Drop each "replaced" value that only repeats the last value set."""
        kept: list[FactValue] = []
        for value in values:
            last = next((v.value for v in reversed(kept) if v.status == "set"), "")
            if value.status != "replaced" or normalize_for_comparison(
                last
            ) != normalize_for_comparison(value.value):
                kept.append(value)
        return kept


def replacement_record(line: str, was: Sequence[str]) -> list[str]:
    """Return the log lines for a replaced fact, in the form that `FactHistory` reads."""
    return [f"{line}, in place of:", *(f"  - {old}" for old in was)]


def logged_keys(log: Note) -> list[tuple[int, str]]:
    """Return each line of a log that records a value, with the `key_name` of its fact.

    A `Key: value` in the owner's prose is no record.
    """
    return [
        (number, key_name(value.key))
        for entry in log_entries(log)
        if entry.day
        for number in entry.section.lines[1:]
        if FACT_LOG_LINE.fullmatch(log.lines[number])
        for value in _values_on(log, number, entry.day)[-1:]
    ]


def _values_on(log: Note, number: int, day: date | None) -> list[FactValue]:
    """Return the values that a line of a log records. A replaced value comes before the new one."""
    record = FACT_LOG_LINE.fullmatch(log.lines[number])
    if not record:
        mentioned = _mentioned_fact(log, number)
        return [_fact_value(log, mentioned, day, "mentioned")] if mentioned else []
    proposed = proposed_values(Note(log.path, record["rest"]))
    fact = proposed[0] if proposed else parse_logged_fact(record["rest"])
    if fact is None or fact.name == "decision":
        return []
    status = _STATUS_BY_LABEL.get(record["label"], "mentioned")
    if proposed and status == "removed":
        status = "rejected"
    new = _fact_value(log, fact, day, status, number)
    below = "".join(log.lines[number + 1 : number + 2])
    if record["replaces"] and (old := parse_logged_fact(below)):
        return [_fact_value(log, replace(old, key=fact.key), day, "replaced", number + 1), new]
    return [new]


def _mentioned_fact(log: Note, number: int) -> Fact | None:
    """Return the `Key: value` on an unindented line of a log, after "Fact:" if it begins so."""
    line = log.lines[number]
    if line.startswith("  ") or not parse_key_value(log.visible[number]):
        return None
    fact = parse_key_value(line, number)
    if fact and fact.name == "fact":
        return parse_key_value(line, number, fact.start)
    return fact


def _fact_value(
    note: Note, fact: Fact, day: date | None, status: ValueStatus, line: int | None = None
) -> FactValue:
    """Return a fact as a `FactValue` on `line` of a note, by default the fact's own line."""
    number = fact.line if line is None else line
    marked = bool(CONFIRM.search(note.lines[number]))
    return FactValue(fact.key, fact.value, day, status, fact.source, note.path, number + 1, marked)
