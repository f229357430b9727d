"""How things stand: signals, domains, alarms, and what waits for an answer."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import date

from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import first_iso_date
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import counted
from contextos_vault.rituals.days import DAY, last_looked
from contextos_vault.rituals.events import events_between
from contextos_vault.rituals.propagate import domains_among, domains_of, open_domains
from contextos_vault.rituals.questions import as_it_stands, unfinished_runs
from contextos_vault.rituals.records import recent_runs
from contextos_vault.rituals.run import Done, Part, Run, SkippedError
from contextos_vault.rituals.signals import signals_since
from contextos_vault.vault.content.inbox import inbox_items
from contextos_vault.vault.content.journals import find_gaps
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.statements import tokens_to_retire
from contextos_vault.vault.content.status import DomainHealth, domain_health, hidden_notes
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.layout import INBOX, TASKS

_MAX_SIGNALS = 5
_MAX_KEPT = 50
_MAX_RUNS = 3
_SHOWN = "signals"  # the key in a run's memo


def signals(run: Run) -> Done:
    """What another run has shown already is left out."""
    if run.scene.late:
        raise SkippedError("the briefing has them")
    since = run.day if run.scene.ritual == "eod" else last_looked(run.snapshot, run.day)
    others = (r for r in recent_runs(run.snapshot)[0] if r.id != run.record.id)
    earlier = (r for r in others if r.day < run.day or run.scene.ritual == "eod")
    told = {code for record in earlier for code in record.memo.get(_SHOWN, "").split()}
    new = [signal for signal in signals_since(run, since) if signal.code not in told]
    lines = [
        f"- {run.link_to(s.domain.dashboard, label=s.domain.name) if s.domain else 'No domain'}"
        f" · {s.text}"
        for s in new[:_MAX_KEPT]
    ]
    shown, overflow = lines[:_MAX_SIGNALS], lines[_MAX_SIGNALS:]
    if overflow:
        shown.append(f"- and {len(new) - _MAX_SIGNALS} more, in the journal")
    if len(new) > _MAX_KEPT:
        overflow.append(f"- and {len(new) - _MAX_KEPT} more, which `vault sources read` shows")
    run.record.memo[_SHOWN] = " ".join(signal.code for signal in new[:_MAX_KEPT])
    part = Part("Signals", shown, overflow=overflow)
    return Done(f"{counted(len(new), 'signal')} since {since}", [part])


def suggestion(run: Run) -> Done:
    """The domain with the most at stake today. Its tasks and meetings are not listed again."""
    snapshot, router = run.snapshot, Router(run.snapshot)
    task_list = snapshot.note(TASKS) or Note(TASKS, "")
    loads: dict[str, Counter[str]] = {}
    for task in (t for t in open_tasks(snapshot) if t.due and t.due <= run.day + DAY):
        for domain in domains_among(snapshot, router.route(task_list, [task.line])):
            loads.setdefault(domain.name, Counter())["pressing task"] += 1
    with suppress(SkippedError):
        paths = (event.note for event in events_between(run, run.day, run.day) if event.note)
        for note in filter(None, map(snapshot.note, paths)):
            for domain in domains_of(snapshot, note):
                loads.setdefault(domain.name, Counter())["meeting"] += 1
    if not loads:
        raise SkippedError("no domain has a meeting or a pressing task")
    name = max(loads, key=lambda name: (loads[name].total(), loads[name]["pressing task"]))
    why = " and ".join(counted(number, noun) for noun, number in loads[name].items())
    return Done(name, [Part("Suggested focus", [f"{name}, which has {why}."], inline=True)])


def domain_lines(run: Run) -> Done:
    health = domain_health(run.snapshot)
    if not health:
        raise SkippedError("the vault has no domains")
    lines = [f"- {domain.name}: {_state(domain)}" for domain in health]
    return Done(counted(len(health), "domain"), [Part("Domains", lines)])


def alarms(run: Run) -> Done:
    snapshot = run.snapshot
    gaps, lines = find_gaps(snapshot, ignore_today=True), []
    queue = unread_queue(snapshot)
    if queue.passages:
        asked = f", {len(queue.questions)} with a question for you" if queue.questions else ""
        lines.append(
            f'- The contexts may be outdated: {queue.summary}{asked}. Say "file my notes".'
        )
    lines += [f"- {problem}" for problem in queue.problems[:1]]
    if full := [d.name for d in open_domains(snapshot) if tokens_to_retire(snapshot, d)]:
        limit = f"{snapshot.settings.context_limit:,} tokens"
        lines.append(
            f"- Near or over the limit of {limit}: {', '.join(full)}. "
            "The end of the week asks what to retire."
        )
    lines += [f"- {note}" for note in hidden_notes(snapshot)]
    if stale := [domain.name for domain in domain_health(snapshot) if domain.stale]:
        days = snapshot.settings.stale_days["context"]
        lines.append(f"- Stale (over {days} days): {', '.join(stale)}.")
    if gaps.journal_alarm:
        lines.append(f"- {gaps.journal_alarm}")
    if gaps.week_alarm:
        lines.append(Message(f"- {gaps.week_alarm} Run ", Hint.RUN_EOW, "."))
    return Done(counted(len(lines), "alarm"), [Part("Alarms", lines)])


def waiting(run: Run) -> Done:
    """Of this run, only what it caught up on: its own questions are plain to see."""
    runs, problems = unfinished_runs(run.draft)
    caught_up = replace(run.record, steps=[step for step in run.record.steps if step.scene])
    left = as_it_stands(run.draft, caught_up).unfinished(run.snapshot.today)
    runs[run.record.id] = left and f"{left} from catching up"
    texts = [f"{run_id} ({left})" for run_id, left in sorted(runs.items(), key=_by_day) if left]
    more = f" and {len(texts) - _MAX_RUNS} more" * (len(texts) > _MAX_RUNS)
    lines: list[str] = []
    if texts:
        lines.append(Message(f"{', '.join(texts[:_MAX_RUNS])}{more}: ", Hint.ANSWER, "."))
    if items := inbox_items(run.snapshot):
        asked = sum(item.awaits_reply for item in items)
        line = f"{counted(len(items), 'item')} in {run.link_to(INBOX)}"
        lines.append(f"{line}, {asked} with a question for you." if asked else f"{line}.")
    run.notices += problems[:1]
    return Done(counted(len(texts), "run"), [Part("Waiting", lines, inline=True)])


def _by_day(run: tuple[str, str]) -> tuple[date, str]:
    return first_iso_date(run[0]) or date.min, run[0]


def _state(domain: DomainHealth) -> str:
    if domain.problem:
        return domain.problem
    parts = [domain.age]
    if domain.unreviewed:
        parts.append(f"{domain.unreviewed} unread")
    if domain.confirms:
        parts.append(f"{domain.confirms} to confirm")
    return ", ".join(parts)
