"""Writing what the earlier steps found into a journal."""

from contextos_vault.editing.journals import open_daily
from contextos_vault.rituals.actions import journals
from contextos_vault.rituals.journals import BRIEFING, put_in_daily, put_in_weekly
from contextos_vault.rituals.run import Done, Run
from contextos_vault.vault.content.generated import block_named


def journal(run: Run) -> Done:
    note = open_daily(run.draft, run.day)
    section = run.snapshot.settings.vocabulary.find(note, "rollover")
    rolled = run.parts.get(journals.TITLE) if section else None
    if rolled and section and (rolled.lines or block_named(note, "rollover")):
        put_in_daily(run, section.title, "rollover", rolled.lines)
    is_briefing = run.scene.ritual == "morning" and not run.step.section
    title, name = (BRIEFING, "briefing") if is_briefing else _place(run)
    return Done(put_in_daily(run, title, name, _lines(run, journals.TITLE if rolled else "")))


def weekly_journal(run: Run) -> Done:
    path = put_in_weekly(run, *_place(run), _lines(run))
    return Done(path, remarks=[f"Written to {run.link_to(path)}."])


def _place(run: Run) -> tuple[str, str]:
    ritual = run.scene.ritual
    title = run.step.section or ritual.replace("-", " ").capitalize()
    return title, f"ritual-{'-'.join(ritual.split())}"


def _lines(run: Run, without: str = "") -> list[str]:
    late = [f"Written late, on {run.snapshot.today}.", ""] if run.scene.late else []
    return [*late, *(run.lines(without, whole=True) or ["Nothing to report."])]
