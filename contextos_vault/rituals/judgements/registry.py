"""The steps that need a reader, by the names that a spec uses."""

from contextos_vault.rituals.judgements.base import Judgement
from contextos_vault.rituals.judgements.custom import OwnPrompt
from contextos_vault.rituals.judgements.digest import Digest
from contextos_vault.rituals.judgements.filing import FilePassages
from contextos_vault.rituals.judgements.meeting import Prepare, WhatMattered
from contextos_vault.rituals.judgements.priorities import Focus, Plan, Priorities
from contextos_vault.rituals.judgements.review import Review
from contextos_vault.rituals.judgements.route import Route
from contextos_vault.rituals.judgements.session import Session
from contextos_vault.rituals.judgements.week import Reflect, Wins
from contextos_vault.rituals.records import StepRecord

JUDGEMENTS: dict[str, Judgement] = {
    "filing": FilePassages(),
    "focus": Focus(),
    "priorities": Priorities(),
    "plan": Plan(),
    "route": Route(),
    "session": Session(),
    "review": Review(),
    "reflect": Reflect(),
    "wins": Wins(),
    "digest": Digest(),
    "prepare": Prepare(),
    "what-mattered": WhatMattered(),
}


def judgement_of(step: StepRecord) -> Judgement:
    return JUDGEMENTS.get(step.judgement) or OwnPrompt()
