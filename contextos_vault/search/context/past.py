"""A domain as it stood on an earlier day: its key facts, and its log up to then."""

from datetime import date

from contextos_vault.markdown.note import Note
from contextos_vault.search.context.offers import Offer
from contextos_vault.search.context.plan import Category
from contextos_vault.search.index.passages import passages_of
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.fact_history import Timeline
from contextos_vault.vault.content.logs import log_entries
from contextos_vault.vault.snapshot import Snapshot


def offers_as_of(snapshot: Snapshot, domain: Domain, day: date) -> tuple[Offer, list[Offer]]:
    """The context's prose and questions are left out: nothing records what they said then."""
    link_to = snapshot.resolver.link_to
    values = Timeline(snapshot, domain).as_of(day)
    lines = [f"- {v.key}: {v.value}{' [confirm]' * v.unconfirmed}" for v in values]
    facts = Note(domain.context, "\n".join(["## Key Facts", *(lines or ["None on record."])]))
    label = f"as of {day}, from the log; edits by hand leave no record"
    context = Offer(
        facts,
        f"=== {link_to(domain.context)} ({label})",
        Category.CURRENT,
        passages_of(facts),
        facts.text,
    )
    log = snapshot.shareable(domain.log)
    if log is None:
        return context, []
    days = {
        number: entry.day
        for entry in log_entries(log)
        if entry.day and entry.day <= day
        for number in entry.section.lines
    }
    earlier = [passage for passage in passages_of(log) if passage.block.start in days]
    earlier.sort(key=lambda passage: days[passage.block.start], reverse=True)
    return context, [
        Offer(log, f"=== {link_to(log.path)} (up to {day})", Category.HISTORY, earlier)
    ]
