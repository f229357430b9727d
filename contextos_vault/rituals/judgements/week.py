"""Looking back on a week."""

from contextos_vault.editing.given_text import as_line, as_phrase
from contextos_vault.editing.sections import add_at_top
from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.text import without_prefix, words
from contextos_vault.rituals.activity import journals_between, notes_between, unwritten
from contextos_vault.rituals.days import DAY, sunday_of
from contextos_vault.rituals.journals import put_in_weekly
from contextos_vault.rituals.judgements.base import (
    Answer,
    Ask,
    Judgement,
    Material,
    fields,
    heading,
    list_of,
    text,
)
from contextos_vault.rituals.judgements.priorities import findings_of, written_to
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.journals import by_day
from contextos_vault.vault.generated import lines_of_block
from contextos_vault.vault.layout import WINS, Kind

WIN_CANDIDATE = "Win candidate"

_LISTS = {
    "wins": ("Went well", "Something that went well"),
    "stalls": ("Stalled", "Something that stalled"),
    "surprises": ("Surprise", "A surprise"),
    "patterns": ("Pattern", "A pattern across domains"),
    "carry_forward": ("Carry forward", "Something to carry into next week"),
    "drop": ("Drop", "Something to drop"),
}


class Reflect(Judgement):
    replaceable = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if not notes_between(run.snapshot, monday_of(run.day), sunday_of(run.day)):
            raise SkippedError("nothing was written that week")
        return [Topic(run.snapshot.today + 7 * DAY, about=str(monday_of(run.day)))]

    def ask(self, run: Run, step: StepRecord) -> Ask:
        material = findings_of(run)
        notes = notes_between(run.snapshot, monday_of(run.day), sunday_of(run.day))
        for number, (_, note) in enumerate(notes):
            share = min(1, 2 / (len(notes) - number))
            material.add_note(note, share=share, skip=unwritten(run.snapshot, note))
        lists = {name: list_of(asked, most=5) for name, (_, asked) in _LISTS.items()}
        prompt = f"Review the week of {monday_of(run.day)}: what was planned against what was done."
        return Ask(
            prompt, material, fields("summary", summary=text("The week in a sentence"), **lists)
        )

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        lines = [
            f"- {label}: {as_phrase(run.snapshot, said)}"
            for name, (label, _) in _LISTS.items()
            for said in answer.get(name, ())
        ]
        put_in_weekly(run, "Weekly Review", "reflection", [heading(run, "Looking back"), *lines])
        summary = as_line(run.snapshot, answer["summary"])
        path = put_in_weekly(run, "Weekly Summary", "summary", [heading(run, "In short"), summary])
        return [summary, *lines, written_to(run, path)]


class Wins(Judgement):
    for_person = True
    follows_answers = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if not (candidates := _candidates(run)):
            raise SkippedError("there is no win candidate so far")
        basis = tuple(digest(candidate, 5) for candidate in candidates)
        return [Topic(run.snapshot.today + 7 * DAY, about=str(monday_of(run.day)), basis=basis)]

    def ask(self, run: Run, step: StepRecord) -> Ask:
        material = Material(run.snapshot)
        material.add("Win candidates", "\n".join(f"- {said}" for said in _candidates(run)))
        win = fields(
            *("category", "what", "why"),
            what=text("What it was"),
            category=text("Its category, in a word", 40),
            why=text("Why it matters"),
        )
        prompt = (
            "Which of these are wins? Only the person decides: ask them, and add none of your own."
        )
        return Ask(prompt, material, fields("wins", wins=list_of("A win to keep", win)))

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        note, day = (
            run.draft.open(WINS, bundled("template")[WINS]),
            min(run.day, run.snapshot.today),
        )
        lines = [
            " · ".join(
                [
                    f"- {day}",
                    *(as_phrase(run.snapshot, win[k]) for k in ("category", "what", "why")),
                ]
            )
            for win in answer["wins"]
            if words(win["what"]) not in words(note.text)
        ]
        if not lines:
            return ["No win was added."]
        run.draft.write(note.path, add_at_top(note, lines))
        return [*lines, written_to(run, note.path)]


def _candidates(run: Run) -> list[str]:
    snapshot, monday = run.snapshot, monday_of(run.day)
    lines = [
        x for _, note in journals_between(snapshot, monday, sunday_of(monday)) for x in note.lines
    ]
    weekly = snapshot.note(by_day(snapshot, Kind.WEEKLY).get(monday, ""))
    pairs = (
        without_prefix(x).partition(": ") for x in (*lines, *lines_of_block(weekly, "reflection"))
    )
    labels = (WIN_CANDIDATE, _LISTS["wins"][0])
    return list(dict.fromkeys(said for label, _, said in pairs if label in labels and said))
