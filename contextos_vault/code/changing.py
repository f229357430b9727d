"""Write edits to a repository as one transaction, verify them, and undo them."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from contextos_vault.code.codebase import Codebase
from contextos_vault.code.replacing import SUMMARY_PREFIX, CodeEdit, plan_edits
from contextos_vault.code.result import CommandResult
from contextos_vault.code.syntax import language_of
from contextos_vault.errors import RefusedError, VaultError
from contextos_vault.hints import Hint, Message, apply_wording, join_messages
from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.cancellation import Cancelled, begin_writing
from contextos_vault.storage.change import Change, FileChange
from contextos_vault.storage.encoding import decode
from contextos_vault.storage.transaction import Store
from contextos_vault.vault.secrets import masked_source


def apply_edits(
    root: Path,
    open_codebase: Callable[[], Codebase],
    edits: Sequence[CodeEdit],
    verify: Callable[[], CommandResult] | None,
    *,
    restore: bool,
    dry_run: bool = False,
    call: str = "",
) -> CommandResult:
    """Write the edits and then call `verify`. With `restore`, undo them if that fails.

    `call` identifies the MCP call that asks for them, and is empty for any other caller.
    """
    store = Store(root)
    with store.locked():
        codebase = open_codebase()
        plan, notices = plan_edits(codebase, edits, by_server=bool(call))
        if dry_run:
            diff = _masked_diff(plan, codebase.never_store)
            text = "\n".join([diff.rstrip("\n") or "That changes nothing.", *notices])
            return CommandResult(text, {"changed": plan.paths, "dry_run": True, "diff": diff})
        _wait_for_new_mtime(root, plan.paths)
        begin_writing()
        number = store.commit(Change(plan.summary, plan.files, call=call))
    sizes = ", ".join(map(_line_counts, plan.files))
    summary = f"Change {number}: {sizes}." if number else "That changes nothing."
    lines = [*store.notices, summary, *notices]

    try:
        run = verify() if verify else None
    except (KeyboardInterrupt, Cancelled):
        run = CommandResult(
            "The command was interrupted, so nothing is verified.", {}, has_failed=True
        )
    except BaseException:
        if restore and number:
            with suppress(VaultError):
                undo_change(root, number)
        raise
    lines.append(run.text if run else "It is not verified: nothing was run.")

    has_failed = bool(run and run.has_failed)
    restored = False
    if has_failed and number and restore:
        try:
            undo_change(root, number)
            restored = True
            lines.append("The files are restored; line numbers above are of the attempt.")
        except RefusedError as error:
            lines.append(f"The files are NOT restored. {error.message}")
    elif has_failed and number:
        lines.append(
            Message("The change stands. ", Hint.UNDO_CODE_CHANGE.of(number), " takes it back.")
        )
    fields = {
        "change": number,
        "changed": [] if restored else plan.paths,
        "restored": restored,
        "run": run.as_json() if run else None,
    }
    return CommandResult(join_messages("\n", lines), fields, has_failed)


def undo_change(root: Path, number: int | None, *, only_by_server: bool = False) -> CommandResult:
    """Undo the change with that number, or the latest, if `apply_edits` made it."""
    store = Store(root)
    with store.locked():
        try:
            record = store.to_undo(number)
        except RefusedError as error:
            # `vault history` lists the changes of a vault, not those of a repository.
            message = apply_wording(error.with_hints, {Hint.LIST_HISTORY: ""})
            raise RefusedError(error.code, message) from None
        # The repository may be a vault too, whose changes are in the same journal.
        if not record.summary.startswith(SUMMARY_PREFIX) or (only_by_server and not record.call):
            raise RefusedError("not-undoable", f"Change {record.number} was not made this way.")
        _wait_for_new_mtime(root, record.changed)
        begin_writing()
        store.undo(record.number)
    text = f"Took back change {record.number}: {', '.join(record.changed)}."
    return CommandResult(text, {"undone": record.number, "changed": record.changed})


def _line_counts(file: FileChange) -> str:
    """Return a file's path with the numbers of lines added and removed."""
    old = Counter(split_lines(decode(file.before or b"").text))
    new = Counter(split_lines(decode(file.after or b"").text))
    return f"{file.path} (+{(new - old).total()} −{(old - new).total()} lines)"


def _masked_diff(plan: Change, never_store: Sequence[str]) -> str:
    """Return a plan's diff, masking whole files first: a hunk may hold only the middle of a key."""

    def mask(path: str, data: bytes | None) -> bytes | None:
        is_code = bool(language_of(path))
        return data and masked_source(decode(data).text, never_store, is_code=is_code).encode()

    files = tuple(
        FileChange(file.path, mask(file.path, file.before), mask(file.path, file.after))
        for file in plan.files
    )
    return Change("", files).diff()


def _wait_for_new_mtime(root: Path, paths: Sequence[str]) -> None:
    """Sleep until the second in which any of these Python files was last written is over.

    Python checks its compiled copy by size and whole seconds, and would otherwise run the old code.
    """
    files = (root / path for path in paths if path.endswith(".py") and (root / path).exists())
    delay = max((int(file.stat().st_mtime) + 1.02 - time.time() for file in files), default=0)
    if 0 < delay < 2:
        time.sleep(delay)
