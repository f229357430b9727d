"""Where a domain's dashboard has drifted from its context."""

from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.facts import Fact, comparable, facts_in, key_facts
from contextos_vault.vault.snapshot import Snapshot


def contradictions(snapshot: Snapshot, domain: Domain) -> list[tuple[Fact, list[Fact]]]:
    """Each fact on the dashboard that the context gives otherwise, with the context's values."""
    dashboard, context = snapshot.note(domain.dashboard), snapshot.note(domain.context)
    if not dashboard or not context:
        return []
    dashboard, context = snapshot.mask(dashboard), snapshot.mask(context)
    vocabulary = snapshot.settings.vocabulary
    standing: dict[str, list[Fact]] = {}
    for fact in key_facts(context, vocabulary):
        if not fact.parent:
            standing.setdefault(fact.name, []).append(fact)
    glance = vocabulary.find(dashboard, "current_state")
    return [
        (shown, standing[shown.name])
        for shown in facts_in(dashboard, glance)
        if shown.name in standing and (glance or not shown.in_table)
        # Under a bullet or a sub-heading, the key is about something else.
        if not shown.parent and (not glance or shown.scope == glance.start)
        if all(comparable(fact.value) != comparable(shown.value) for fact in standing[shown.name])
    ]
