"""What the steps of one ritual work with, and what an action gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.hints import Message, join_messages
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import clipped, escape, plain, trim_blank
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.records import RitualInvocation, RunRecord
from contextos_vault.rituals.source_reader import SourceReader
from contextos_vault.vault.content.ritual_specs import Step
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.snapshot import Snapshot

DATED = "dated"  # a key in a run's memo


class SkippedError(Exception):
    """A step has nothing to do. The message says why."""


@dataclass(frozen=True)
class Part:
    """A titled piece of a ritual's output. One with no lines is not shown."""

    title: str
    lines: Sequence[str]
    inline: bool = False  # short enough to follow its title
    overflow: Sequence[str] = ()  # for the journal alone, where it is folded away

    @classmethod
    def listing(cls, title: str, texts: Sequence[str], limit: int, where: str = "") -> "Part":
        """Bullets, of which those past `limit` are only counted."""
        shown = texts if len(texts) <= limit + 1 else texts[:limit]
        more = [Message(f"and {len(texts) - limit} more", where)] if len(shown) < len(texts) else []
        return cls(title, [Message("- ", text) for text in (*shown, *more)])


@dataclass(frozen=True)
class Done:
    detail: str  # a few words for the record
    parts: Sequence[Part] = ()
    remarks: Sequence[str] = ()  # true of this run alone, so not for the journal


@dataclass
class Run:
    draft: Draft
    record: RunRecord
    scene_name: str = ""
    by: Answerer = Answerer.ASSISTANT
    text_is_shown: bool = False  # the answerer has the run's own text, so no question repeats it
    step: Step = field(default_factory=lambda: Step(""))  # the one being run
    parts: dict[str, Part] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)  # shown first: what could not be read or done
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.feed = SourceReader(self.draft.original)
        self.checked_from = self.draft.snapshot  # an answer may add no error to this

    @property
    def snapshot(self) -> Snapshot:
        return self.draft.snapshot

    @property
    def scene(self) -> RitualInvocation:
        return self.record.scenes[self.scene_name]

    @property
    def day(self) -> date:
        """The day that the ritual is for, which is not today when it catches up."""
        return self.scene.day

    @property
    def is_dated(self) -> bool:
        """Whether the day was asked for, and is not merely today."""
        return DATED in self.record.memo

    @property
    def is_catching_up(self) -> bool:
        return bool(self.scene_name) and self.scene.late

    @property
    def findings(self) -> str:
        """What the ritual found when it ran, unless a note behind that is private by now."""
        snapshot, text = self.snapshot, self.scene.text
        linked = (snapshot.resolver.resolve(link.target, "") for link in Note("", text).links)
        if any(snapshot.is_private(path) for path in (TASKS, *filter(None, linked))):
            return f"{text.partition(chr(10))[0]}\nWithheld: it may quote a note that is private.\n"
        return snapshot.mask_report(text)

    def excerpt(self, text: str, length: int) -> str:
        """Secrets go first, since part of one could not be recognised."""
        return escape(clipped(plain(self.snapshot.redact(text)), length))

    def link_to(self, path: str, heading: str = "", label: str = "") -> str:
        return self.snapshot.resolver.link_to(self.snapshot.spelled(path), heading, label)

    def lines(self, without: str = "", *, whole: bool = False) -> list[str]:
        notices = dict.fromkeys([*self.feed.notices, *self.notices])
        lines: list[str] = [Message("> ", notice) for notice in notices]
        for part in self.parts.values():
            if part.lines and part.title != without:
                title = Message("**", part.title, "**")
                joined = Message(title, ": ", join_messages(" ", part.lines))
                lines += ["", joined] if part.inline else ["", title, *part.lines]
                if whole and part.overflow:
                    lines += ["", "> [!note]- The rest", *(f"> {line}" for line in part.overflow)]
        return self.without_secrets(trim_blank(lines))

    def without_secrets(self, lines: Sequence[str]) -> list[str]:
        """Return the lines with secrets masked. A line that has no secret keeps its hints."""
        text = self.snapshot.redact("\n".join(lines))
        originals = {line: line for line in lines}
        return [originals.get(line, line) for line in text.split("\n")] if lines else []
