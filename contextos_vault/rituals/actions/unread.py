"""The actions that go with filing: taking the marked lines, and saying what is unread."""

from contextos_vault.editing.distill.run import distill
from contextos_vault.editing.unread import migrate_review_lists
from contextos_vault.markdown.text import counted
from contextos_vault.rituals.propagate import deeds_in, open_owners
from contextos_vault.rituals.run import Done, Part, Run
from contextos_vault.vault.content.items import ItemKind
from contextos_vault.vault.content.unread import unread_queue

_MAX_QUESTIONS = 3


def markers(run: Run) -> Done:
    """Distil the domains and projects for which marked lines wait, since those need no reader."""
    migrate_review_lists(run.draft)
    marked = (p for p in unread_queue(run.snapshot).passages if p.kind is not ItemKind.PROSE)
    homes = {home for passage in marked for home in passage.homes}
    owners = [owner for owner in open_owners(run.snapshot) if owner.home in homes]
    deeds = deeds_in(distill(run.draft, owners)) if owners else []
    remarks = [f"Filed by their markers: {'; '.join(deeds)}."] if deeds else []
    return Done(", ".join(owner.name for owner in owners) or "none waiting", remarks=remarks)


def unread(run: Run) -> Done:
    queue = unread_queue(run.snapshot)
    lines = [f"- {queue.summary}." if queue.passages else "- Nothing is unread."]
    lines += [f"- {problem}" for problem in queue.problems[:_MAX_QUESTIONS]]
    if queue.backlog:
        older = counted(len(queue.backlog), "passage")
        lines.append(
            f'- From before the vault was set up: {older}. Say "file my backlog" for those.'
        )
    asked = [p for p in queue.passages if p.id in queue.questions]
    questions = [f"{run.link_to(p.path)}: {queue.questions[p.id]}" for p in asked]
    parts = [Part("Unread", lines), Part.listing("Questions for you", questions, _MAX_QUESTIONS)]
    return Done(counted(len(queue.passages), "passage"), parts)
