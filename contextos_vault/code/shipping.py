"""Record in the vault what changed in a repository, and how that was checked."""

from itertools import takewhile

from contextos_vault.code.codebase import Codebase
from contextos_vault.code.records import LastShip, RepoRecords, files_digest
from contextos_vault.code.replacing import SUMMARY_PREFIX
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import set_date_to_today
from contextos_vault.editing.given_text import clean_for_log, escape_phrase
from contextos_vault.editing.projects import log_to_project
from contextos_vault.editing.resume import INTENT, NEXT, RESULT, write_resume
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.text import clipped, escape
from contextos_vault.storage import git
from contextos_vault.storage.journal import Journal, not_undone
from contextos_vault.vault.content.domains import project_named

_MAX_FILES_NAMED = 10
_MAX_RUNS_NAMED = 3


class ShipReport:
    """Builds the log entry for the work since the last `ship`.

    Only a command that ran on the files as they are now counts as a check.
    """

    def __init__(self, codebase: Codebase) -> None:
        self._records = RepoRecords(codebase.root)
        self._versions = {path: source.version for path, source in codebase.sources.items()}
        last_ship = self._records.last_ship()
        self.changed_files = self._changed_files(codebase, last_ship)

        runs = self._records.runs()
        self._latest_run_id = runs[0].id if runs else ""
        digest = files_digest(codebase.root)
        # Going from oldest to newest leaves the latest run of each command.
        current = {run.command: run for run in reversed(runs) if run.files == digest}
        self._checks = sorted(current.values(), key=lambda run: run.passed)
        new_runs = list(takewhile(lambda run: not (last_ship and run.id == last_ship.run), runs))
        latest = {run.command: run for run in reversed(new_runs)}
        self._unresolved_failures = [
            run for run in latest.values() if not run.passed and run.command not in current
        ]

    @property
    def is_verified(self) -> bool:
        """Return whether there are checks, all passed, and no earlier failure is unresolved."""
        all_passed = all(run.passed for run in self._checks)
        return bool(self._checks) and all_passed and not self._unresolved_failures

    def write_entry(
        self, draft: Draft, project_name: str, summary: str, next_step: str, *, dry_run: bool
    ) -> str:
        """Add the entry to the project's log, update the resume note, and say what was recorded."""
        snapshot = draft.snapshot
        project = project_named(snapshot, project_name)
        if snapshot.is_private(project.home):
            raise RefusedError("private", "That project's note is private. Nothing was written.")
        title = f"Code: {escape_phrase(snapshot, summary, 'summary')}"
        lines = [clean_for_log(snapshot, line) for line in (title, "", *self._detail_lines())]
        entry = "\n".join([f"**{snapshot.today}** — {lines[0]}", *lines[1:]])
        if not self.changed_files and entry.partition("\n")[0] in draft.open(project.home).lines:
            return f"That is in {project.home} already, and no file has changed since."
        log_to_project(draft, project, snapshot.today, lines, on_top=True)
        problem = set_date_to_today(draft, project.home)

        commands = ", ".join(clipped(run.command, 50) for run in self._checks[:_MAX_RUNS_NAMED])
        state = f"{commands} passed" if self.is_verified else "not verified"
        resume = {INTENT: f"Work on {project.name}", RESULT: f"{summary} ({state})"}
        if next_step:
            resume[NEXT] = next_step
        write_resume(draft, resume)
        message = (
            f"{'This would be recorded' if dry_run else 'Recorded'} in {project.home}:\n{entry}"
        )
        return f"{message}\n{problem}" if problem else message

    def mark_shipped(self) -> None:
        """Store the files' versions, so that the next report starts from here."""
        self._records.save_last_ship(LastShip(self._versions, self._latest_run_id))

    def _detail_lines(self) -> list[str]:
        """Return the entry's bullets: the changed files, the checks and unresolved failures."""
        files = ", ".join(map(_inline_code, self.changed_files[:_MAX_FILES_NAMED]))
        if len(self.changed_files) > _MAX_FILES_NAMED:
            files += f" and {len(self.changed_files) - _MAX_FILES_NAMED} more"
        lines = [f"- Changed {files}" if files else "- No changed file is known"]
        for run in self._checks[:_MAX_RUNS_NAMED]:
            ending = "passed" if run.passed else "failed"
            lines.append(f"- {_inline_code(run.command)} {ending} ({escape(run.result)})")
        if not self._checks and self._latest_run_id:
            lines.append("- Not verified, since the files changed after the last run")
        elif not self._checks:
            lines.append("- Not verified, since no command was run")
        for run in self._unresolved_failures[:_MAX_RUNS_NAMED]:
            lines.append(f"- {_inline_code(run.command)} failed earlier, and was not run again")
        return lines

    def _changed_files(self, codebase: Codebase, last_ship: LastShip | None) -> list[str]:
        """Return the paths changed since the last `ship`.

        Before the first, return those that `vault code change` wrote or git has not committed.
        """
        if last_ship:
            return sorted({path for path, _ in last_ship.versions.items() ^ self._versions.items()})
        changed = git.uncommitted(codebase.root) & self._versions.keys()
        for record in not_undone(Journal(codebase.root).done()):
            if record.summary.startswith(SUMMARY_PREFIX):
                changed.update(record.changed)
        return sorted(changed)


def _inline_code(text: str) -> str:
    """Return a text as a Markdown code span that the text cannot break out of."""
    safe = clipped(text.encode(errors="replace").decode(), 120).replace("`", "'")
    return f"`{safe}`"
