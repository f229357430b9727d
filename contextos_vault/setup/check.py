"""One thing that `doctor` found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    area: str
    status: Literal["ok", "warning", "problem"]
    message: str
    fix: str = ""  # empty only when it is ok
