"""Name a ritual's steps for a person, to whom their ids say nothing."""

from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.records import StepRecord
from contextos_vault.rituals.run import Run
from contextos_vault.vault.snapshot import Snapshot

_JUDGEMENT_TITLES = {
    "filing": "File your notes",
    "focus": "Choose today's focus",
    "route": "Sort the inbox",
    "session": "Sum up a session",
    "priorities": "Choose tomorrow's priorities",
    "plan": "Plan the week",
    "review": "Review",
    "reflect": "Look back on the week",
    "wins": "Choose the wins to keep",
    "digest": "Digest a transcript",
    "prepare": "Prepare a meeting",
    "what-mattered": "Say what mattered in a meeting",
}


def step_name(run: Run, step: StepRecord) -> str:
    """Return what a message calls a step: its title for a person, and otherwise its id."""
    return f'"{step_title(run.snapshot, step)}"' if run.answerer is Answerer.PERSON else step.id


def step_title(snapshot: Snapshot, step: StepRecord) -> str:
    """Return what a step asks and what it asks about, such as "Review: sales"."""
    title = _JUDGEMENT_TITLES.get(step.judgement) or step.id.rpartition(".")[2]
    if step.topic is None:
        return title
    subjects = [step.topic.name.replace("project-", "project ", 1)]
    # A review's name says which note it is about.
    if step.judgement != "review" and (note := snapshot.note(step.topic.about)):
        subjects.insert(0, snapshot.redact(note.name))
    subject = ", ".join(filter(None, subjects))
    return f"{title}: {subject}" if subject else title
