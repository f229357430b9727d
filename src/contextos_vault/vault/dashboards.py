"""Where a domain's dashboard has drifted from its context."""

from contextos_vault.vault.domains import Domain
from contextos_vault.vault.facts import Fact, comparable, facts_in, key_facts
from contextos_vault.vault.snapshot import Snapshot


def contradictions(snapshot: Snapshot, domain: Domain) -> list[tuple[Fact, list[Fact]]]:
    """Each fact on the dashboard that the context gives otherwise, with the context's values."""
    dashboard, context = snapshot.note(domain.dashboard), snapshot.note(domain.context)
    if not dashboard or not context:
        return []
    vocabulary = snapshot.settings.vocabulary
    standing: dict[str, list[Fact]] = {}
    for fact in key_facts(context, vocabulary):
        standing.setdefault(fact.name, []).append(fact)
    glance = vocabulary.find(dashboard, "current_state")
    return [
        (shown, standing[shown.name])
        for shown in facts_in(dashboard, glance)
        if shown.name in standing and (glance or not shown.in_table)
        if all(comparable(fact.value) != comparable(shown.value) for fact in standing[shown.name])
    ]
