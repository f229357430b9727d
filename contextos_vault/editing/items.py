"""Check what is given to `Vault.add`, and write it as a note of its own or as a session's turn."""

import datetime
from collections.abc import Sequence
from functools import partial

from contextos_vault.editing.create import add_item
from contextos_vault.editing.turns import add_turn
from contextos_vault.editing.workspace import Workspace, WriteResult
from contextos_vault.errors import NOTHING_WRITTEN, InputError
from contextos_vault.markdown.dates import as_date


def write_item(
    workspace: Workspace,
    text: str,
    *,
    title: str,
    folder: str,
    date: datetime.date | str | None,
    domain: str,
    tags: Sequence[str],
    pinned: bool,
    importance: float | None,
    session: str | None,
    role: str | None,
    dry_run: bool = False,
) -> WriteResult[str]:
    """Write an item or a turn in one transaction. The result is its note's path."""
    day, importance = as_date(date), _checked_importance(importance)
    if session is None:
        if role is not None:
            message = f"A role says who spoke in a session. Name the session too. {NOTHING_WRITTEN}"
            raise InputError("bad-option", message)
        plan = partial(
            add_item,
            text=text,
            title=title,
            folder=folder,
            day=day,
            domain=domain,
            tags=tags,
            pinned=pinned,
            importance=importance,
        )
        return workspace.write("add", plan, dry_run, checked=True)
    if title or folder != "Items" or domain or tags or pinned:
        message = "A turn has no title, folder, domain, tag or pin, but it may have an importance."
        raise InputError("bad-option", f"{message} {NOTHING_WRITTEN}")
    notices: list[str] = []
    plan = partial(
        add_turn,
        text=text,
        session=session,
        role="user" if role is None else role,
        day=day,
        importance=importance,
        notices=notices,
    )
    # An undo copy of the whole note for each turn would soon push all other changes out of history.
    written = workspace.write("add a turn", plan, dry_run, undoable=False)
    workspace.store.notices += notices
    return written


def _checked_importance(importance: object) -> float | None:
    """Return an importance to three decimals, or raise unless it is a number from 0 to 1."""
    if importance is None:
        return None
    is_flag = isinstance(importance, bool)
    if isinstance(importance, int | float) and not is_flag and 0 <= importance <= 1:
        return round(float(importance), 3)
    message = f"An importance is a number from 0 to 1, such as 0.8, and not {importance!r}."
    raise InputError("bad-importance", f"{message} {NOTHING_WRITTEN}")
