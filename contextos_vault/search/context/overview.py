"""The map: what there is to load, and what it would cost."""

from collections.abc import Iterator

from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted
from contextos_vault.search.context.results import Context, Omitted
from contextos_vault.vault.content.domains import domain_at
from contextos_vault.vault.content.health import DomainHealth, domain_health
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

_TITLE = Message("Domains (load one with ", Hint.DOMAIN_OPTION, ", or ask a question):\n")


def domain_map(snapshot: Snapshot, budget: int, room: int, lead: str = "") -> Context:
    health = domain_health(snapshot)
    if not health:
        notes = counted(len(snapshot.index.kinds), "note")
        text = f"{lead}This vault has {notes} and no domains. A query loads what fits it.\n"
        return Context(text, count_tokens(text), budget)
    lead = unread_queue(snapshot).warning + lead
    texts = ((shown, Message(lead, _TITLE, body)) for shown, body in _versions(health))
    shown, text = next(pair for pair in texts if count_tokens(pair[1]) <= room)
    paths = (domain_at(snapshot, domain.name).context for domain in health[shown:])
    omitted = tuple(Omitted(path, "its line did not fit the budget") for path in paths)
    return Context(text, count_tokens(text), budget, omitted=omitted)


def _versions(health: list[DomainHealth]) -> Iterator[tuple[int, str]]:
    """Ever shorter maps, each with how many domains keep their line. The last fits any budget."""
    lines, names = list(map(_line, health)), [domain.name for domain in health]
    yield len(lines), "".join(lines)
    for shown in reversed(range(len(lines))):
        yield shown, f"{''.join(lines[:shown])}Also: {', '.join(names[shown:])}.\n"
    for named in reversed(range(1, len(names))):
        yield 0, f"{', '.join(names[:named])} and {len(names) - named} more.\n"
    yield 0, f"{counted(len(names), 'domain')}; a larger budget names them.\n"


def _line(domain: DomainHealth) -> str:
    if domain.problem:
        return f"- {domain.name}: {domain.problem}\n"
    parts = [domain.age + (" (stale)" if domain.stale else ""), f"{domain.tokens} tokens"]
    if domain.unreviewed:
        parts.append(f"{domain.unreviewed} unread")
    return f"- {domain.name}: {', '.join(parts)}\n"
