"""`vault doctor`: report what works, what does not, and how to fix it. No note is changed."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

from contextos_vault.config import RepoLink, load_config
from contextos_vault.errors import VaultError
from contextos_vault.hints import Hint, Message, restore_commands
from contextos_vault.markdown.text import counted, words
from contextos_vault.models.embeddings.loading import has_semantic_extra, load_embedder, model_label
from contextos_vault.search.index.search_index import SearchIndex, with_index
from contextos_vault.setup.client_checks import ConnectionChecker, HealthCheck
from contextos_vault.setup.clients import Machine
from contextos_vault.sources.configured import all_sources
from contextos_vault.sources.listing import list_sources
from contextos_vault.storage.journal import Journal
from contextos_vault.storage.leftovers import find_leftovers
from contextos_vault.storage.user_dirs import config_path
from contextos_vault.vault.content.domains import projects
from contextos_vault.vault.conventions import unfollowed_conventions
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import Severity
from contextos_vault.vault.validation.validate import validate

_CORRECT_AND_RETRY = Message("Correct that, then run ", Hint.DOCTOR, " again.")


def run_checks(
    snapshot: Snapshot,
    *,
    start_servers: bool,
    with_findings: bool = True,
    machine: Machine | None = None,
) -> list[HealthCheck]:
    """Run the doctor's checks. `with_findings` includes validating every note."""
    checks = list(_catching_errors("vault", _check_settings(snapshot)))
    checks += _catching_errors("vault", _check_conventions(snapshot))
    if with_findings:
        checks += _catching_errors("vault", _check_notes(snapshot))
    checks += _check_leftovers(snapshot.root)
    connections = ConnectionChecker(snapshot.root, snapshot, start_servers)
    return [
        *checks,
        _check_state_folder(snapshot.root),
        *_catching_errors("sources", _check_sources(snapshot)),
        *_catching_errors("search", _check_search(snapshot)),
        *_catching_errors("model", _check_model()),
        *_catching_errors("code", _check_repos(snapshot)),
        *_catching_errors("clients", connections.checks(machine or Machine())),
    ]


def run_checks_without_vault(root: Path, error: VaultError) -> list[HealthCheck]:
    """Run the checks that are still possible for a vault that cannot be opened."""
    left_out = "Its notes, sources and search were not checked."
    return [
        HealthCheck("vault", "problem", f"{error.message} {left_out}", _CORRECT_AND_RETRY),
        _check_state_folder(root),
        *_catching_errors("model", _check_model()),
        *_catching_errors(
            "clients", ConnectionChecker(root, None, start_servers=False).checks(Machine())
        ),
    ]


def _catching_errors(area: str, checks: Iterator[HealthCheck]) -> Iterator[HealthCheck]:
    """Yield the checks, and an error as one more, so that it does not hide the other areas."""
    try:
        yield from checks
    except VaultError as error:
        yield HealthCheck(area, "problem", error.with_hints, _CORRECT_AND_RETRY)
    except OSError as error:
        yield HealthCheck(area, "problem", str(error), _CORRECT_AND_RETRY)


def _check_settings(snapshot: Snapshot) -> Iterator[HealthCheck]:
    """Check that the vault has settings, and that they name its owner and time zone."""
    settings = snapshot.settings
    file = snapshot.layout.settings
    values: dict[str, object] = {"timezone": settings.timezone, "me.name": settings.name}
    if not settings.name or all_sources(snapshot)[0]:  # an address matters only in sources
        values["me.emails"] = settings.emails
    if not snapshot.exists(file):
        state = f"has no {file}" if snapshot.layout.is_contextos else "is a plain vault"
        fix: str = Message(Hint.INIT, " sets it up, and overwrites nothing.")
        yield HealthCheck("vault", "warning", f"{snapshot.root} {state}.", fix)
    elif absent := [f"`{key}`" for key, value in values.items() if not value]:
        fix = "Fill that in, so that the rituals know your day and find you in calendars and mail."
        yield HealthCheck("vault", "warning", f"Not set in {file}: {', '.join(absent)}.", fix)
    else:
        yield HealthCheck("vault", "ok", f"{snapshot.root} is set up.")


def _check_conventions(snapshot: Snapshot) -> Iterator[HealthCheck]:
    """Report each of the owner's conventions that the toolkit cannot follow."""
    for convention in unfollowed_conventions(snapshot):
        yield HealthCheck("vault", "warning", convention.problem, convention.fix)


def _check_notes(snapshot: Snapshot) -> Iterator[HealthCheck]:
    """Validate the vault, and sum up the findings."""
    result = validate(snapshot)
    fix = Message(Hint.VALIDATE, " lists them, and ", Hint.FIX, " makes the safe fixes.")
    if not result.passed():
        yield HealthCheck("vault", "problem", result.summary(), fix)
    elif result.count(Severity.WARNING):
        yield HealthCheck("vault", "warning", result.summary(), fix)
    else:
        yield HealthCheck("vault", "ok", result.summary())


def _check_leftovers(root: Path) -> Iterator[HealthCheck]:
    """Report the temporary files of an interrupted change."""
    if leftovers := find_leftovers(root):
        message = f"A change was interrupted, and left {counted(len(leftovers), 'hidden file')}."
        yield HealthCheck("vault", "warning", message, Message(Hint.VALIDATE, " says what to do."))


def _check_state_folder(root: Path) -> HealthCheck:
    """Check that the folder for undo copies is writable, or can be created."""
    folder = Journal(root).folder.absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir():
        return HealthCheck("vault", "ok", f"Undo copies can be kept in {folder.parent}.")
    message = f"Undo copies cannot be kept in {folder.parent}, so no note can be changed."
    fix = "Set CONTEXTOS_STATE_DIR to a writable folder outside the vault."
    return HealthCheck("vault", "problem", message, fix)


def _check_sources(snapshot: Snapshot) -> Iterator[HealthCheck]:
    """Report each source, and whether it is unreadable or old."""
    listed = list_sources(snapshot)
    if not listed:
        yield HealthCheck(
            "sources", "ok", Message("None. They are optional: ", Hint.GIVE_SOURCE, " adds one.")
        )
    for source in listed:
        head = f"{source.lines[0]} ({source.where})."
        remarks = restore_commands(" ".join(source.remarks))
        if source.state == "unreadable":
            fix = Message(
                "Correct that, or drop the source with ", Hint.REMOVE_SOURCE.of("NAME"), "."
            )
            if source.from_host:
                fix = Message("Correct that, or clear it in the extension's or plugin's settings.")
            yield HealthCheck("sources", "problem", Message(f"{head} ", remarks), fix)
        elif source.state in ("old", "unused"):
            yield HealthCheck("sources", "warning", head, remarks)
        else:
            yield HealthCheck("sources", "ok", f"{head} {remarks}".strip())


def _check_search(snapshot: Snapshot) -> Iterator[HealthCheck]:
    """Check that SQLite has full-text search, and then check the index."""
    fix = "Install contextos-vault again with another Python, such as the one from python.org."
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE VIRTUAL TABLE trial USING fts5(body)")
    except sqlite3.Error:
        yield HealthCheck(
            "search", "problem", "This Python's SQLite lacks FTS5, which search needs.", fix
        )
        return
    yield from with_index(snapshot, lambda index: list(_check_index(index)))


def _check_index(index: SearchIndex) -> Iterator[HealthCheck]:
    """Check the index, which opening has brought up to date, and its vectors."""
    index.backend.verify()
    for notice in index.notices:
        yield HealthCheck("search", "problem", notice, _CORRECT_AND_RETRY)
    passages = index.backend.frequencies([]).passages
    contents = f"{counted(len(index.paths), 'note')} and {counted(passages, 'passage')}"
    yield HealthCheck(
        "search", "ok", f"The {index.backend.name} index is current, with {contents}."
    )
    try:
        embedder = load_embedder(index.config, download=False)
    except VaultError as error:
        yield HealthCheck("search", "warning", "Search is by keyword alone.", error.with_hints)
        return
    if embedder is None:
        install = Hint.INSTALL_EXTRA.of("semantic")
        fix = Message("Search by meaning finds more. ", install, ". Then run ", Hint.INDEX, ".")
        yield HealthCheck(
            "search", "ok", "Search is by keyword alone.", "" if has_semantic_extra() else fix
        )
    elif missing := len(index.backend.unembedded(embedder.name)):
        yield HealthCheck(
            "search",
            "warning",
            f"No vector yet: {counted(missing, 'passage')}.",
            Message("Run ", Hint.INDEX, "."),
        )
    else:
        yield HealthCheck(
            "search", "ok", f"Every passage has a vector by {model_label(index.config)}."
        )


def _check_repos(snapshot: Snapshot) -> Iterator[HealthCheck]:
    """Check the folder and the project of each linked repository."""
    links: Sequence[RepoLink] = ()
    with suppress(VaultError):  # the model's check reports a config that cannot be read
        links = load_config().repos
    for link in links:
        if link.vault not in (None, snapshot.root):
            continue
        fix = f"Correct `repos.{link.project}` in {config_path()}."
        if not link.path.is_dir():
            yield HealthCheck("code", "problem", f"{link.path} is linked, but is no folder.", fix)
        elif words(link.project) not in {words(project.name) for project in projects(snapshot)}:
            yield HealthCheck("code", "warning", f"This vault has no project {link.project}.", fix)
        elif not find_spec("tree_sitter"):
            message = "A repository is linked, but the `code` extra is missing."
            yield HealthCheck(
                "code", "problem", message, Message(Hint.INSTALL_EXTRA.of("code"), ".")
            )
        else:
            yield HealthCheck("code", "ok", f"{link.project} is linked to {link.path}.")


def _check_model() -> Iterator[HealthCheck]:
    """Check that the configured model has its package and its key, without contacting it."""
    model = load_config().model
    if not model:
        yield HealthCheck("model", "ok", f"None. One is optional, and goes in {config_path()}.")
    elif model.provider != "command" and not find_spec(model.provider):
        fix = Message(Hint.INSTALL_EXTRA.of("llm"), ".")
        yield HealthCheck(
            "model", "problem", f"{model.label} needs a package that is missing.", fix
        )
    elif model.provider != "command" and (key := model.key_variable) and not os.environ.get(key):
        message = f"{model.label} needs a key, and {key} is not set here."
        yield HealthCheck(
            "model",
            "warning",
            message,
            Message(
                f"Set {key}", Hint.TERMINAL_ONLY.of(" where you run a ritual with --model"), "."
            ),
        )
    else:
        yield HealthCheck("model", "ok", f"Set to {model.label}, not contacted by this check.")
