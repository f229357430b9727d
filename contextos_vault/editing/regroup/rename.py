"""Rename a domain."""

from contextos_vault.editing.domains import create_domain_files
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.move import move_folders, require_still_private
from contextos_vault.editing.regroup import steps
from contextos_vault.editing.regroup.names import rename_in_settings
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.domains import Domain, domain_at, domain_named
from contextos_vault.vault.content.templates import domain_file


def rename_domain(draft: Draft, name: str, new_name: str) -> str:
    """Rename a domain together with all that refers to it, and return a message."""
    before = draft.snapshot
    old = domain_named(before, name)
    slug = steps.unused_name(before, new_name, old)
    steps.require_settled(draft, old)
    old_folders, new_folders = (steps.toolkit_folders(before, n) for n in (old.name, slug))
    folders = dict(zip(old_folders, new_folders, strict=True))
    moves = {
        path: target + path[len(folder) :]
        for folder, target in folders.items()
        for path in steps.files_in(before, folder)
    }
    if before.exists(ledger := steps.ledger_path(before, old.name)):
        moves[ledger] = steps.ledger_path(before, slug)
    if taken := next(filter(draft.is_taken, moves.values()), None):
        message = (
            f"{taken} exists already. Nothing was written. Archive it, or choose another name."
        )
        raise RefusedError("exists", message)
    steps.require_folders_movable(before, old, slug, moves)

    changed_settings = rename_in_settings(draft, old.name, slug)
    draft.move(moves)
    require_still_private(draft, moves)
    hidden = [path for pair in folders.items() for path in move_folders(draft, *pair)]
    report = [f"Renamed {old.name} to {slug}."]
    report += steps.update_references(draft, before, old, slug, moves, {})
    report += steps.keep_area(draft, old, slug)
    new = domain_at(draft.snapshot, slug)
    for path in (new.log, new.dashboard):
        create_domain_files(draft, new, only=path)
    steps.add_aliases(draft, new, [old.name])
    _rename_titles(draft, old, new)
    steps.finish(draft, {old.log: new.log})
    if changed_settings:
        report.append("The paths in the settings follow.")
    if hidden:
        report.append(f"Hidden, so left behind: {', '.join(hidden)}.")
    return "\n".join([*report, *steps.still_named_in(draft, old.name)])


def _rename_titles(draft: Draft, old: Domain, new: Domain) -> None:
    """Give the domain's three notes their new titles, unless the owner has chosen others."""
    snapshot = draft.snapshot
    for path, template in {new.context: "Context", new.log: "Log", new.dashboard: "Index"}.items():
        note = draft.open(path)
        title = next((section for section in note.sections if section.level == 1), None)
        usual = (words(old.name), words(f"{old.name} log"))
        if title is None or words(title.title) not in usual or snapshot.layout.is_owners(path):
            continue
        blank = domain_file(template, new.name, snapshot.today).splitlines()
        splice = Splice(note.text)
        splice.remove(range(title.start, title.body))
        splice.insert(title.start, [line for line in blank if line.startswith("# ")])
        draft.write(path, splice.text())
