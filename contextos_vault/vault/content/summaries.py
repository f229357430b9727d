"""Sum up what is known about a person, a domain or a project, as Markdown lines.

Pages, meeting prep and `context` all show these. No line depends on today's date, so a page
changes only when what it sums up does. Each line links to where it came from, which also lets
it be withheld if that note becomes private.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import (
    clipped,
    escape,
    plain,
    prefix_of,
    sentence_spans,
    unescaped,
    without_prefix,
    words,
)
from contextos_vault.vault.content.contacts import last_meetings
from contextos_vault.vault.content.domains import Domain, Project, aliases_of, domain_tag
from contextos_vault.vault.content.filed_lines import FiledLine, LineKind, domain_lines, filed_lines
from contextos_vault.vault.content.nicknames import glossary_terms_for, people_directory
from contextos_vault.vault.content.owed import OwedItem, owed_items, owed_with
from contextos_vault.vault.content.people import Person
from contextos_vault.vault.content.tasks import WAITING_ON
from contextos_vault.vault.facts import CONFIRM, bare_value, facts_in, key_name
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.snapshot import Snapshot

_MAX_LINES = 5  # of each list of what is known
_MAX_OPEN = 10  # of each list of what is owed
_MAX_STATE = 8
_MAX_PEOPLE = 8
_MAX_TEXT = 200  # characters
_MAX_ROLE = 80
_OLD_BOX = timedelta(days=180)
_MINE = "Open task"
_THEIRS = "They owe"
_KNOWN = (LineKind.FACT, LineKind.SENTENCE)


@dataclass(frozen=True)
class SummaryPart:
    """Holds one titled list of a summary."""

    title: str
    bullets: list[str]
    section: str = ""  # the kind of section in which a dashboard or a project's page shows it
    label: str = ""  # for one bullet that stands without the title
    origin: str = ""  # a link to where all its bullets stand, if they do not each say so

    @property
    def is_owed(self) -> bool:
        return self.label in (_MINE, _THEIRS)

    def labelled(self, bullet: str) -> str:
        """Return a bullet as it reads without the title above it."""
        return f"{self.label}: {bullet}" if self.label else bullet


def summary_lines(parts: Iterable[SummaryPart]) -> list[str]:
    """Return the parts that have any bullets as Markdown, with a blank line between them."""
    lines: list[str] = []
    for part in parts:
        if part.bullets:
            origin = f", from {part.origin}" if part.origin else ""
            title = [f"**{part.title}**{origin}"] if part.title else []
            lines += ["", *title, *(f"- {bullet}" for bullet in part.bullets)]
    return lines[1:]


class Summaries:
    """Builds summaries to be shown in the note `home`, leaving out what comes from that note.

    Undated checkboxes in old notes are left out, unless `has_old_boxes` is set.
    """

    def __init__(self, snapshot: Snapshot, home: str = "", *, has_old_boxes: bool = False) -> None:
        self._snapshot = snapshot
        self._home = home
        self._directory = people_directory(snapshot)
        self._since = date.min if has_old_boxes else snapshot.today - _OLD_BOX

    @cached_property
    def _lines(self) -> list[FiledLine]:
        return self._from_elsewhere(filed_lines(self._snapshot))

    @cached_property
    def _items(self) -> list[OwedItem]:
        return [item for item in owed_items(self._snapshot, self._since) if item.path != self._home]

    def of_person(
        self, person: Person, *, before: date | None = None, says_if_none_open: bool = False
    ) -> list[SummaryPart]:
        """Return who a person is, what is open with them, and what was filed about them.

        The last contact is the last one up to today, or else the last one `before` that day.
        """
        today = self._snapshot.today
        until = min(today, before - timedelta(days=1)) if before else today
        meeting = last_meetings(self._snapshot, until).get(person)
        about = []
        if role := self._role(person):
            about.append(f"Role: {role}")
        if nicknames := self._directory.nicknames(person):
            about.append(f"Also called: {escape(', '.join(nicknames))}")
        if meeting:
            about.append(
                f"Last contact in a meeting note: {self._dated(meeting.note.path, meeting.day)}"
            )
        mine, theirs = (
            [item for item in items if item.path != self._home]
            for items in owed_with(self._snapshot, person.path, self._since)
        )
        if says_if_none_open and not mine and not theirs:
            about.append("No open task or filed promise names them.")
        lines = [line for line in self._lines if person in line.people]
        known = self._known(lines)
        has_news = meeting or mine or theirs or any(part.bullets for part in known)
        if person.path == self._home and not has_news:
            about = []  # the note's own properties say as much
        return [
            SummaryPart("", about),
            SummaryPart("Open on your side", self._owed(mine), label=_MINE),
            SummaryPart(
                "Open on their side", self._owed(theirs, names_debtor=False), label=_THEIRS
            ),
            *known,
        ]

    def of_names(self, names: Sequence[str], without: Sequence[Person] = ()) -> list[SummaryPart]:
        """Return what was filed about things that have no note, such as a company.

        Lines that name one of the people in `without` are left to that person's summary.
        """
        paths = {person.path for person in without}
        lines = [
            line
            for line in self._lines
            if has_any_name(line.text, names) and set(line.people).isdisjoint(without)
        ]
        items = [
            i for i in self._items if has_any_name(i.text, names) and paths.isdisjoint(i.people)
        ]
        return [
            SummaryPart("Open tasks", self._owed(items), label=_MINE),
            *self._known(lines),
        ]

    def of_domain(self, domain: Domain) -> list[SummaryPart]:
        """Return a domain's current state, threads and stakeholders."""
        page = self._snapshot.note(self._home) or Note(self._home, "")
        written = {
            fact.name for fact in facts_in(page, None) if fact.line not in generated_lines(page)
        }
        # A key fact that the owner keeps on the dashboard is not given twice.
        lines = [
            line
            for line in self._from_elsewhere(domain_lines(self._snapshot, domain))
            if key_name(line.text.partition(": ")[0]) not in written
        ]
        return self._overview(lines, self._items_of(domain), domain)

    def has_filed(self, domain: Domain) -> bool:
        """Return whether a domain has an open task, or any line with a date."""
        lines = self._from_elsewhere(domain_lines(self._snapshot, domain))
        return any(line.day for line in lines) or bool(self._items_of(domain))

    def of_project(self, project: Project) -> list[SummaryPart]:
        """Return the state, threads, stakeholders and log in the lines that name a project."""
        names = project_names(self._snapshot, project)
        lines = [line for line in self._lines if has_any_name(line.text, names)]
        items = [item for item in self._items if has_any_name(item.text, names)]
        log = SummaryPart("Filed lately", self._filed(lines, LineKind.EVENT), "log")
        return [*self._overview(lines, items), log]

    def _known(self, lines: Sequence[FiledLine]) -> list[SummaryPart]:
        """Return the questions, decisions and facts among these lines."""
        questions = self._filed(lines, LineKind.QUESTION)
        return [
            SummaryPart("Open questions", questions, label="Open question"),
            SummaryPart("Recent decisions", self._filed(lines, LineKind.DECISION), label="Decided"),
            SummaryPart("Facts", self._filed(lines, *_KNOWN)),
        ]

    def _overview(
        self, lines: Sequence[FiledLine], items: Sequence[OwedItem], domain: Domain | None = None
    ) -> list[SummaryPart]:
        """Return the parts that domains and projects share."""
        # On its own dashboard, a domain's notes are linked once, and not on every line.
        context = self._link(domain.context, "the context") if domain else ""
        log = self._link(domain.log, "the log") if domain else ""
        # What a context said from the start is its own background, and no news for a dashboard.
        known = [line for line in lines if line.day or line.kind is LineKind.FACT or not domain]
        state = self._filed(known, *_KNOWN, limit=_MAX_STATE, within=domain)
        decisions = self._filed(lines, LineKind.DECISION, within=domain)
        questions = self._filed(lines, LineKind.QUESTION, within=domain)
        return [
            SummaryPart("Facts", state, "current_state", origin=context),
            SummaryPart("Recent decisions", decisions, "current_state", origin=log),
            SummaryPart("Open tasks", self._owed(items), "threads"),
            SummaryPart("Open questions", questions, "threads", origin=context),
            SummaryPart("People named most", self._stakeholders(lines, items), "stakeholders"),
        ]

    def _stakeholders(self, lines: Sequence[FiledLine], items: Sequence[OwedItem]) -> list[str]:
        """Return the people who are named most often, by name, each with their role."""
        counts = Counter(person.path for line in lines for person in line.people)
        counts.update(path for item in items for path in {*item.people, item.debtor} if path)
        for path in self._linked_by_owner():
            del counts[path]
        chosen = sorted(counts, key=lambda path: (-counts[path], path))[:_MAX_PEOPLE]
        return [
            ": ".join(filter(None, [self._link(person.path), self._role(person)]))
            for person in self._directory.people
            if person.path in chosen
        ]

    def _linked_by_owner(self) -> set[str]:
        """Return the notes that the owner's own list of stakeholders links to."""
        snapshot = self._snapshot
        page = snapshot.note(self._home)
        section = snapshot.settings.vocabulary.find(page, "stakeholders") if page else None
        if not page or not section:
            return set()
        written = set(section.lines) - generated_lines(page)
        targets = (link.target for link in page.links if link.line in written)
        return {snapshot.resolver.resolve(target, page.path) or "" for target in targets}

    def _role(self, person: Person) -> str:
        """Return the `role` in a person's note, or else the sentence that opens that note."""
        note = self._snapshot.note(person.path)
        if note is None:
            return ""
        role = note.properties.text(self._snapshot.layout.property_name("role"))
        opening = note.top_blocks[0] if note.top_blocks else None
        if opening and opening.level == 1 and len(note.top_blocks) > 1:
            opening = note.top_blocks[1]
        if not role and note.path != self._home and opening:
            line = note.lines[opening.start]
            is_prose = opening.kind in ("paragraph", "item") and not prefix_of(line)["box"]
            if is_prose and opening.start not in generated_lines(note) and WITHHELD not in line:
                text = self._snapshot.redact(bare_value(without_prefix(line)))
                role = next((text[start:end] for start, end in sentence_spans(text)), "")
        return _as_text(self._snapshot.redact(role), _MAX_ROLE).rstrip(".")

    def _filed(
        self,
        lines: Sequence[FiledLine],
        *kinds: LineKind,
        limit: int = _MAX_LINES,
        within: Domain | None = None,
    ) -> list[str]:
        """Return a bullet for each of the newest lines of these kinds, and say what is left."""
        chosen = list({words(x.text): x for x in reversed(lines) if x.kind in kinds}.values())[::-1]
        bullets = []
        for line in chosen[:limit]:
            origin = [] if within else [self._link(line.path, line.domain.name)]
            if line.source:
                origin.append(self._dated(line.source, line.day))
            elif line.day:
                origin.append(str(line.day))
            if line.is_unconfirmed:
                origin.append("unconfirmed")
            text = _as_text(line.text)
            bullets.append(f"{text} ({', '.join(origin)})" if origin else text)
        if rest := chosen[limit:]:
            places = dict.fromkeys(self._link(line.path, line.domain.name) for line in rest)
            bullets.append(f"More in {', '.join(places)}")
        return bullets

    def _owed(self, items: Sequence[OwedItem], *, names_debtor: bool = True) -> list[str]:
        """Return a bullet for each open item. It has no box, which would be a second task."""
        bullets = []
        for item in items[:_MAX_OPEN]:
            text = bare_value(item.text if names_debtor else WAITING_ON.sub("", item.text))
            origin = [f"due {item.due}"] if item.due else []
            origin.append(f"from {self._link(item.source)}")
            if CONFIRM.search(item.text):
                origin.append("unconfirmed")
            bullets.append(f"{_as_text(text)} ({', '.join(origin)})")
        if len(items) > _MAX_OPEN:
            bullets.append(f"And {len(items) - _MAX_OPEN} more")
        return bullets

    def _items_of(self, domain: Domain) -> list[OwedItem]:
        """Return the open items that have a domain's tag."""
        tag = domain_tag(domain.name).lower()
        texts = self._snapshot.cached(_words_of_boxes, self._since, self._snapshot.today)
        return [item for item in self._items if tag in texts[item.path, item.line]]

    def _from_elsewhere(self, lines: Iterable[FiledLine]) -> list[FiledLine]:
        return [line for line in lines if not self._home or line.source != self._home]

    def _dated(self, path: str, day: date | None) -> str:
        """Return a link to a note, after its day unless the note's name has that."""
        link = self._link(path)
        return f"{day}, {link}" if day and str(day) not in link else link

    def _link(self, path: str, label: str = "") -> str:
        return self._snapshot.resolver.link_to(path, label=label)


def project_names(snapshot: Snapshot, project: Project) -> list[str]:
    """Return the names by which a line may speak of a project."""
    terms = glossary_terms_for(snapshot, project.name)
    return [project.name, *aliases_of(snapshot, project), *terms]


def _words_of_boxes(
    snapshot: Snapshot, since: date, _today: date
) -> dict[tuple[str, int], list[str]]:
    """Return the lower-case words and tags of each open item's whole line, by its place."""
    return {
        (item.path, item.line): note.lines[item.line].lower().split()
        for item in owed_items(snapshot, since)
        if (note := snapshot.note(item.path))
    }


def _as_text(markdown: str, length: int = _MAX_TEXT) -> str:
    """Return a line without links, tags or other markup, which would count again in a copy."""
    return escape(clipped(unescaped(plain(without_tags(markdown))), length))


def has_any_name(text: str, names: Iterable[str]) -> bool:
    """Return whether a text has one of these names, as whole words."""
    padded = f" {words(text)} "
    return any(f" {key} " in padded or f" {key}s " in padded for key in map(words, names) if key)
