"""Real vaults in temporary folders, and the real command line."""

import json
from pathlib import Path

from click.testing import CliRunner

from contextos_vault import Vault
from contextos_vault.frontends.cli.main import vault

REPOSITORY = Path(__file__).parents[1]
SHARED_DATA = REPOSITORY.parent / "shared" / "data"
FORMAT_1 = REPOSITORY / "tests/rituals/filing/format-1"  # a vault as the first release left it
TODAY = "2026-03-13"  # a Friday
DATA = "z_contextos/_data"
CONTEXT = f"{DATA}/Domains/sales/_context.md"
LOG = f"{DATA}/Domains/sales/_log.md"
TASKS = "Daily/Tasks.md"
SETTINGS = "z_contextos/contextos.yaml"
BODY = """\
## What's True Now

We sell to cafés.

## Key Facts

- Price: 10
- Lead: Ines

## Open Questions

- Do we hire?
"""
INES = "ATTENDEE;CN=I. Roth:mailto:ines@example.com"
JOURNAL = f"{DATA}/Daily-Journal/2026-03-13.md"
INBOX = "Daily/Notes.md"


def event(title, hour, extra=INES, day=13):
    """`hour` is in UTC."""
    return f"SUMMARY:{title}\nDTSTART:202603{day:02}T{hour:02}0000Z\nDURATION:PT90M\n{extra}"


def statuses(result):
    return {step["id"]: step["status"] for step in result["steps"]}


def question(result, step):
    return next(found for found in result["pending"] if found["step"] == step)


class Folder:
    def __init__(self, root):
        self.root = root

    def with_two_domains(self):
        for name in ("sales", "green-buying"):
            self.domain(name)
        self.write(TASKS, "# Tasks\n\n## Running Tasks\n\n## Active\n")
        closed = "## Context Written This Week\n\n- nothing changed\n"
        self.write(f"{DATA}/Weekly-Journals/Week of 2026-03-02.md", closed)
        return self

    def without_filing(self):
        """With the `eow` note of the first release, in which a review reads the passages."""
        path = "z_contextos/rituals/ritual-eow.md"
        self.write(path, Folder(FORMAT_1).read(path))
        return self

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def append(self, path, text):
        self.write(path, self.read(path) + text)

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def contents(self):
        """Every file's bytes, and every folder."""
        return {
            path.relative_to(self.root).as_posix(): path.read_bytes() if path.is_file() else None
            for path in self.root.rglob("*")
        }

    def domain(self, name, body=BODY, updated="2026-03-08", extra=""):
        head = f"---\ndomain: {name}\nupdated: {updated}\n{extra}---\n"
        self.write(f"{DATA}/Domains/{name}/_context.md", f"{head}# {name}\n\n{body}")
        log = f"---\ndomain: {name}\n---\n# Log\n\n## 2026-03-01\n\nSet up.\n"
        self.write(f"{DATA}/Domains/{name}/_log.md", log)
        self.write(f"Domains/{name}/_index.md", f"---\ndomain: {name}\nupdated: {updated}\n---\n")

    def journal(self, day, text):
        return self.write(f"{DATA}/Daily-Journal/2026-03-{day:02}.md", text)

    def meeting(self, day, text, properties="domain: sales\n"):
        head = f"---\ndate: 2026-03-{day:02}\n{properties}---\n"
        return self.write(f"{DATA}/Meeting-Notes/2026-03-{day:02} Sync.md", head + text)

    def project(self, name, status="active", target="2026-06-01", updated="2026-03-08"):
        head = f"project: {name}\nstatus: {status}\ntarget: {target}\nupdated: {updated}\n"
        log = "## Log\n\n**2026-03-02** — Begun.\n"
        return self.write(f"Projects/{name}/_index.md", f"---\n{head}domains: [sales]\n---\n{log}")

    def open(self, today=TODAY):
        return Vault.open(self.root, today=today)

    def run(self, *arguments, today=TODAY, typed=None):
        options = ["--vault", str(self.root), "--today", today]
        return CliRunner().invoke(vault, [*arguments, *options], typed, catch_exceptions=False)

    def json(self, *arguments, today=TODAY):
        return json.loads(self.run(*arguments, "--json", today=today).stdout)

    def ritual(self, *arguments, today=TODAY):
        return self.json("ritual", "run", *arguments, today=today)

    def answer(self, run, step, answer, today=TODAY):
        """The new state of the run, or {"error": ...}."""
        arguments = ("ritual", "answer", run["run"], step, "--json")
        return json.loads(self.run(*arguments, today=today, typed=json.dumps(answer)).stdout)

    def calendar(self, *events):
        self.write(SETTINGS, "timezone: Europe/Berlin\nsources: {work: {path: work.ics}}")
        body = "".join(f"BEGIN:VEVENT\nUID:{n}\n{e}\nEND:VEVENT\n" for n, e in enumerate(events))
        self.write("work.ics", f"BEGIN:VCALENDAR\nVERSION:2.0\n{body}END:VCALENDAR\n")

    def distill(self, *arguments, today=TODAY):
        """The report, with each domain and project under its name."""
        report = self.json("distill", *arguments, today=today)
        return report | {row["name"]: row for row in report["domains"] + report["projects"]}

    def unread(self, today=TODAY):
        return [passage["text"] for passage in self.json("unread", today=today)["passages"]]

    def findings(self, rule=None, today=TODAY):
        found = self.json("validate", today=today)["findings"]
        return [finding for finding in found if rule in (None, finding["rule"])]
