"""One distillation, from the evidence to the report."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from contextos_vault.distill.evidence import Evidence
from contextos_vault.distill.outcome import Outcome
from contextos_vault.distill.owners import distill_domain, distill_project
from contextos_vault.distill.report import Report
from contextos_vault.distill.settled import STRAYS, Books
from contextos_vault.distill.strays import list_strays, was_listed
from contextos_vault.distill.weekly import write_reports
from contextos_vault.edits.draft import Draft
from contextos_vault.errors import RefusedError
from contextos_vault.notes.dates import monday_of
from contextos_vault.vault.domains import Domain, Owner
from contextos_vault.vault.health import why_no_context
from contextos_vault.vault.journals import WEEK, last_closed_week
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.ledger import Ledger
from contextos_vault.vault.routing import Router
from contextos_vault.vault.task_list import overdue_tasks
from contextos_vault.vault.tokens import note_tokens

_DAY = timedelta(days=1)


def distill(
    draft: Draft,
    only: Sequence[Domain] = (),
    *,
    late: bool = False,
    just_said: bool = False,
    ends_the_week: bool = False,
) -> Report:
    """Distil the given domains, or every domain and live project.

    A `late` run closes the weeks that are over and leaves this one open. With `just_said`, all
    that is new was said this moment, so it outranks other values of the same day.
    """
    today, working = draft.snapshot.today, draft.snapshot.settings.working_days
    is_early = not ends_the_week and today.weekday() < max(working, default=0)
    link_to = draft.snapshot.resolver.link_to
    report = Report(today, link_to, is_partial=bool(only), is_late=late, is_early=is_early)
    return _Run(draft, only, report, just_said).run()


class _Run:
    def __init__(
        self, draft: Draft, only: Sequence[Domain], report: Report, just_said: bool
    ) -> None:
        self._draft = draft
        self._just_said = just_said
        self._start = draft.snapshot
        self._router = Router(self._start)
        self._closed = last_closed_week(self._start)
        private = [p for p in self._router.projects if self._start.is_private(p.home)]
        live = [p for p in self._router.projects if p.is_live and p not in private]
        self._claimants: set[Owner] = {*self._router.domains, *live, *private}  # the rest is stray
        self._owners: list[Owner] = list(only) or [*self._router.domains, *live]
        self._report = report

    def run(self) -> Report:
        report = self._report
        if not self._router.domains:
            report.notes.append("This vault has no domains to distil. `vault init` adds them.")
            return report
        outcomes = {owner: Outcome(owner.name) for owner in self._owners}
        ledgers = {o: ledger for o in self._owners if (ledger := self._ledger_of(o, outcomes[o]))}
        first = min((ledger.since for ledger in ledgers.values()), default=self._start.today)
        strays = Ledger(self._start, "unrouted", first)
        since = min(first, strays.since)
        opened = min(self._closed + WEEK, monday_of(report.today)) if self._closed else since
        taking = {o.home: ledger for o, ledger in ledgers.items() if not self._why_skipped(o)}
        taking |= {} if report.is_partial else {STRAYS: strays}
        homes = frozenset(owner.home for owner in self._claimants)
        evidence = Evidence(self._draft, self._router, Books(taking, homes, since, opened))
        report.notes += evidence.skipped
        for owner, outcome in outcomes.items():
            (report.domains if isinstance(owner, Domain) else report.projects).append(outcome)
            if ledger := ledgers.get(owner):
                self._distill_one(owner, ledger, evidence, strays, outcome)
        if not report.is_partial:
            items = evidence.of_none(self._claimants, strays.since)
            list_strays(self._draft, self._router, strays, items, report, opened)
        self._name_overdue(outcomes)
        write_reports(self._draft, report, self._closed, since)
        return report

    def _ledger_of(self, owner: Owner, outcome: Outcome) -> Ledger | None:
        kind = "domain" if isinstance(owner, Domain) else "project"
        ledger = Ledger(self._start, f"{kind}-{owner.name}", self._first_day(owner))
        try:
            # Saved even when the rest fails: closing the week would otherwise move the window.
            self._draft.write(ledger.path, ledger.text())
        except RefusedError as error:
            _skip(outcome, str(error))
            return None
        outcome.since = ledger.since
        return ledger

    def _first_day(self, owner: Owner) -> date:
        home = self._start.note(owner.home)
        updated = home.properties.date("updated") if home else None
        if self._closed:
            return min(self._closed + WEEK, self._start.today, (updated or date.max - _DAY) + _DAY)
        # With no closed week to go by, the day of `updated` counts: a new vault's first day.
        return min(updated, self._start.today) if updated else date(1970, 1, 1)

    def _why_skipped(self, owner: Owner) -> str | None:
        return why_no_context(self._start, owner) if isinstance(owner, Domain) else None

    def _distill_one(
        self, owner: Owner, ledger: Ledger, evidence: Evidence, strays: Ledger, outcome: Outcome
    ) -> None:
        draft = self._draft
        if reason := self._why_skipped(owner):
            _skip(outcome, reason)
            return
        paths = (owner.home, *([owner.log] if isinstance(owner, Domain) else []))
        before = [draft.snapshot.note(path) for path in paths]
        outcome.tokens_before = note_tokens(draft.open(owner.home))
        try:
            with draft.all_or_nothing():
                taken = map(evidence.finished.whole, ledger.take(evidence.of(owner, ledger.since)))
                new = (item for item in taken if not was_listed(strays, item))
                items = [replace(item, is_latest=self._just_said) for item in new]
                if isinstance(owner, Domain):
                    distill_domain(draft, owner, items, outcome)
                else:
                    distill_project(draft, owner, items, outcome)
                draft.write(ledger.path, ledger.text())
        except RefusedError as error:
            _skip(outcome, str(error))
        outcome.changed = before != [draft.snapshot.note(path) for path in paths]
        outcome.tokens_after = note_tokens(draft.open(owner.home))
        limit = self._start.settings.context_limit
        if isinstance(owner, Domain) and outcome.tokens_after > limit:
            outcome.notes.append(f"Still over its limit of {limit:,} tokens. Shorten it.")

    def _name_overdue(self, outcomes: dict[Owner, Outcome]) -> None:
        snapshot = self._draft.snapshot
        for task in overdue_tasks(snapshot):
            owners = self._router.route(self._draft.open(TASKS), [task.line]) & outcomes.keys()
            elsewhere = [] if self._report.is_partial else [self._report.overdue]
            for overdue in [outcomes[owner].overdue for owner in owners] or elsewhere:
                overdue.append(f"{task.title} (due {task.due})")


def _skip(outcome: Outcome, reason: str) -> None:
    outcome.skipped, outcome.deeds, outcome.unreviewed = True, [], 0
    outcome.notes = [f"Not distilled: {reason.rstrip('.')}."]
