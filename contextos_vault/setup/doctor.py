"""`vault doctor`: what works, what does not, and how to mend it. It changes nothing."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

from contextos_vault.config import RepoLink, load_config
from contextos_vault.errors import VaultError
from contextos_vault.markdown.text import counted, words
from contextos_vault.models.embeddings.loading import has_semantic_extra, load_embedder, model_label
from contextos_vault.search.index.search_index import SearchIndex, with_index
from contextos_vault.setup.client_checks import Check, Connections
from contextos_vault.setup.clients import Machine
from contextos_vault.sources.listing import list_sources
from contextos_vault.storage.journal import Journal
from contextos_vault.storage.user_dirs import config_path
from contextos_vault.vault.content.domains import projects
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import Severity
from contextos_vault.vault.validation.validate import validate

__all__ = ["Check", "examine", "examine_unopened"]

_AGAIN = "Correct that, then run `vault doctor` again."


def examine(
    snapshot: Snapshot,
    *,
    start_servers: bool,
    with_findings: bool = True,
    machine: Machine | None = None,
) -> list[Check]:
    connections = Connections(snapshot.root, snapshot, start_servers)
    return [
        *_guarded("vault", _vault(snapshot)),
        *(_guarded("vault", _findings(snapshot)) if with_findings else ()),
        _state(snapshot.root),
        *_guarded("sources", _sources(snapshot)),
        *_guarded("search", _search(snapshot)),
        *_guarded("model", _model()),
        *_guarded("code", _repos(snapshot)),
        *_guarded("clients", connections.checks(machine or Machine())),
    ]


def examine_unopened(root: Path, error: VaultError) -> list[Check]:
    """What can still be told of a vault that cannot be opened."""
    left_out = "Its notes, sources and search were not checked."
    return [
        Check("vault", "problem", f"{error.message} {left_out}", _AGAIN),
        _state(root),
        *_guarded("model", _model()),
        *_guarded("clients", Connections(root, None, start_servers=False).checks(Machine())),
    ]


def _guarded(area: str, checks: Iterator[Check]) -> Iterator[Check]:
    """A fault in one area must not hide the others."""
    try:
        yield from checks
    except (VaultError, OSError) as error:
        yield Check(area, "problem", str(error), _AGAIN)


def _vault(snapshot: Snapshot) -> Iterator[Check]:
    settings, file = snapshot.settings, snapshot.layout.settings
    wanted = {"timezone": settings.timezone, "me.name": settings.name, "me.emails": settings.emails}
    if not snapshot.exists(file):
        what = f"has no {file}" if snapshot.layout.is_contextos else "is a plain vault"
        fix = "`vault init` sets it up, and overwrites nothing."
        yield Check("vault", "warning", f"{snapshot.root} {what}.", fix)
    elif absent := [f"`{key}`" for key, value in wanted.items() if not value]:
        fix = "Fill that in, so that the rituals know your day and find you in calendars and mail."
        yield Check("vault", "warning", f"Not set in {file}: {', '.join(absent)}.", fix)
    else:
        yield Check("vault", "ok", f"{snapshot.root} is set up.")


def _findings(snapshot: Snapshot) -> Iterator[Check]:
    result = validate(snapshot)
    fix = "`vault validate` lists them, and with --fix makes the safe fixes."
    if not result.passed():
        yield Check("vault", "problem", result.summary(), fix)
    elif result.count(Severity.WARNING):
        yield Check("vault", "warning", result.summary(), fix)
    else:
        yield Check("vault", "ok", result.summary())


def _state(root: Path) -> Check:
    folder = Journal(root).folder.absolute()
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir():
        return Check("vault", "ok", f"Undo copies can be kept in {folder.parent}.")
    message = f"Undo copies cannot be kept in {folder.parent}, so no note can be changed."
    fix = "Set CONTEXTOS_STATE_DIR to a writable folder outside the vault."
    return Check("vault", "problem", message, fix)


def _sources(snapshot: Snapshot) -> Iterator[Check]:
    listed = list_sources(snapshot)
    if not listed:
        yield Check("sources", "ok", "None. They are optional: `vault sources add FILE` adds one.")
    for source in listed:
        head, remarks = f"{source.lines[0]} ({source.where}).", " ".join(source.remarks)
        if source.state == "unreadable":
            fix = "Correct that, or drop the source with `vault sources remove NAME`."
            yield Check("sources", "problem", f"{head} {remarks}", fix)
        elif source.state == "old":
            yield Check("sources", "warning", head, remarks)
        else:
            yield Check("sources", "ok", f"{head} {remarks}".strip())


def _search(snapshot: Snapshot) -> Iterator[Check]:
    fix = "Install contextos-vault again with another Python, such as the one from python.org."
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE VIRTUAL TABLE trial USING fts5(body)")
    except sqlite3.Error:
        yield Check(
            "search", "problem", "This Python's SQLite lacks FTS5, which search needs.", fix
        )
        return
    yield from with_index(snapshot, lambda library: list(_index(library)))


def _index(library: SearchIndex) -> Iterator[Check]:
    """Opening it has brought it up to date."""
    library.backend.verify()
    for notice in library.notices:
        yield Check("search", "problem", notice, _AGAIN)
    passages = library.backend.frequencies([]).passages
    held = f"{counted(len(library.notes), 'note')} and {counted(passages, 'passage')}"
    yield Check("search", "ok", f"The {library.backend.name} index is current, with {held}.")
    try:
        embedder = load_embedder(library.config, download=False)
    except VaultError as error:
        yield Check("search", "warning", "Search is by keyword alone.", error.message)
        return
    if embedder is None:
        install = 'pipx install --force ".[semantic]"'
        fix = f"Search by meaning finds more: `{install}` in a clone, then `vault index`."
        yield Check(
            "search", "ok", "Search is by keyword alone.", "" if has_semantic_extra() else fix
        )
    elif missing := len(library.backend.unembedded(embedder.name)):
        yield Check(
            "search",
            "warning",
            f"No vector yet: {counted(missing, 'passage')}.",
            "Run `vault index`.",
        )
    else:
        yield Check("search", "ok", f"Every passage has a vector by {model_label(library.config)}.")


def _repos(snapshot: Snapshot) -> Iterator[Check]:
    links: Sequence[RepoLink] = ()
    with suppress(VaultError):  # the model's check tells of a config that cannot be read
        links = load_config().repos
    for link in (link for link in links if link.vault in (None, snapshot.root)):
        fix = f"Correct `repos.{link.project}` in {config_path()}."
        if not link.path.is_dir():
            yield Check("code", "problem", f"{link.path} is linked, but is no folder.", fix)
        elif words(link.project) not in {words(one.name) for one in projects(snapshot)}:
            yield Check("code", "warning", f"This vault has no project {link.project}.", fix)
        elif not find_spec("tree_sitter"):
            message = "A repository is linked, but the `code` extra is missing."
            yield Check("code", "problem", message, 'Run `pipx install --force ".[code]"`.')
        else:
            yield Check("code", "ok", f"{link.project} is linked to {link.path}.")


def _model() -> Iterator[Check]:
    model = load_config().model
    if not model:
        yield Check("model", "ok", f"None. One is optional, and goes in {config_path()}.")
    elif model.provider != "command" and not find_spec(model.provider):
        fix = f"Run `pipx inject contextos-vault {model.provider}`, or install the `llm` extra."
        yield Check("model", "problem", f"{model.label} needs a package that is missing.", fix)
    elif model.provider != "command" and (key := model.key_variable) and not os.environ.get(key):
        message = f"{model.label} needs a key, and {key} is not set here."
        yield Check("model", "warning", message, f"Set {key} where you run a ritual with --model.")
    else:
        yield Check("model", "ok", f"Set to {model.label}, not contacted by this check.")
