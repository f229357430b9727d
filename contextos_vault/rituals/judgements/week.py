"""Ask for a review of the week, and for the wins to keep."""

from contextos_vault.editing.given_text import escape_line, escape_phrase
from contextos_vault.editing.sections import add_at_top
from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.text import without_prefix, words
from contextos_vault.rituals.days import (
    DAY,
    journals_between,
    notes_between,
    sunday_of,
    template_lines,
)
from contextos_vault.rituals.journals import put_in_weekly
from contextos_vault.rituals.judgements.base import (
    Answer,
    Judgement,
    Material,
    QuestionParts,
    block_heading,
    list_field,
    material_with_findings,
    object_schema,
    text_field,
    written_to,
)
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.journals import notes_by_day
from contextos_vault.vault.generated import lines_of_block
from contextos_vault.vault.layout import WINS, Kind

WIN_CANDIDATE = "Win candidate"

# For each list in the answer: its label in the journal, and its description in the schema.
_REFLECTION_LISTS = {
    "wins": ("Went well", "Something that went well"),
    "stalls": ("Stalled", "Something that stalled"),
    "surprises": ("Surprise", "A surprise"),
    "patterns": ("Pattern", "A pattern across domains"),
    "carry_forward": ("Carry forward", "Something to carry into next week"),
    "drop": ("Drop", "Something to drop"),
}


class ReflectJudgement(Judgement):
    """Asks how the week went, and writes the review and summary in the weekly journal."""

    is_replaceable = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if not notes_between(run.snapshot, monday_of(run.day), sunday_of(run.day)):
            raise SkippedError("nothing was written that week")
        return [Topic(run.snapshot.today + 7 * DAY, about=str(monday_of(run.day)))]

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        material = material_with_findings(run)
        notes = notes_between(run.snapshot, monday_of(run.day), sunday_of(run.day))
        for number, (_, note) in enumerate(notes):
            share = min(1, 2 / (len(notes) - number))
            material.add_note(note, share=share, skip=template_lines(run.snapshot, note))
        lists = {
            name: list_field(description, most=5)
            for name, (_, description) in _REFLECTION_LISTS.items()
        }
        prompt = f"Review the week of {monday_of(run.day)}: what was planned against what was done."
        return QuestionParts(
            prompt,
            material,
            object_schema("summary", summary=text_field("The week in a sentence"), **lists),
        )

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        lines = [
            f"- {label}: {escape_phrase(run.snapshot, text)}"
            for name, (label, _) in _REFLECTION_LISTS.items()
            for text in answer.get(name, ())
        ]
        put_in_weekly(
            run, "Weekly Review", "reflection", [block_heading(run, "Looking back"), *lines]
        )
        summary = escape_line(run.snapshot, answer["summary"])
        path = put_in_weekly(
            run, "Weekly Summary", "summary", [block_heading(run, "In short"), summary]
        )
        return [summary, *lines, written_to(run, path)]


class WinsJudgement(Judgement):
    """Asks the user which of the week's candidates are wins, and adds those to the list of wins."""

    for_person = True
    depends_on_answers = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if not (candidates := _win_candidates(run)):
            raise SkippedError("there is no win candidate so far")
        basis = tuple(digest(candidate, 5) for candidate in candidates)
        return [Topic(run.snapshot.today + 7 * DAY, about=str(monday_of(run.day)), basis=basis)]

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        material = Material(run.snapshot)
        material.add("Win candidates", "\n".join(f"- {text}" for text in _win_candidates(run)))
        win = object_schema(
            "category",
            "what",
            "why",
            what=text_field("What it was"),
            category=text_field("Its category, in a word", 40),
            why=text_field("Why it matters"),
        )
        prompt = (
            "Which of these are wins? Only the person decides: ask them, and add none of your own."
        )
        return QuestionParts(
            prompt, material, object_schema("wins", wins=list_field("A win to keep", win))
        )

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        note = run.draft.open(run.snapshot.layout.wins, bundled("template")[WINS])
        day = min(run.day, run.snapshot.today)
        lines = []
        for win in answer["wins"]:
            if words(win["what"]) not in words(note.text):
                parts = [
                    escape_phrase(run.snapshot, win[key]) for key in ("category", "what", "why")
                ]
                lines.append(" · ".join([f"- {day}", *parts]))
        if not lines:
            return ["No win was added."]
        run.draft.write(note.path, add_at_top(note, lines))
        return [*lines, written_to(run, note.path)]


def _win_candidates(run: Run) -> list[str]:
    """Return what the week's journals call a win candidate, and what its review says went well."""
    snapshot = run.snapshot
    monday = monday_of(run.day)
    lines = [
        line
        for _, note in journals_between(snapshot, monday, sunday_of(monday))
        for line in note.lines
    ]
    weekly = snapshot.note(notes_by_day(snapshot, Kind.WEEKLY).get(monday, ""))
    pairs = (
        without_prefix(line).partition(": ")
        for line in (*lines, *lines_of_block(weekly, "reflection"))
    )
    labels = (WIN_CANDIDATE, _REFLECTION_LISTS["wins"][0])
    return list(dict.fromkeys(text for label, _, text in pairs if label in labels and text))
