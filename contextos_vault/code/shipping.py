"""Recording in the vault what changed in a repository, and how that was checked."""

from itertools import takewhile

from contextos_vault.code.codebase import Codebase
from contextos_vault.code.records import Records, Shipped, files_digest
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import touch
from contextos_vault.editing.given_text import as_phrase, as_record
from contextos_vault.editing.projects import log_to_project
from contextos_vault.editing.resume import INTENT, NEXT, RESULT, write_resume
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.text import clipped, escape
from contextos_vault.storage import git
from contextos_vault.storage.journal import Journal, still_standing
from contextos_vault.vault.content.domains import project_named

_ENDINGS = {True: "passed", False: "failed"}
_FILES, _CHECKS = 10, 3  # that are named


class Shipment:
    """It claims no check but those that ran on the files as they are now."""

    def __init__(self, codebase: Codebase) -> None:
        self._records = Records(codebase.root)
        self._versions = {path: source.version for path, source in codebase.sources.items()}
        self.files = self._changed(codebase)
        now, runs = files_digest(codebase.root), list(self._records.runs())
        latest = {run.command: run for run in reversed(runs) if run.files == now}
        self._checks = sorted(latest.values(), key=lambda run: run.passed)
        self._has_runs, last = bool(runs), self._records.shipped()
        since = takewhile(lambda run: not (last and run.id == last.run), runs)
        earlier = {run.command: run for run in reversed(list(since))}
        self._unmended = [r for r in earlier.values() if not (r.passed or r.command in latest)]
        self._last_run = runs[0].id if runs else ""

    @property
    def is_verified(self) -> bool:
        return bool(self._checks) and all(run.passed for run in (*self._checks, *self._unmended))

    def record(
        self, draft: Draft, project_name: str, summary: str, next_step: str, *, dry_run: bool
    ) -> str:
        snapshot = draft.snapshot
        project = project_named(snapshot, project_name)
        if snapshot.is_private(project.home):
            raise RefusedError("private", "That project's note is private. Nothing was written.")
        said = as_phrase(snapshot, summary, "summary")
        lines = [as_record(snapshot, line) for line in (f"Code: {said}", "", *self._details())]
        entry = "\n".join([f"**{snapshot.today}** — {lines[0]}", *lines[1:]])
        is_repeat = not self.files and entry.partition("\n")[0] in draft.open(project.home).lines
        if is_repeat:
            return f"That is in {project.home} already, and no file has changed since."
        log_to_project(draft, project, snapshot.today, lines, on_top=True)
        problem = touch(draft, project.home)
        commands = ", ".join(clipped(run.command, 50) for run in self._checks[:_CHECKS])
        state = f"{commands} passed" if self.is_verified else "not verified"
        news = {INTENT: f"Work on {project.name}", RESULT: f"{summary} ({state})"}
        write_resume(draft, news | ({NEXT: next_step} if next_step else {}))
        recorded = "This would be recorded" if dry_run else "Recorded"
        return "\n".join(filter(None, [f"{recorded} in {project.home}:", entry, problem]))

    def close(self) -> None:
        self._records.keep_shipped(Shipped(self._versions, self._last_run))

    def _details(self) -> list[str]:
        more = f" and {len(self.files) - _FILES} more" * (len(self.files) > _FILES)
        files = ", ".join(map(_as_code, self.files[:_FILES])) + more
        checks = [
            f"- {_as_code(run.command)} {_ENDINGS[run.passed]} ({escape(run.result)})"
            for run in self._checks[:_CHECKS]
        ]
        why = "the files changed after the last run" if self._has_runs else "no command was run"
        return [
            f"- Changed {files}" if files else "- No changed file is known",
            *(checks or [f"- Not verified, since {why}"]),
            *(
                f"- {_as_code(run.command)} failed earlier, and was not run again"
                for run in self._unmended[:_CHECKS]
            ),
        ]

    def _changed(self, codebase: Codebase) -> list[str]:
        """Since the last ship. Before the first, what was changed here or is not committed."""
        if last := self._records.shipped():
            return sorted({path for path, _ in last.versions.items() ^ self._versions.items()})
        standing = still_standing(Journal(codebase.root).done())
        ours = {
            path
            for one in standing
            if one.summary.startswith("code change")
            for path in one.changed
        }
        return sorted(ours | (git.uncommitted(codebase.root) & self._versions.keys()))


def _as_code(text: str) -> str:
    return f"`{clipped(text.encode(errors='replace').decode(), 120).replace('`', chr(39))}`"
