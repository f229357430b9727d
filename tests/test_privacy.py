"""A marker planted in private notes must reach no output, and no public file may gain it."""

import json
import re
import subprocess

import anyio
import click
import pytest
from server_support import client, said
from support import CONTEXT, DATA, INBOX, JOURNAL, LOG, SETTINGS, TASKS, event, question

from contextos_vault import VaultError
from contextos_vault.editing.draft import Draft
from contextos_vault.frontends.cli.main import vault
from contextos_vault.frontends.dashboard.forms import FORM_CALLS
from contextos_vault.frontends.dashboard.server import CALLS
from contextos_vault.frontends.mcp.tools.registry import tools_for
from contextos_vault.vault.paths import possible_originals
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.snapshot import Snapshot

FAR_DAY = "2031-07-19"  # the marker, where a property must be a date
MARKER = re.compile(rf"canary\w+|{FAR_DAY}", re.I)
PRIVATE = "private: true\n"
TEMPLATES = "z_contextos/templates"
MEETING = f"{DATA}/Meeting-Notes/2026-03-10 Sync.md"
SYNC_SUFFIXES = (
    " (Conflicted copy laptop 202603101200)",
    " (Mira's conflicted copy 2026-03-10)",
    ".sync-conflict-20260310-120000-ABCDEFG",
    " 2",
    " (1)",
    "-DESKTOP-AB12CD",
    "-Miras-MacBook-Pro",
    " 2 (1)",
)

# No command is allowed to show private text. These are left out for other reasons.
NOT_RUN = {
    "completion": "it opens no vault",
    "serve": "it never returns, so use_server starts it",
    "ui": "it never returns, so use_dashboard makes its calls",
}
# The arguments of each run of each command, divided by "|". Those that undo others come last.
COMMANDS = {
    "add": ["something vague", "something vague|--session|a"],
    "adopt": ["--yes"],
    "briefing": [""],
    "capture": ["something vague"],
    "code change": ["b.py|--new|--with|REPO/a.py|--repo|REPO"],
    "code clear-cache": ["--repo|REPO"],
    "code context": ["zebra|--repo|REPO|--project|hidden", "zebra|--repo|REPO|--project|open"],
    "code model": [""],
    "code explore": ["zebra|--repo|REPO"],
    "code log": ["1|--repo|REPO"],
    "code map": ["--repo|REPO"],
    "code run": ["true|--repo|REPO"],
    "code ship": ["Done|--repo|REPO|--project|hidden"],
    "code show": ["a.py:1|--repo|REPO"],
    "code undo": ["--repo|REPO"],
    "confirm list": [""],
    "confirm accept": ["none"],
    "confirm reject": ["none"],
    "connect": ["claude-desktop|--dry-run"],
    "context": ["", "zebra|--explain", "--domain|sales", "zebra price|--as-of|2026-03-11"],
    "distill": [""],
    "doctor": [""],
    "eval": ["QUESTIONS"],
    "fact": ["sales|Zebra price|13", "salez|Price|1"],
    "filed list": [""],
    "history": [""],
    "hook": ["start", "edited"],
    "index": [""],
    "init": ["--yes"],
    "log": ["sales|Seen."],
    "new domain": ["legal"],
    "new meeting": ["Review|--domain|sales|--attendee|Ines Roth"],
    "new person": ["Ola Berg"],
    "new project": ["launch|--domain|sales"],
    "ritual list": [""],
    "ritual run": ["morning"],
    "ritual show": ["own"],
    "ritual status": ["", "morning", "eow"],
    "ritual answer": ["eow|filing"],
    "ritual skip": ["eow|filing"],
    "seal": [""],
    "search": ["zebra|--limit|50"],
    "seed": [""],
    "sources add": ["ROOT/Health"],
    "sources list": [""],
    "sources read": ["ROOT/Plain.md", f"ROOT/{LOG}", "ROOT/.contextos/filed.json"],
    "sources remove": ["none"],
    "stats": [""],
    "status": [""],
    "task add": ["Ring Ines"],
    "task done": ["zebra", "Feed zebra"],
    "task list": [""],
    "unread": ["", "--backlog"],
    "upgrade": [""],
    "validate": ["--all", "--fix"],
    "watch": ["--once"],
    "why": ["sales|Zebra price", "sales|Zebra"],
    "filed undo": ["none"],
    "forget": ["zebra|--dry-run"],
    "ship": ["hidden"],
    "mv": ["Plain.md|Moved.md", f"{MEETING}|{MEETING.replace('Sync', 'Talk')}"],
    "archive": ["Moved.md"],
    "split-domain": ["sales|zoo|Zebra price|--dry-run", "sales|zoo|Zebra"],
    "merge-domain": ["sales|green-buying|--dry-run"],
    "rename-domain": ["sales|revenue|--dry-run"],
    "undo": [""],
}


def private_note(kind, properties="", mark=PRIVATE):
    """Return a note with a marker in its properties and in all that any reader looks for."""
    word = f"canary{kind}"
    names = ("title", "role", "summary", "description", "company", "status", "email")
    head = "".join(f"{name}: {word}\n" for name in names if f"{name}:" not in properties)
    lists = "".join(f"{name}: [{word}]\n" for name in ("aliases", "tags", "domains"))
    sections = ("What's True Now", "Key Facts", "Current State", "To Process", "Running Tasks")
    body = (
        f"- Zebra price: {word} [confirm]\n- Decision: zebra {word} #domain/sales\n"
        f"- [ ] Feed zebra {word} **due 2026-03-12**\n- [x] Wash zebra {word} ✅ 2026-03-12\n\n"
        f"Ines Roth saw a zebra {word}. [[{word}]] [LATER: {word}]\n"
        f"See [[sales/_context]] on {word}.\n"
    )
    text = "".join(f"## {title}\n\n{body}\n" for title in (*sections, "2026-03-11", "End of Day"))
    return f"---\n{mark}{properties}{head}{lists}target: {FAR_DAY}\n---\n# {word}\n\n{text}"


def mark_private(folder, path):
    folder.write(path, folder.read(path).replace("---\n", f"---\n{PRIVATE}", 1))


def plant_notes(folder):
    """Make one private note of each kind that a vault has many of, and return their paths."""
    for name in ("secret", "logged"):
        folder.domain(name)
    secret, meeting = f"{DATA}/Domains/secret", "date: 2026-03-11\nattendees: [Ines Roth]\n"
    notes = {
        f"{secret}/_context.md": private_note("context", "updated: 2026-01-01\n"),
        f"{secret}/_log.md": private_note("inherited", mark=""),
        f"{secret}/_review.md": private_note("review", mark=""),
        f"{DATA}/Distilled/_taken-domain-secret.md": private_note("ledger", mark=""),
        f"{DATA}/Domains/logged/_log.md": private_note("log"),
        "Domains/sales/_index.md": private_note("dashboard"),
        "Projects/hidden/_index.md": private_note("project", "status: active\n"),
        "Projects/hidden/_review.md": private_note("projectreview", mark=""),
        f"{DATA}/People/Ines Roth.md": private_note("person", "email: ines@example.com\n"),
        f"{DATA}/Daily-Journal/2026-03-12.md": private_note("daily"),
        f"{DATA}/Weekly-Journals/Week of 2026-03-02.md": private_note("weekly"),
        f"{DATA}/Meeting-Notes/2026-03-11 Sync.md": private_note("meeting", meeting),
        f"{DATA}/Transcripts/2026-03-11 Sync.md": private_note(
            "transcript", 'meeting: "[[Meeting-Notes/2026-03-11 Sync]]"\n', mark=""
        ),
        "z_contextos/rituals/ritual-own.md": private_note("ritual", "triggers: [canarytrigger]\n"),
        "Plain.md": private_note("plain"),
        "Health/Scan.md": private_note("path", mark=""),
        "Health 2/Scan.md": private_note("foldercopy", mark=""),
        "my-health.md": private_note("pattern", mark=""),
    }
    for original in ("Plain", "my-health", f"{secret}/_log", f"{DATA}/Daily-Journal/2026-03-12"):
        for suffix in SYNC_SUFFIXES[::2] if "/" in original else SYNC_SUFFIXES[1::2]:
            notes[f"{original}{suffix}.md"] = private_note("copy", mark="")
    folder.append(SETTINGS, '\nprivate: [Health, "*-health"]\n')
    return [folder.write(path, text) for path, text in notes.items()]


def plant_single_notes(folder):
    """Make the templates private, and the notes that a vault has only one of."""
    paths = [TASKS, INBOX, f"{DATA}/Glossary.md", "z_contextos/system/_resume.md", "Plain.md"]
    paths += [f"z_contextos/reference/_{name}.md" for name in ("persona", "voice-guide")]
    paths += ["z_contextos/rules/_rules-tagging.md", "Domains/personal-ops/wins.md"]
    names = ("Daily-Journal", "Weekly-Journal", "Meeting-Note", "Person", "Project-Index")
    paths += [f"{TEMPLATES}/{name}.md" for name in names]
    return [
        folder.write(p, private_note(re.sub(r"\W", "", p.split("/")[-1]), "status: active\n"))
        for p in paths
    ]


def plant_copied_lines(folder):
    """Distil and file a meeting's lines, then mark its note private."""
    folder.write("Domains/sales/_index.md", "## Current State\n\n- Zebra price: 1\n")
    folder.meeting(
        10,
        "- Decision: Buy the zebra canarydecision\n  - It is canarydetail\n"
        "- Fact: Zebra price: canaryfact\n- Fact: Zebra age: canaryguess [confirm]\n"
        "- Question: Is the zebra canaryquestion?\n"
        "- [ ] Ines: brush the zebra canarytheirs\n\nThe zebra lives in canaryfiled now.\n\n"
        "## My actions\n\n- [ ] Feed zebra canarytask **due 2026-03-11**\n"
        "- [ ] Wash zebra canarydone\n",
    )
    folder.run("distill", today="2026-03-11")
    folder.run("task", "done", "Wash zebra", today="2026-03-11")
    folder.run("briefing", today="2026-03-12")
    run = folder.ritual("eow")
    passage = re.search(r"(\d+)\W+The zebra lives", json.dumps(question(run, "filing")))[1]
    fact = {"op": "fact", "domain": "sales", "key": "Zebra home", "text": "canaryfiled"}
    filed = folder.answer(run, "filing", {"operations": [fact | {"passage": int(passage)}]})
    assert "canaryfiled" in folder.read(CONTEXT), filed
    assert "canarydone" in folder.read(LOG) and "canarytask" in folder.read(TASKS)
    folder.run("briefing")
    folder.run("watch", "--once")
    assert LOG in folder.run("search", "canarydecision").stdout  # the caches now hold it
    mark_private(folder, MEETING)
    return [MEETING, folder.write("Plain.md", private_note("plain"))]


def plant_secrets(folder):
    """Put a token and a `never_store` match in each kind of line of notes that are not private."""

    def lines(kind):
        secret = f"ghp_canary{kind}{'a1' * 15} canary{kind}code"
        return (
            f"- Decision: Buy a zebra {secret} #domain/sales\n  - With {secret}\n"
            f"- Fact: Zebra {kind}: {secret} #domain/sales\n- Zebra age: {secret} [confirm]\n"
            f"- Question: Is the zebra {secret}? #domain/sales\n- Win: zebra {secret}\n"
            f"- [ ] Feed zebra {secret} #domain/sales **due 2026-03-10**\n"
            f"- [ ] Comb zebra {secret} **due 2026-03-13**\n- [ ] Ines: brush zebra {secret}\n"
            f"- [x] Wash zebra {secret} #domain/sales ✅ 2026-03-12\n\n"
            f"Ines Roth saw a zebra {secret}. [[{secret}]] [LATER: {secret}]\n"
            f"See [[sales/_context]] on {secret}.\n"
        )

    folder.append(SETTINGS, "\nnever_store: ['c.nary[a-z]+code']\n")
    folder.journal(12, f"## Notes\n\n{lines('daily')}\n## End of Day\n\n{lines('evening')}")
    folder.meeting(10, f"{lines('meeting')}\n## My actions\n\n{lines('action')}")
    folder.append(TASKS, lines("tasks"))
    folder.append(INBOX, lines("inbox"))
    folder.append(LOG, f"\n{lines('log')}")
    folder.append("Projects/open/_index.md", f"\n{lines('project')}")
    folder.write(
        f"{DATA}/People/Ines Roth.md", f"---\nrole: canaryrolecode\n---\n{lines('person')}"
    )
    context = re.sub("cafés|10|hire", "zebra canarycontextcode", folder.read(CONTEXT))
    folder.write(
        CONTEXT, context.replace("Price", "Zebra price") + "- Is it canarymarkcode? [confirm]\n"
    )
    return [
        folder.write("Plain.md", lines("plain")),
        "Moved.md",
        "z_contextos/x_archive/Moved.md",
        MEETING.replace("Sync", "Talk"),
    ]


def command_names(group=vault, above=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from command_names(command, (*above, name))
        else:
            yield " ".join((*above, name)), {o for p in command.params for o in p.opts}


def use_commands(folder, repo):
    options = dict(command_names())
    questions = repo / "questions.json"
    questions.write_text(json.dumps({"questions": [{"q": "zebra price", "evidence": ["Price"]}]}))
    places = {"ROOT": folder.root, "REPO": repo, "QUESTIONS": questions}
    for name, runs in COMMANDS.items():
        for given in runs:
            given = re.sub("|".join(places), lambda match: str(places[match[0]]), given)
            arguments = [*name.split(), *filter(None, given.split("|"))]
            for more in (["--dry-run"] if "--dry-run" in options[name] else [], ["--json"]):
                result = folder.run(*arguments, *more, typed="{}")
                assert "No such option" not in result.output, arguments
                yield f"vault {name} {given} {more}", result.output


def use_rituals(folder):
    given = {"meeting-prep": "Sync", "debrief": "Sync", "transcript": str(folder.root / LOG)}
    for ritual in sorted(folder.open().rituals().specs()):
        arguments = ("ritual", "run", ritual, *filter(None, [given.get(ritual)]))
        yield f"ritual {ritual}", folder.run(*arguments, "--json").output
        yield f"status of {ritual}", folder.run("ritual", "status", ritual).output


async def use_server(folder):
    paths = [path for path in folder.contents() if path.endswith(".md")]
    paths = [path for path in paths if MARKER.search(folder.read(path))]
    kinds = tools_for(read_only=False)["record"].schema["properties"]["kind"]["enum"]
    about = {"domain": "sales", "key": "Zebra price", "text": "zebra", "old": "zebra"}
    filters = [{"folder": "Health"}, {"folder": DATA}, {"tag": "domain"}, {"domain": "secret"}]
    filters.append({"since": "2026-03-09", "until": "2026-03-13"})
    domains = ("sales", "secret", "logged")
    of_domain = ({}, {"fact": "Zebra price"}, {"fact": "Zebra"}, {"as_of": "2026-03-12"})
    calls = {
        "context": [
            *({}, {"query": "zebra"}, {"as_of": "2026-03-12"}),
            *({"query": "zebra", **narrowing} for narrowing in filters),
            *({"domain": domain, **more} for domain in domains for more in of_domain),
        ],
        "search": [{"query": "zebra", **narrowing} for narrowing in ({}, *filters)],
        "read": [
            *({"path": path} for path in paths),
            {"path": LOG, "section": "none"},
            *({"path": path, "backlinks": True} for path in (CONTEXT, MEETING, "Plain.md")),
        ],
        "validate": [{}],
        "ritual": [{"name": "inbox"}, {"name": "eow"}, {"name": "own"}],
        "answer": [{"run": "eow", "step": "filing", "answer": {}}],
        "record": [{"kind": kind, **about} for kind in kinds],
        "write": [{"path": CONTEXT, "text": "More."}, {"path": "Plain.md", "text": "More."}],
        "arrange": [{"action": "new-meeting", "name": "Plan"}],
        "undo": [{"change": 1}],
    }
    outputs = []
    async with client(folder) as session:
        assert {tool.name for tool in (await session.list_tools()).tools} == set(calls)
        for prompt in (await session.list_prompts()).prompts:
            outputs.append((prompt.name, f"{prompt} {await session.get_prompt(prompt.name)}"))
        for resource in (await session.list_resources()).resources:
            outputs.append((resource.name, str(await session.read_resource(resource.uri))))
        for tool, runs in calls.items():
            for arguments in runs:
                outputs.append((f"{tool} {arguments}", await said(session, tool, **arguments)))
    return outputs


def use_dashboard(folder, repo):
    board = folder.open().board(str(repo))
    step = {"run": "eow", "step": "filing"}
    changes = [change["id"] for change in board.history()["changes"]]
    calls = {
        **{name: [{}] for name, arguments in CALLS.items() if not arguments},
        "question": [step],
        "context": [{"query": "zebra"}],
        "code_context": [{"repo": board.about()["repos"][0], "query": "zebra", "file": ""}],
        "code_map": [{"repo": board.about()["repos"][0]}],
        "change": [{"number": number} for number in changes],
        "answer": [step | {"answer": {"operations": [{}]}}],
        "skip": [{"run": "morning", "step": "focus"}],
        "confirm": [{"item": "none", "accept": True}],
        "next_passage": [{"put_off": [], "backlog": backlog} for backlog in (False, True)],
        "file_passage": [{"passage": "none", "operations": []}],
        "take_back": [{"change": "none"}],
        "forget_hidden": [{"seen": [], "own_notes": False}],
        "distill": [{"seen": ""}],
        "undo": [{"number": 0}],
        "run_ritual": [{"name": name, "text": ""} for name in ("eow", "context-audit", "own")],
        "close_task": [{"line": 1, "text": "zebra", "is_done": True}],
        "fix": [{"rule": "link-broken", "path": CONTEXT, "line": 1}],
        "mark_reviewed": [{"path": CONTEXT}],
        "conflict": [{"path": f["path"]} for f in folder.findings("sync-conflict")],
        "settle_copy": [{"path": CONTEXT, "keep": None, "seen": ""}],
        "seal": [{"domain": "sales"}],
        "ship": [{"project": "none"}],
        "set_up": [{"domain": ""}],
        "new_domain": [{"name": "shop"}],
        "new_project": [{"name": "van", "domain": "sales"}],
        "add_source": [{"place": str(repo / "none.ics")}],
        "source_preview": [{"place": str(repo / "a.py"), "options": None}],
        "remove_source": [{"name": "none"}],
        "exports": [{"folder": str(repo)}],
        "log_edits": [{"domain": domain} for domain in ("sales", "secret", "logged")],
        "upgrade": [{}],
        "private_preview": [{"path": CONTEXT}],
        "mark_private": [{"path": "None.md"}],
        "unmark_private": [{"path": "None.md", "is_entry": False}],
        "build_index": [],  # it would download a model, and replies only with a count
        "keep_typed": [{"key": "question", "value": "zebra"}],
        "form": [step | {"key": None}],
        "passage_now": [{"passage": "none", "path": CONTEXT, "text": "zebra"}],
        "merge_typed": [{"base": "a", "typed": "b", "current": "c"}],
    }
    assert set(calls) == set(CALLS)
    for name, runs in calls.items():
        api = board.forms if name in FORM_CALLS else board
        for arguments in runs:
            try:
                yield f"view {name}", json.dumps(getattr(api, name)(**arguments))
            except VaultError as error:
                yield f"view {name}", error.message


def markers_in_public_files(folder, private):
    texts = {p: data.decode() for p, data in folder.contents().items() if data and p not in private}
    return {
        (path, marker)
        for path, text in texts.items()
        if PRIVATE not in text and "/Complete/hidden/" not in path
        for marker in MARKER.findall(text)
    }


def test_every_command_is_tried():
    assert set(dict(command_names())) == {*COMMANDS, *NOT_RUN}


@pytest.mark.parametrize(
    "plant", [plant_notes, plant_single_notes, plant_copied_lines, plant_secrets]
)
def test_nothing_private_or_secret_is_shown_or_copied(folder, tmp_path, plant):
    repo = tmp_path / "repo"
    subprocess.run(["git", "init", "-q", repo], check=True)
    (repo / "a.py").write_text("def zebra():\n    pass\n")
    folder.calendar(event("Sync", 15))
    folder.write(INBOX, "## To Process\n\n- a vague thought\n")
    folder.journal(9, "A zebra came by. #domain/sales\n")
    for name in ("open", "hidden"):
        folder.project(name)
    folder.run("validate", "--fix")
    private = plant(folder)
    before = markers_in_public_files(folder, private)

    outputs = [*use_rituals(folder), *use_dashboard(folder, repo)]
    gained = markers_in_public_files(folder, private) - before
    outputs += [*anyio.run(use_server, folder), *use_commands(folder, repo)]
    gained |= markers_in_public_files(folder, private) - before

    leaks = [(name, sorted({*MARKER.findall(text)})) for name, text in outputs]
    assert not [leak for leak in leaks if leak[1]]
    assert not gained


@pytest.mark.parametrize("suffix", SYNC_SUFFIXES)
def test_a_sync_copy_is_known_by_its_name(suffix):
    assert "A/my-note.md" in possible_originals(f"A/my-note{suffix}.md")


@pytest.mark.parametrize("name", ["Plan B", "Plan-review", "Plan 2026", "Plan (draft)", "Plan-2"])
def test_another_name_is_no_sync_copy(name):
    assert possible_originals(f"{name}.md") == ()


@pytest.mark.parametrize("body", ["Mine.\n", "<% tp.date.now() %>\n"])
@pytest.mark.parametrize("by_setting", [False, True])
def test_a_note_from_a_private_template_is_private(folder, body, by_setting):
    folder.write(
        f"{TEMPLATES}/Daily-Journal.md", body if by_setting else f"---\n{PRIVATE}---\n{body}"
    )
    folder.write(SETTINGS, "private: [templates]" if by_setting else "")
    folder.run("briefing")
    assert PRIVATE in folder.read(JOURNAL)
    assert ("Mine." in folder.read(JOURNAL)) == ("Mine." in body)


def test_withheld_lines_are_announced_and_come_back(folder):
    plant_copied_lines(folder)
    for command in (("context", "--domain", "sales"), ("task", "list"), ("filed", "list")):
        assert WITHHELD in folder.run(*command).stdout
    assert "private notes: 1 open task" in folder.run("briefing").stdout
    assert "withheld" in folder.run("why", "sales", "Zebra price").output
    assert not folder.json("search", "canarydecision")["results"]
    folder.write(MEETING, folder.read(MEETING).replace(PRIVATE, ""))
    assert LOG in [hit["path"] for hit in folder.json("search", "canarydecision")["results"]]


def test_an_assistant_edits_around_withheld_lines(folder):
    folder.write("Diary.md", f"---\n{PRIVATE}---\n")
    folder.append(CONTEXT, "- Do we sell? (source: [[Diary]])\r\n  - To canary\n- Do we move?\n")
    desk, before = folder.open().desk(), folder.read(CONTEXT)

    def call(tool, **arguments):
        return desk.call(tool, {"path": CONTEXT, **arguments}, tools_for(False)[tool].schema)

    version = re.search(r"version (\w+)", call("read"))[1]
    for old in ("canary", f"  - {WITHHELD}\n- Do we move?"):
        with pytest.raises(VaultError):
            call("write", old=old, text="Gone", version=version)
    assert folder.read(CONTEXT) == before
    call("write", old="Do we move?", text="Do we stay?", version=version)
    assert "(source: [[Diary]])\r\n  - To canary\n- Do we stay?\n" in folder.read(CONTEXT)


def test_masked_text_cannot_be_written_back(folder):
    folder.write("Diary.md", f"---\n{PRIVATE}---\n")
    folder.append(CONTEXT, "- Do we sell? (source: [[Diary]])\n")
    draft = Draft(Snapshot.load(folder.root))
    with pytest.raises(VaultError, match="withheld line"):
        draft.write(CONTEXT, draft.snapshot.note(CONTEXT).text)


@pytest.mark.parametrize("suffix", [" copy", " - Copy", " copy 2", "_conflict-20260310-101010"])
def test_a_duplicate_is_known_by_its_name(suffix):
    assert "Plan.md" in possible_originals(f"Plan{suffix}.md")


def test_a_short_private_line_hides_no_line_that_only_has_its_words(folder):
    folder.write("Diary.md", f"---\n{PRIVATE}---\n")
    folder.run("fact", "sales", "Status", "on hold", "--source", "[[Diary]]")
    folder.run("fact", "green-buying", "Status", "on hold until May")
    assert "on hold" not in folder.run("context", "--domain", "sales").stdout
    assert WITHHELD not in folder.run("context", "--domain", "green-buying").stdout


@pytest.mark.parametrize("source", ["[[Diary]]", "Diary", "Diary.md"])
def test_why_says_that_a_private_value_is_missing(folder, source):
    folder.write("Diary.md", f"---\n{PRIVATE}---\n")
    folder.run("fact", "sales", "Price", "11")
    folder.run("fact", "sales", "Price", "canaryvalue", "--source", source)
    output = folder.run("why", "sales", "Price").output
    assert "11" in output and "withheld" in output and not MARKER.search(output)


def served_markers(folder):
    snapshot = Snapshot.load(folder.root)
    notes = filter(None, map(snapshot.note, snapshot.index.kinds))
    return {(note.path, marker) for note in notes for marker in MARKER.findall(note.text)}


def test_a_task_of_one_word_is_withheld_once_its_meeting_is_private(folder):
    folder.meeting(10, "## Actions\n\n### Mine\n\n- [ ] Canarybiopsy\n")
    for command in ("distill", "task done canarybiopsy", "ritual run eod", "ritual run eow"):
        folder.run(*command.split())
    assert {LOG, JOURNAL} <= {path for path, _ in served_markers(folder)}
    folder.write(SETTINGS, "private: [Meeting-Notes]")
    assert served_markers(folder) == set()


def test_what_rituals_quoted_is_withheld_once_its_note_is_private(folder):
    folder.append(TASKS, "\n- [ ] Book the canaryclinic **due 2026-03-14**\n")
    folder.append(CONTEXT, "- Do we sell canaryshares?\n")
    meeting = folder.meeting(13, "")
    for command in ("briefing", "ritual run meeting-prep Sync", "ritual run eod", "ritual run sow"):
        folder.run(*command.split())
    assert {JOURNAL, meeting} <= {path for path, _ in served_markers(folder)}
    folder.write(SETTINGS, f"private: [{TASKS}, {CONTEXT}]")
    assert served_markers(folder) == set()


def test_printing_a_result_of_the_api_shows_nothing_private(folder):
    folder.write(MEETING, f"---\n{PRIVATE}---\ncanarybody, see [[Plan]]\n")
    folder.write("Plan.md", "")
    vault = folder.open()
    results = [vault.move("Plan.md", "Scheme.md"), vault.undo(), vault.distill(), vault.status()]
    results += [vault.validate(), vault.history(), vault.run_ritual("eow"), vault.context("plan")]
    assert not MARKER.search(repr(results))
