"""Rules about the source that keep privacy in one place, and commands quick to start."""

import ast

import pytest
from support import REPOSITORY

PACKAGE = REPOSITORY / "contextos_vault"
# Every other module gets notes from `Snapshot.note`, or opens the one that it edits in a `Draft`.
MAY_READ_PRIVATE = {
    "vault/snapshot.py": "It tells private notes from public ones.",
    "vault/validation/": "Private notes are checked too. A finding quotes nothing from one.",
    "vault/content/conflicts.py": "It counts a private copy's lines, and shows none.",
    "vault/content/ledger.py": "Ledgers hold only fingerprints.",
    "vault/content/overwritten.py": "A private log's lost lines are counted, and never quoted.",
    "vault/content/receipts.py": "It compares fingerprints, and a private log can lose a line too.",
    "vault/content/review_lists.py": "It reads the first format of the ledgers.",
    "vault/content/source_passages.py": "Its workers fingerprint the notes that were found public.",
    "vault/content/hidden.py": "What was forgotten stays forgotten if its list is private.",
    "vault/content/journals.py": "A private week that was closed is still closed.",
    "vault/content/meetings.py": "A meeting with a private note must not get a second, public one.",
    "vault/content/ritual_specs.py": "A private ritual still runs.",
    "vault/content/tags.py": "A tag in a private list is still allowed.",
    "vault/content/templates.py": "What is made from a private template is private.",
    "editing/draft.py": "An edit changes the file as it is.",
    "editing/links.py": "Links in private notes follow a move.",
    "editing/log_edits.py": "A private log's edits are found too, and the page shows no text.",
    "editing/meetings.py": "A private transcript is not imported twice.",
    "editing/regroup/names.py": "Tags and properties in private notes follow a domain.",
    "editing/regroup/steps.py": "Private logs keep their seals.",
    "editing/seals.py": "Private logs are sealed too.",
    "search/index/search_index.py": "Its workers index the texts that were found public.",
    "setup/upgrade.py": "It merges the toolkit's files, whatever their marks.",
    "rituals/actions/transcript.py": "A transcript belongs to its meeting, even a private one.",
    "rituals/work_done.py": "It returns only booleans and dates.",
    "rituals/filing/forget.py": "A forgotten text is removed everywhere.",
    "rituals/meeting_lookup.py": "It refuses a private meeting, rather than make a public note.",
}
MAY_DECLARE_PUBLIC = {
    "vault/snapshot.py",
    "search/index/search_index.py",  # for text whose digest was found public
    "search/context/candidates.py",  # for a past context, which is built from public notes
    "search/context/conversation.py",  # for the first lines of a session's own note
}


@pytest.fixture(scope="module")
def trees():
    files = PACKAGE.rglob("*.py")
    return {file.relative_to(PACKAGE).as_posix(): ast.parse(file.read_bytes()) for file in files}


def names_used(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.Name):
            yield node.id


def test_only_the_listed_modules_read_private_notes(trees):
    readers = {
        "vault/validation/" if path.startswith("vault/validation/") else path
        for path, tree in trees.items()
        if any(n.endswith("_including_private") or n == "load_from_disk" for n in names_used(tree))
    }
    assert readers == set(MAY_READ_PRIVATE)


def test_only_the_listed_modules_declare_a_note_public(trees):
    assert {
        path
        for path, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "PublicNote"
    } == MAY_DECLARE_PUBLIC


def test_no_subpackage_imports_anything_when_it_is_opened(trees):
    inits = [path for path in trees if path.endswith("/__init__.py")]
    assert inits and [path for path in inits if len(trees[path].body) != 1] == []
