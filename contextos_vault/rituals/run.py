"""Define the state that a ritual's steps share, and what an action returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from contextos_vault.editing.draft import Draft
from contextos_vault.hints import Hint, Message, join_messages
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import clipped, escape, plain, trim_blank
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.records import RitualInvocation, RunRecord, recent_runs
from contextos_vault.rituals.source_reader import RitualSources
from contextos_vault.vault.content.ritual_specs import Step
from contextos_vault.vault.snapshot import Snapshot

DATED_KEY = "dated"  # set in `RunRecord.memo` when the caller chose the day

_ADVICE_KEY = "advice"  # in `RunRecord.memo`: the codes of the set-up advice that applied to a run
_DAILY_RITUALS = ("morning", "eod")


class SkippedError(Exception):
    """Signals that a step has nothing to do. The message says why."""


@dataclass(frozen=True)
class OutputSection:
    """Holds one titled section of a ritual's output. One with no lines is not shown."""

    title: str
    lines: Sequence[str]
    inline: bool = False  # short enough to follow its title
    overflow: Sequence[str] = ()  # for the journal alone, where it is folded away

    @classmethod
    def listing(
        cls, title: str, texts: Sequence[str], limit: int, where: str = ""
    ) -> "OutputSection":
        """Return a section of bullets, in which the texts past `limit` are only counted.

        `where` follows the count, and says where to find them. One extra text is shown, since its
        count would take a line too.
        """
        if len(texts) > limit + 1:
            texts = [*texts[:limit], Message(f"and {len(texts) - limit} more", where)]
        return cls(title, [Message("- ", text) for text in texts])


@dataclass(frozen=True)
class ActionResult:
    """Holds what an action reports."""

    detail: str  # a few words for the record
    parts: Sequence[OutputSection] = ()  # each replaces any earlier section of the same title
    remarks: Sequence[str] = ()  # true of this run alone, so not for the journal


@dataclass
class Run:
    """Holds the state that the steps of one ritual invocation share."""

    draft: Draft
    record: RunRecord
    invocation_id: str = ""  # the step that called this ritual, or "" for the one started
    answerer: Answerer = Answerer.ASSISTANT
    text_is_shown: bool = False  # the answerer has the run's own text, so no question repeats it
    step: Step = field(default_factory=lambda: Step(""))  # the one being run
    parts: dict[str, OutputSection] = field(default_factory=dict)  # the output so far, by title
    notices: list[str] = field(default_factory=list)  # shown first: what could not be read or done
    remarks: list[str] = field(default_factory=list)  # shown last, and never in the journal

    def __post_init__(self) -> None:
        self.sources = RitualSources(self.draft.original)
        self.checked_from = self.draft.snapshot  # an answer may add no error to this

    @property
    def snapshot(self) -> Snapshot:
        return self.draft.snapshot

    @property
    def invocation(self) -> RitualInvocation:
        return self.record.scenes[self.invocation_id]

    @property
    def day(self) -> date:
        """Return the day that the ritual is for, which is not today when it catches up."""
        return self.invocation.day

    @property
    def is_dated(self) -> bool:
        """Return whether the caller chose the day."""
        return DATED_KEY in self.record.memo

    @property
    def is_catching_up(self) -> bool:
        """Return whether another ritual called this one for a day or week that was missed."""
        return bool(self.invocation_id) and self.invocation.late

    @property
    def output_text(self) -> str:
        """Return the ritual's stored output, or only its title if a source is private by now."""
        snapshot = self.snapshot
        text = self.invocation.text
        linked = (snapshot.resolver.resolve(link.target, "") for link in Note("", text).links)
        if any(path and snapshot.is_private(path) for path in (snapshot.layout.tasks, *linked)):
            title = text.partition("\n")[0]
            return f"{title}\nWithheld: it may quote a note that is private.\n"
        return snapshot.mask_report(text)

    def excerpt(self, text: str, length: int) -> str:
        """Return the start of a text as escaped plain text, with secrets masked before clipping."""
        return escape(clipped(plain(self.snapshot.redact(text)), length))

    def link_to(self, path: str, heading: str = "", label: str = "") -> str:
        """Return a wikilink to a note, or to one of its headings."""
        return self.snapshot.resolver.link_to(self.snapshot.spelled(path), heading, label)

    def is_new_advice(self, subject: str) -> bool:
        """Return whether to give set-up advice. A daily ritual gives it only on the first day.

        The run's record notes that it applied, so a run that is not saved uses nothing up.
        """
        if self.record.ritual not in _DAILY_RITUALS:
            return True
        code = digest(subject, 6)
        codes = {*self.record.memo.get(_ADVICE_KEY, "").split(), code}
        self.record.memo[_ADVICE_KEY] = " ".join(sorted(codes))
        return code not in self._earlier_advice

    @cached_property
    def _earlier_advice(self) -> set[str]:
        earlier = (r for r in recent_runs(self.snapshot)[0] if r.day < self.record.day)
        return {code for record in earlier for code in record.memo.get(_ADVICE_KEY, "").split()}

    def all_notices(self) -> list[str]:
        """Return each notice once: first those on the sources, then those of the steps."""
        notices = self.sources.notices
        if self.sources.unused_files and self.is_new_advice(self.sources.unused_files):
            notices.append(self.sources.unused_files)
        if missing := [kind for kind in self.sources.missing_kinds if self.is_new_advice(kind)]:
            notices.append(Message(f"Not set up: {', '.join(missing)}. ", Hint.ADD_SOURCE, "."))
        return list(dict.fromkeys([*notices, *self.notices]))

    def lines(
        self, notices: Sequence[str], parts: Sequence[OutputSection], *, with_overflow: bool = False
    ) -> list[str]:
        """Return notices and sections as Markdown lines."""
        lines: list[str] = [Message("> ", notice) for notice in notices]
        for part in parts:
            if part.lines:
                title = Message("**", part.title, "**")
                joined = Message(title, ": ", join_messages(" ", part.lines))
                lines += ["", joined] if part.inline else ["", title, *part.lines]
                if with_overflow and part.overflow:
                    lines += [
                        "",
                        "> [!note]- The rest",
                        *(Message("> ", line) for line in part.overflow),
                    ]
        return self.without_secrets(trim_blank(lines))

    def without_secrets(self, lines: Sequence[str]) -> list[str]:
        """Return the lines with secrets masked. A line that has no secret keeps its hints."""
        text = self.snapshot.redact("\n".join(lines))
        originals = {line: line for line in lines}
        return [originals.get(line, line) for line in text.split("\n")] if lines else []
