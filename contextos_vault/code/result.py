"""Define the result that most `vault code` commands return."""

from dataclasses import dataclass
from typing import Any

# This opens the line that ends a shortened file. An edit that copies the line is refused.
LEFT_OUT = "Left out for the budget:"


@dataclass(frozen=True)
class CommandResult:
    """Holds a command's result as text, and the other fields of its JSON."""

    text: str
    fields: dict[str, Any]
    has_failed: bool = False

    def as_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {"text": self.text, **self.fields}
