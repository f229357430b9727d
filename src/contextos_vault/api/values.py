"""What passes through the door in each direction."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Generic, TypeVar

from contextos_vault.errors import InputError
from contextos_vault.notes.dates import date_value
from contextos_vault.store.change import Change

T = TypeVar("T")


@dataclass(frozen=True)
class Written(Generic[T]):
    """What a writer found, and the change that it made, or in a dry run would make."""

    result: T
    change: Change


def as_date(given: date | str | None) -> date | None:
    if given is None:
        return None
    day = date_value(str(given.date() if isinstance(given, datetime) else given))
    if day is None:
        raise InputError("bad-date", f'"{given}" is not a date. Write it as YYYY-MM-DD.')
    return day
