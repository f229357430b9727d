"""Report how things stand: signals, domains, alarms, and what waits for an answer."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import date

from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import first_iso_date
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import counted, escape
from contextos_vault.rituals.days import DAY, last_active_day
from contextos_vault.rituals.events import events_between
from contextos_vault.rituals.propagate import domains_among, domains_of
from contextos_vault.rituals.questions import current_record
from contextos_vault.rituals.records import RunRecord, recent_runs
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.rituals.signals import signals_since
from contextos_vault.rituals.titles import step_title
from contextos_vault.vault.content.conflicts import conflict_reminders
from contextos_vault.vault.content.domains import domain_at, is_unused, public_domains
from contextos_vault.vault.content.hidden import hidden_text_reminders
from contextos_vault.vault.content.inbox import inbox_items
from contextos_vault.vault.content.journals import find_gaps
from contextos_vault.vault.content.private_entries import lost_private_alarm
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.statements import tokens_to_retire
from contextos_vault.vault.content.status import domain_health
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.conventions import unfollowed_conventions

_MAX_SIGNALS = 5  # shown in the output; the journal has more
_MAX_IN_JOURNAL = 50
_MAX_RUNS = 3
_SIGNALS_KEY = "signals"  # in `RunRecord.memo`: the codes of the signals that a run showed


def report_signals(run: Run) -> ActionResult:
    """Report the news from mail, chat and trackers that no earlier run has shown."""
    if run.invocation.late:
        raise SkippedError("the briefing has them")
    since = run.day if run.invocation.ritual == "eod" else last_active_day(run.snapshot, run.day)
    others = (r for r in recent_runs(run.snapshot)[0] if r.id != run.record.id)
    earlier = (r for r in others if r.day < run.day or run.invocation.ritual == "eod")
    already_shown = {
        code for record in earlier for code in record.memo.get(_SIGNALS_KEY, "").split()
    }
    new = [signal for signal in signals_since(run, since) if signal.code not in already_shown]
    lines = [
        f"- {run.link_to(s.domain.dashboard, label=s.domain.name) if s.domain else 'No domain'}"
        f" · {s.text}"
        for s in new[:_MAX_IN_JOURNAL]
    ]
    shown, overflow = lines[:_MAX_SIGNALS], lines[_MAX_SIGNALS:]
    if overflow:
        shown.append(f"- and {len(new) - _MAX_SIGNALS} more, in the journal")
    if len(new) > _MAX_IN_JOURNAL:
        overflow.append(f"- and {len(new) - _MAX_IN_JOURNAL} more, in the sources themselves")
    run.record.memo[_SIGNALS_KEY] = " ".join(signal.code for signal in new[:_MAX_IN_JOURNAL])
    part = OutputSection("Signals", shown, overflow=overflow)
    return ActionResult(f"{counted(len(new), 'signal')} since {since}", [part])


def suggest_focus(run: Run) -> ActionResult:
    """Name the domain that has the most meetings and pressing tasks today."""
    snapshot = run.snapshot
    router = Router(snapshot)
    task_list = snapshot.note(snapshot.layout.tasks) or Note(snapshot.layout.tasks, "")
    loads: dict[str, Counter[str]] = {}
    for task in open_tasks(snapshot):
        if task.due and task.due <= run.day + DAY:
            for domain in domains_among(snapshot, router.route(task_list, [task.line])):
                loads.setdefault(domain.name, Counter())["pressing task"] += 1
    with suppress(SkippedError):
        for event in events_between(run, run.day, run.day):
            if event.note and (note := snapshot.note(event.note)):
                for domain in domains_of(snapshot, note):
                    loads.setdefault(domain.name, Counter())["meeting"] += 1
    if not loads:
        raise SkippedError("no domain has a meeting or a pressing task")
    name = max(loads, key=lambda name: (loads[name].total(), loads[name]["pressing task"]))
    why = " and ".join(counted(number, noun) for noun, number in loads[name].items())
    return ActionResult(
        name, [OutputSection("Suggested focus", [f"{name}, which has {why}."], inline=True)]
    )


def report_domains(run: Run) -> ActionResult:
    """Report each domain's age, unread passages and lines to confirm."""
    snapshot = run.snapshot
    health = [
        domain
        for domain in domain_health(snapshot)
        if domain.unreviewed or not is_unused(snapshot, domain_at(snapshot, domain.name))
    ]
    if not health:
        raise SkippedError("the vault has no domains in use")
    # The alarms name the stale ones, so those are listed only if there is more to say.
    shown = (d for d in health if not d.stale or d.unreviewed or d.confirms)
    queue = unread_queue(snapshot)
    # An adopted vault's contexts are copies of older notes, however new their dates are.
    caveat = ", backlog not filed" if queue.is_adopted and queue.backlog else ""
    lines = [f"- {d.name}: {d.describe(d.age + caveat, 'unread', 'confirms')}" for d in shown]
    return ActionResult(counted(len(health), "domain"), [OutputSection("Domains", lines)])


def report_alarms(run: Run) -> ActionResult:
    """Report sync conflicts, unread passages, full or stale contexts, hidden text and gaps."""
    snapshot = run.snapshot
    gaps = find_gaps(snapshot, ignore_today=True)
    where = Message("; see ", Hint.VALIDATE)
    lines = [*OutputSection.listing("", conflict_reminders(snapshot), 3, where).lines]
    if exposed := lost_private_alarm(snapshot):
        lines.insert(0, Message("- ", exposed))
    queue = unread_queue(snapshot)
    if queue.passages:
        asked = f", {len(queue.questions)} with a question for you" if queue.questions else ""
        alarm = f"- The contexts may be outdated: {queue.summary}{asked}. "
        lines.append(Message(alarm, Hint.ASK_TO_FILE, "."))
    if queue.is_adopted and queue.backlog:
        earlier = counted(len(queue.backlog), "passage")
        alarm = f"- Not in the contexts yet: a backlog of {earlier} from before the set-up. "
        lines.append(Message(alarm, Hint.FILE_BACKLOG, "."))
    lines += [f"- {problem}" for problem in queue.problems[:1]]
    if full := [d.name for d in public_domains(snapshot) if tokens_to_retire(snapshot, d)]:
        limit = f"{snapshot.settings.context_limit:,} tokens"
        lines.append(
            f"- Near or over the limit of {limit}: {', '.join(full)}. "
            "The end of the week asks what to retire."
        )
    lines += [Message("- ", note) for note in hidden_text_reminders(snapshot)]
    if stale := [domain.name for domain in domain_health(snapshot) if domain.stale]:
        days = snapshot.settings.stale_days["context"]
        lines.append(f"- Stale (over {days} days): {', '.join(stale)}.")
    if gaps.journal_alarm:
        lines.append(f"- {gaps.journal_alarm}")
    if gaps.week_alarm:
        lines.append(Message(f"- {gaps.week_alarm} Run ", Hint.RUN_EOW, "."))
    for case in unfollowed_conventions(snapshot):
        # The problem may name today's journal, so it is the fix that stays the same each day.
        if run.is_new_advice(case.problem.partition(" ")[0] + case.fix):
            lines.append(f"- {case}")
    return ActionResult(counted(len(lines), "alarm"), [OutputSection("Alarms", lines)])


def report_waiting(run: Run) -> ActionResult:
    """Report the unfinished runs and the inbox's items.

    Of this run, only the rituals that it called are counted, since its own questions follow anyway.
    """
    records, problems = recent_runs(run.snapshot)
    caught_up = replace(run.record, steps=[step for step in run.record.steps if step.scene])
    by_id = {record.id: record for record in (*records, caught_up)}
    runs = {run_id: _what_waits(run, record) for run_id, record in by_id.items()}
    texts = [f"{run_id} ({left})" for run_id, left in sorted(runs.items(), key=_by_day) if left]
    more = f" and {len(texts) - _MAX_RUNS} more" if len(texts) > _MAX_RUNS else ""
    lines: list[str] = []
    if texts:
        lines.append(Message(Hint.ANSWER_RUNS.of(", ".join(texts[:_MAX_RUNS]) + more), "."))
    if items := inbox_items(run.snapshot):
        asked = sum(item.awaits_reply for item in items)
        line = f"{counted(len(items), 'item')} in {run.link_to(run.snapshot.layout.inbox)}"
        lines.append(f"{line}, {asked} with a question for you." if asked else f"{line}.")
    run.notices += problems[:1]
    return ActionResult(counted(len(texts), "run"), [OutputSection("Waiting", lines, inline=True)])


def _what_waits(run: Run, stored: RunRecord) -> str:
    """Return what a run still needs. One or two questions go by their titles, not by their ids."""
    record = current_record(run.draft, stored)
    steps = record.steps_on(run.snapshot.today)
    waiting = [step for step in steps if step.status == "waiting"]
    if len(waiting) > 2 or any(step.status == "failed" for step in steps):
        return record.unfinished(run.snapshot.today)
    return "; ".join(escape(step_title(run.snapshot, step)) for step in waiting)


def _by_day(run: tuple[str, str]) -> tuple[date, str]:
    """Return the sort key of a run's id and description: its date, then its id."""
    return first_iso_date(run[0]) or date.min, run[0]
