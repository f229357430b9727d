"""Generates a ContextOS vault as five years of daily use would leave it, with this week open.

python benchmarks/five_years.py DIR [--today 2026-12-25]
"""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from random import Random

from prose import Prose
from traces import DATA, ledger_text, line_code, marked, note_text, run_record

from contextos_vault import Vault
from contextos_vault.setup.init import InitAnswers

TODAY = date(2026, 12, 25)
DAY, WEEK = timedelta(days=1), timedelta(weeks=1)
WEEKS, MEETINGS, PROJECTS, LIVE_PROJECTS = 261, 3000, 30, 3
DOMAINS = [*(f"area-{number:02}" for number in range(1, 20)), "personal-ops"]
PEOPLE = [f"Person {number}" for number in range(1, 151)]
KEYS = ["Headcount", "Open orders", "Monthly budget", "Lead time", "Unit price", "Active sites"]
# Domains written about in a weekday's journal. With the meetings, each gets two entries a week.
TOPICS = 5
# This week holds about as much as Northwind has left to distil.
OPEN_TOPICS, OPEN_MEETINGS = 2, 5


@dataclass
class Source:
    """A note that lines of evidence are written in."""

    name: str
    day: date
    lines: list[str] = field(default_factory=list)


@dataclass
class Project:
    name: str
    domain: str
    start: date
    end: date
    is_live: bool

    @property
    def path(self) -> str:
        return f"Projects/{'' if self.is_live else 'Complete/'}{self.name}/_index"


class History:
    """Writes the days in order, and keeps the books that each Friday's distillation would."""

    def __init__(self, root: Path, today: date, seed: int) -> None:
        self.root, self.today = root, today
        self.chance = Random(seed)
        self.prose = Prose(self.chance)
        self.monday = today - today.weekday() * DAY
        self.first = self.monday - WEEKS * WEEK
        self.projects = [self.project(number) for number in range(PROJECTS)]
        self.paths = {name: f"{DATA}/People/{name}.md" for name in PEOPLE}
        self.paths |= {project.path: f"{project.path}.md" for project in self.projects}
        self.facts = {domain: dict.fromkeys(KEYS, "10") for domain in DOMAINS}
        self.questions: dict[str, list[str]] = defaultdict(list)
        self.logs: dict[str, dict[date, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.ledgers: dict[str, dict[tuple[date, str], list[str]]] = defaultdict(dict)
        self.finished: dict[date, list[str]] = defaultdict(list)
        self.last_meeting: dict[str, str] = {}
        self.rollover: list[str] = []

    def project(self, number: int) -> Project:
        is_live = number >= PROJECTS - LIVE_PROJECTS
        start = self.first + number * (WEEKS - 20) // PROJECTS * WEEK
        end = self.today + 6 * WEEK if is_live else start + 18 * WEEK
        return Project(f"project-{number + 1:02}", self.chance.choice(DOMAINS), start, end, is_live)

    def save(self, path: str, text: str) -> None:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8", newline="\n")

    def is_closed(self, day: date) -> bool:
        return day < self.monday

    def take(self, ledger: str, source: Source, line: str) -> None:
        if self.is_closed(source.day):
            row = self.ledgers[ledger].setdefault((source.day, source.name), [])
            row.append(line_code(line, self.paths))

    def say(self, source: Source, domain: str, line: str, logged: str = "", was: str = "") -> None:
        source.lines += [line] if line.startswith("- ") else [line, ""]
        self.take(f"domain-{domain}", source, line)
        if logged and self.is_closed(source.day):
            replaced = f", in place of:\n  - {was}" if was else ""
            self.logs[domain][source.day].append(
                f"- {logged} (source: [[{source.name}]]){replaced}"
            )

    def decision(self, source: Source, domain: str, opening: str = "Decision: ") -> None:
        running = [p for p in self.projects if p.domain == domain and p.start <= source.day < p.end]
        project = running[0] if running and self.chance.random() < 0.3 else None
        part = f" in [[{project.path}|{project.name}]]" if project else ""
        text = f"{self.prose.action()}{part}, because {self.prose.reason()}."
        self.say(source, domain, opening + text, f"Decision: {text}")
        if project and self.is_closed(source.day):
            self.take(f"project-{project.name}", source, opening + text)
            self.logs[project.name][source.day].append(f"{text} (source: [[{source.name}]])")

    def fact(self, source: Source, domain: str) -> None:
        key, value = self.chance.choice(KEYS), self.chance.randrange(11, 9000)
        line = f"Fact: {key}: {value}"
        self.say(source, domain, line, line, was=f"{key}: {self.facts[domain][key]}")
        if self.is_closed(source.day):
            self.facts[domain][key] = f"{value} (source: [[{source.name}]])"

    def question(self, source: Source, domain: str) -> None:
        # The open week must leave the context's own list as it is.
        waiting = self.questions[domain][:]
        if len(waiting) > 2:
            line = f"Resolved: {waiting.pop(0)} No, because {self.prose.reason()}."
            self.say(source, domain, line, line)
        else:
            waiting.append(f"Should we {self.prose.action().lower()}?")
            self.say(source, domain, f"Question: {waiting[-1]}")
        if self.is_closed(source.day):
            self.questions[domain] = waiting

    def discussion(self, source: Source, domain: str, people: list[str]) -> None:
        for person in people:
            self.say(source, domain, self.prose.remark(f"[[{person}]]"))
        for write, odds in ((self.fact, 0.6), (self.question, 0.3)):
            if self.chance.random() < odds:
                write(source, domain)

    def meeting(self, day: date, domain: str) -> str:
        title = f"{domain.replace('-', ' ').title()} sync"
        source = Source(f"{day} {title}", day)
        people = self.chance.sample(PEOPLE, self.chance.randint(2, 4))
        background = [f"- Context: [[{domain}/_context|{domain}]]"]
        if last := self.last_meeting.get(domain):
            background.insert(0, f"- Last time: [[{last}]]")
        self.last_meeting[domain] = source.name
        source.lines += ["## Background", "", *marked("background", background), "## Notes", ""]
        self.discussion(source, domain, people)
        source.lines += ["## Decisions", ""]
        for _ in range(self.chance.randint(1, 2)):
            self.decision(source, domain, opening="- ")
        source.lines += ["", "## Actions → Mine", ""]
        if self.chance.random() < 0.6:
            self.action(source, domain)
        attendees = ", ".join(f'"[[{person}]]"' for person in people)
        properties = {"date": day, "title": title, "attendees": f"[{attendees}]", "domain": domain}
        properties |= {"tags": "[type/meeting]", "transcript-status": "none"}
        self.save(f"{DATA}/Meeting-Notes/{source.name}.md", note_text(properties, source.lines))
        return source.name

    def action(self, source: Source, domain: str) -> None:
        task, done = self.prose.action(), source.day + WEEK
        self.say(source, domain, f"- [ ] {task}")
        self.paths[source.name] = f"{DATA}/Meeting-Notes/{source.name}.md"
        listed = f"{task} (source: [[{source.name}]]) #domain/{domain}"
        if self.is_closed(done):
            line = f"- [x] {listed} ✅ {done}"
            self.finished[done - done.weekday() * DAY].append(line)
            self.logs[domain][done].append(f"- Done: {task} (source: [[Tasks]])")
            # All of a domain's finished tasks share one row.
            self.take(f"domain-{domain}", Source("Tasks", self.first), line)
        elif self.is_closed(source.day):
            self.finished[self.monday].append(f"- [ ] {listed} 📅 {done + 3 * DAY}")

    def day(self, day: date, meetings: int) -> None:
        is_workday = day.weekday() < 5
        topics = (TOPICS if self.is_closed(day) else OPEN_TOPICS) if is_workday else 1
        domains = self.chance.sample(DOMAINS, topics + meetings)
        met = [self.meeting(day, domain) for domain in domains[topics:]]
        source = Source(str(day), day)
        briefing = self.briefing(day, met)
        if is_workday:
            source.lines += ["## Rollover Items for Today", "", *marked("rollover", self.rollover)]
            source.lines += [f"## Daily Briefing – {day:%A}", "", *marked("briefing", briefing)]
            self.record("morning", day, briefing)
        source.lines += ["## Session — 14:00", ""]
        for domain in domains[:topics]:
            source.lines += [f"### {domain}", ""]
            self.discussion(source, domain, [self.chance.choice(PEOPLE)])
            self.decision(source, domain)
        source.lines += ["## End of Day", ""]
        self.rollover = [f"From [[{day}]]:"]
        for domain in domains[:2]:
            self.rollover.append(f"- {self.prose.action()}.")
            self.say(source, domain, f"{self.rollover[-1]} #domain/{domain}")
        if is_workday:
            self.record("eod", day, self.rollover)
        self.save(f"{DATA}/Daily-Journal/{day}.md", note_text({"date": day}, source.lines))

    def briefing(self, day: date, meetings: list[str]) -> list[str]:
        lines = ["**Meetings**", *(f"- {9 + n}:00 [[{name}]]" for n, name in enumerate(meetings))]
        lines += ["", "**Due within a week**"]
        lines += [f"- {self.prose.action()} ({day + n * DAY:%a %F})" for n in range(1, 5)]
        lines += ["", "**Domains**"]
        return lines + [f"- {domain}: updated {day.weekday() + 3} days ago" for domain in DOMAINS]

    def record(self, ritual: str, day: date, lines: list[str]) -> None:
        self.save(f".contextos/runs/{ritual}-{day}.json", run_record(ritual, day, lines))

    def close_week(self, monday: date) -> None:
        friday = monday + 4 * DAY
        report = [f"Distilled on {friday}.", ""]
        for domain in DOMAINS:
            logged = sum(len(self.logs[domain].get(monday + n * DAY, ())) for n in range(7))
            report.append(f"- **{domain}**: {'changed' if logged else 'no-change'}")
            report += [f"  - {logged} lines logged"] if logged else []
        done = [line[6:].partition(" (")[0] for line in self.finished.get(monday, ())]
        review = ["**Finished**", *(f"- {task}" for task in done)]
        source = Source(f"Week of {monday}", friday)
        summary = self.prose.remark()
        self.take("unrouted", source, summary)
        lines = ["## Context Written This Week", "", *marked("distillation", report)]
        lines += ["## Weekly Review", "", *marked("ritual-weekly-review", review)]
        lines += ["## Weekly Summary", "", summary]
        self.save(f"{DATA}/Weekly-Journals/{source.name}.md", note_text({"week_of": monday}, lines))
        self.record("eow", friday, report + review)

    def live(self) -> None:
        days = [self.first + n * DAY for n in range((self.today - self.first).days)]
        this_week = [day for day in days if not self.is_closed(day)][:5]
        meetings = Counter((this_week * OPEN_MEETINGS)[:OPEN_MEETINGS])
        workdays = [day for day in days if day.weekday() < 5 and self.is_closed(day)]
        each, rest = divmod(MEETINGS - meetings.total(), len(workdays))
        meetings.update(workdays * each + self.chance.sample(workdays, rest))
        for day in days:
            self.day(day, meetings[day])
            if day.weekday() == 6:
                self.close_week(day - 6 * DAY)


def write_domain(history: History, domain: str) -> None:
    prose, friday = history.prose, history.monday - 3 * DAY
    properties = {"domain": domain, "updated": friday}
    lines = [f"# {domain}", "", "## What's True Now", ""]
    for person in history.chance.sample(PEOPLE, 3):
        lines += [f"{prose.remark(f'[[{person}]]')} {prose.remark()}", ""]
    lines += ["## Key Facts", "", *(f"- {k}: {v}" for k, v in history.facts[domain].items()), ""]
    lines += ["## Open Questions", "", *(f"- {asked}" for asked in history.questions[domain]), ""]
    other = DOMAINS[DOMAINS.index(domain) - 1]
    lines += ["## Related Domains", "", f"- [[Domains/{other}/_index|{other}]] shares the budget."]
    history.save(f"{DATA}/Domains/{domain}/_context.md", note_text(properties, lines))
    lines = [f"# {domain}", "", "## What This Domain Owns", "", prose.remark()]
    history.save(f"Domains/{domain}/_index.md", note_text(properties, lines))
    lines = [f"# {domain} log", ""]
    for day, bullets in sorted(history.logs[domain].items(), reverse=True):
        lines += [f"## {day} — distilled", "", *bullets, ""]
    history.save(f"{DATA}/Domains/{domain}/_log.md", note_text({"domain": domain}, lines))


def write_projects(history: History) -> None:
    table = ["# Projects", "", "| Project | Status | Target | Domains touched |", "|---" * 4 + "|"]
    for project in history.projects:
        name, status = project.name, "active" if project.is_live else "shipped"
        table.append(
            f"| [[{project.path}\\|{name}]] | {status} | {project.end} | {project.domain} |"
        )
        lines = [f"# {name}", "", "## Goal", "", f"{history.prose.action()}.", "", "## Log", ""]
        for day, decisions in sorted(history.logs[name].items(), reverse=True):
            lines += [f"**{day}** — Decision: {text}\n" for text in decisions]
        properties = {"project": name, "status": status, "target": project.end}
        properties["domains"] = f"[{project.domain}]"
        properties["updated"] = min(project.end, history.monday - 3 * DAY)
        history.save(f"{project.path}.md", note_text(properties, lines))
    history.save("Projects/_projects-index.md", "\n".join(table) + "\n")


def write_tasks(history: History) -> None:
    lines = ["# Tasks", "", "## Running Tasks", "", *history.finished.pop(history.monday, ()), ""]
    lines += [
        "## Active",
        "",
        *(f"- [ ] {history.prose.action()} #domain/{d}" for d in DOMAINS[:8]),
    ]
    lines += ["", "## System"]
    for monday, tasks in sorted(history.finished.items(), reverse=True):
        lines += ["", f"## Completed → Week of {monday}", "", *tasks]
    history.save("Daily/Tasks.md", "\n".join(lines) + "\n")


def write_people(history: History) -> None:
    for number, name in enumerate(PEOPLE, 1):
        properties = {"role": f"Role {number % 12}", "email": f"person{number}@example.com"}
        lines = [f"# {name}", "", history.prose.remark(name)]
        history.save(history.paths[name], note_text(properties | {"tags": "[type/person]"}, lines))


def write_ledgers(history: History) -> None:
    since = dict.fromkeys(["before", "unrouted", *(f"domain-{d}" for d in DOMAINS)], history.first)
    since |= {f"project-{project.name}": project.start for project in history.projects}
    for name, day in since.items():
        history.save(f"{DATA}/Distilled/_taken-{name}.md", ledger_text(day, history.ledgers[name]))


def generate(root: Path, today: date = TODAY, seed: int = 1) -> None:
    history = History(root, today, seed)
    answers = InitAnswers(domains=tuple(DOMAINS), name="Person 0", timezone="UTC")
    Vault.at(root, history.first).init(answers)
    history.live()
    for domain in DOMAINS:
        write_domain(history, domain)
    for write in (write_projects, write_tasks, write_people, write_ledgers):
        write(history)
    Vault.open(root, today).upgrade()  # the ledgers above are in format 1
    Vault.open(root, today).edits().seal()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--today", type=date.fromisoformat, default=TODAY)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.folder.exists() and any(options.folder.iterdir()):
        parser.error(f"{options.folder} is not empty")
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("CACHE", "CONFIG", "STATE"):
            os.environ[f"CONTEXTOS_{kind}_DIR"] = f"{scratch}/{kind}"
        generate(options.folder.resolve(), options.today, options.seed)


if __name__ == "__main__":
    main()
