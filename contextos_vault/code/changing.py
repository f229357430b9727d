"""A change as one transaction, verified, and taken back if that fails and it is wished."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from contextos_vault.code.codebase import Codebase
from contextos_vault.code.replacing import Edit, planned
from contextos_vault.code.result import CommandResult
from contextos_vault.code.syntax import language_of
from contextos_vault.errors import RefusedError, VaultError
from contextos_vault.hints import Hint, Message, join_messages, worded
from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.change import Change, FileChange
from contextos_vault.storage.encoding import decode
from contextos_vault.storage.transaction import Store
from contextos_vault.vault.secrets import masked_source


def change(
    root: Path,
    never_store: Sequence[str],
    edits: Sequence[Edit],
    verify: Callable[[], CommandResult] | None,
    *,
    restore: bool,
    dry_run: bool = False,
    call: str = "",
) -> CommandResult:
    """`call` marks a change as the server's, whose edits must come with a version."""
    store = Store(root)
    with store.locked():
        plan, remarks = planned(Codebase(root, never_store), edits, by_server=bool(call))
        if dry_run:
            diff = _shown(plan, never_store).diff()
            text = "\n".join([diff.rstrip("\n") or "That changes nothing.", *remarks])
            return CommandResult(text, {"changed": plan.paths, "dry_run": True, "diff": diff})
        _let_a_second_pass(root, plan.paths)
        number = store.commit(Change(plan.summary, plan.files, call=call))
    sizes = ", ".join(map(_size, plan.files))
    done = f"Change {number}: {sizes}." if number else "That changes nothing."
    lines, restored = [*store.notices, done, *remarks], False
    try:
        checked = verify() if verify else None
    except KeyboardInterrupt:
        checked = CommandResult(
            "The command was interrupted, so nothing is verified.", {}, has_failed=True
        )
    except BaseException:
        if restore and number:
            with suppress(VaultError):
                undo(root, number)
        raise
    lines.append(checked.text if checked else "It is not verified: nothing was run.")
    has_failed = bool(checked and checked.has_failed)
    if has_failed and number and restore:
        try:
            undo(root, number)
            lines, restored = (
                [*lines, "The files are restored; line numbers above are of the attempt."],
                True,
            )
        except RefusedError as error:
            lines.append(f"The files are NOT restored. {error.message}")
    elif has_failed and number:
        lines.append(
            Message("The change stands. ", Hint.UNDO_CODE_CHANGE.of(number), " takes it back.")
        )
    fields = {"change": number, "changed": [] if restored else plan.paths, "restored": restored}
    return CommandResult(
        join_messages("\n", lines), fields | {"run": checked and checked.as_json()}, has_failed
    )


def undo(root: Path, number: int | None, *, only_the_servers: bool = False) -> CommandResult:
    store = Store(root)
    with store.locked():
        try:
            record = store.to_undo(number)
        except RefusedError as error:
            # `vault history` lists the changes of a vault, not those of a repository.
            message = worded(error.with_hints, {Hint.LIST_HISTORY: ""})
            raise RefusedError(error.code, message) from None
        # The repository may be a vault too, whose changes are in the same journal.
        if not record.summary.startswith("code change") or (only_the_servers and not record.call):
            raise RefusedError("not-undoable", f"Change {record.number} was not made this way.")
        _let_a_second_pass(root, record.changed)
        store.undo(record.number)
    text = f"Took back change {record.number}: {', '.join(record.changed)}."
    return CommandResult(text, {"undone": record.number, "changed": record.changed})


def _size(file: FileChange) -> str:
    old, new = (
        Counter(split_lines(decode(data or b"").text)) for data in (file.before, file.after)
    )
    return f"{file.path} (+{(new - old).total()} −{(old - new).total()} lines)"


def _shown(plan: Change, never_store: Sequence[str]) -> Change:
    """Masked before the diff is made, since a hunk may hold only the middle of a key."""

    def masked(path: str, data: bytes | None) -> bytes | None:
        is_code = bool(language_of(path))
        return data and masked_source(decode(data).text, never_store, is_code=is_code).encode()

    return Change(
        "",
        tuple(
            FileChange(f.path, masked(f.path, f.before), masked(f.path, f.after))
            for f in plan.files
        ),
    )


def _let_a_second_pass(root: Path, paths: Sequence[str]) -> None:
    """Python knows its compiled copy by size and whole seconds, and would run the old code."""
    files = (root / path for path in paths if path.endswith(".py") and (root / path).exists())
    wait = max((int(file.stat().st_mtime) + 1.02 - time.time() for file in files), default=0)
    time.sleep(wait if 0 < wait < 2 else 0)
