import errno
from pathlib import Path

import pytest
from support import BODY, CONTEXT, DATA, LOG, SETTINGS

from contextos_vault.vault.validation.check import RULES

HEAD = "---\ndomain: sales\nupdated: 2026-03-08\n---\n"
STALE = HEAD.replace("03-08", "02-26")
DASHBOARD = "Domains/sales/_index.md"
PROJECT = "Projects/shop/_index.md"
MEETING = f"{DATA}/Meeting-Notes/Call.md"


def project(status="active", target="2026-06-01", updated="2026-03-12"):
    return f"---\nproject: shop\nstatus: {status}\ntarget: {target}\nupdated: {updated}\n---\n"


# The rule; the file that breaks it and nothing else; the line; what the message must say.
CASES = [
    ("log-undated-entry", LOG, HEAD + "##\u00a02026-03-01\n", 5, "retype the space"),
    ("context-stale", CONTEXT, HEAD.replace("2026", "2062"), 3, "future"),
    ("log-undated-entry", LOG, HEAD + "### 2026-03-01\n", 5, "two marks"),
    ("sync-conflict", "a.sync-conflict-20260304-093000-ABCDEFG.png", b"\xff", 1, "copy"),
    ("file-unreadable", "a.md", "".join(f"{'  ' * n}- x\n" for n in range(60)), 51, "50 deep"),
    ("file-unreadable", "a.md", "> " * 5000, 1, "50 deep"),
    ("secret-in-note", "a.md", "x\npassword: hunter2hunter2", 2, "a password"),
    ("property-form", "a.md", "---\ntags: type/link, org/x\n---\n", 2, "a list"),
    ("frontmatter-schema", "a.md", "---\ncontextos-rules: [link-brokn]\n---\n", 2, "link-broken"),
    ("write-interrupted", "Daily/.contextos-1-0.tmp", "- typed", 1, "hidden file"),
    ("private-unmatched", SETTINGS, "private: [Dairy, Tasks]", 1, "Dairy"),
    ("file-unreadable", "a.md", b"ok\ncaf\xe9", 1, "line 2 is not UTF-8"),
    ("file-unreadable", "a.md", b"x" * 10_000_001, 1, "10 MB"),
    ("file-too-large", "a.md", "word " * 50_000, 1, "250 KB"),
    ("sync-conflict", "a (Conflicted copy Phone 202603040930).md", "[[gone]]", 1, "copy"),
    ("sync-conflict", "a.md", "x\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n", 2, "merge"),
    ("frontmatter-invalid", CONTEXT, "---\ndomain: sales\ntitle: a: b\n---\n", 3, "quotes"),
    ("frontmatter-schema", CONTEXT, "---\ndomain: sales\n---\n", 1, "`updated` is missing"),
    ("frontmatter-schema", CONTEXT, HEAD.replace("03-08", "02-30"), 3, "a date"),
    ("frontmatter-schema", LOG, "---\ndomain: other\n---\n", 2, "folder is sales"),
    ("frontmatter-schema", PROJECT, project("going"), 3, "one of: active"),
    ("domain-stray-log", "Domains/sales/_log.md", "", 1, LOG),
    ("context-over-budget", CONTEXT, HEAD + "word " * 2000, 1, "limit is 2,000"),
    ("context-dated-history", CONTEXT, HEAD + "## 2026-03-03\n", 5, "vault distill"),
    (
        "context-conflicting-facts",
        CONTEXT,
        HEAD + "## Key Facts\n- A: 1\n- **a:** 2\n",
        7,
        "line 6",
    ),
    (
        "context-twin-keys",
        CONTEXT,
        HEAD + "## Key Facts\n- Order cutoff: 1\n- Order cut-off: 2\n",
        7,
        "line 6",
    ),
    ("context-stale", CONTEXT, STALE, 3, "15 days"),
    ("confirm-open", CONTEXT, HEAD + "- A: 1 [confirm]\n- `[confirm]`\n", 5, "1 line"),
    ("index-stale", DASHBOARD, STALE, 3, "15 days"),
    ("index-contradicts-context", DASHBOARD, HEAD + "- Price: 12\n- Lead: *ines*\n", 5, '"10"'),
    ("log-undated-entry", LOG, HEAD + "## Misc\n", 5, "YYYY-MM-DD"),
    ("log-order", LOG, HEAD + "## 2026-03-01\n## 2026-03-01 b\n## 2026-03-02\n", 7, "newest first"),
    ("link-broken", "a.md", "\n[[Taks]] [[Tasks]] %% [[Later]] %%", 2, "[[Tasks]]"),
    ("link-broken-anchor", "a.md", "[[sales/_context#Key Fact]]", 1, '"Key Facts"'),
    ("link-broken-anchor", "a.md", "[[#^gone]] [[#^here]] ^here", 1, "no block"),
    ("project-stale", PROJECT, project(updated="2026-03-05"), 5, "8 days"),
    ("project-overdue", PROJECT, project("Not started", "2026-03-12"), 4, "has passed"),
    ("project-misfiled", PROJECT, project("shipped"), 3, "Complete"),
    (
        "project-rollup",
        "Projects/_projects-index.md",
        "| Project |\n|---|\n| ghost |\n",
        3,
        "ghost",
    ),
    ("active-content", f"{DATA}/Transcripts/a.md", "> Hi\n> <%* go() %>", 2, "Templater"),
    ("feedback-open", "a.md", "`> FEEDBACK: no`\n\n> FEEDBACK: be brief", 3, "Ask Claude"),
    ("placeholder-left", "z_contextos/project-instructions/router.md", "`[VAULT PATH]`", 1, "PATH"),
    ("tag-unknown", "a.md", "#org/x #Type/Link\n#domain/sale", 2, "#domain/sales?"),
    (
        "placeholder-left",
        "a.md",
        "`[example]` [example](Tasks.md)\n[YYYY-MM-DD]",
        2,
        "[YYYY-MM-DD]",
    ),
    (
        "ritual-invalid",
        "z_contextos/rituals/ritual-x.md",
        "---\nsteps:\n- action: taks\n---\n",
        3,
        '"tasks"',
    ),
    ("ritual-gap", f"{DATA}/Daily-Journal/2026-03-11.md", "", 1, "1 working day"),
    (
        "transcript-unprocessed",
        MEETING,
        "---\ndate: 2026-03-05\ntranscript-status: unprocessed\n---\n",
        3,
        "8 days",
    ),
]


@pytest.mark.parametrize(("rule", "path", "text", "line", "said"), CASES, ids=[c[0] for c in CASES])
def test_each_fault_gives_its_finding_and_no_other(folder, rule, path, text, line, said):
    folder.write(path, text)
    (finding,) = folder.findings()
    assert (finding["rule"], finding["path"], finding["line"]) == (rule, path, line)
    assert said in finding["message"]
    assert "`vault " not in folder.open().desk().call("validate", {}, {"type": "object"})


def test_every_rule_is_tried():
    tried_elsewhere = {"domain-missing-file", "link-ambiguous", "log-rewritten", "passages-unread"}
    assert {case[0] for case in CASES} | tried_elsewhere == set(RULES)


def test_a_missing_file(folder):
    (folder.root / LOG).unlink()
    assert [(f["rule"], f["path"]) for f in folder.findings()] == [("domain-missing-file", LOG)]


def test_ambiguous_links_and_aliases(empty):
    empty.write("b/List.md", "---\naliases: [Mo]\n---\n")
    empty.write("c/List.md", "")
    empty.write("a.md", "[[List]]\n[[mo]]")
    ambiguous, broken = empty.findings()
    assert (ambiguous["rule"], broken["rule"]) == ("link-ambiguous", "link-broken")
    assert "[[b/List|mo]]" in broken["message"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (CONTEXT, STALE.replace("---\ndomain", "---\nreviewed: 2026-03-12\ndomain")),
        (CONTEXT, HEAD.replace("03-08", "02-27")),
        (CONTEXT, HEAD + "## Key Facts\n### A\n- Price: 1\n### B\n- Price: 2\n"),
        (CONTEXT, (HEAD + BODY).encode("utf-16")),
        (f"{DATA}/Daily-Journal/2026-03-12.md", ""),
        (f"{DATA}/Meeting-Notes/README.md", "Name them [YYYY-MM-DD]."),
        ("z_contextos/templates/T.md", "---\na: {{date}}: b\n---\n[[gone]] [PLACEHOLDER]"),
        ("z_contextos/x_archive/old.md", "[[gone]] #odd"),
        (
            "z_contextos/rituals/ritual-morning.md",
            "# Morning\n\nRead the journal of [YYYY-MM-DD].\n",
        ),
        ("a.md", "[[<% tp.date.tomorrow() %>]]"),
        ("a.md", "".join(f"{'  ' * n}- x\n" for n in range(50))),
        ("Domains/attachments/a.png", ""),
        (".trash/a.md", "[[gone]]"),
    ],
)
def test_no_false_alarm(folder, path, text):
    folder.write(path, text)
    assert folder.findings() == []


def test_a_plain_vault_gets_only_the_general_rules(empty):
    empty.write("Domains/dns/_log.md", "#any [PLACEHOLDER] [[gone]]")
    empty.write("Projects/x/_index.md", "")
    empty.write("2025-01-01.md", "---\ndate: someday\n---\n")
    assert [finding["rule"] for finding in empty.findings()] == ["link-broken"]


def test_the_vault_can_add_tags(folder):
    folder.write(SETTINGS, "tags: [urgent, client/*]")
    folder.write("z_contextos/rules/_rules-tagging.md", "- #idea\n- `team/ops`\n")
    folder.write("a.md", "#urgent #client/a/b #idea #team/ops #team/other")
    assert [finding["message"].split()[0] for finding in folder.findings()] == ["#team/other"]


def test_levels_paths_and_exit_status(folder):
    folder.write("notes/a.md", "[[gone]]")
    assert [folder.run("validate", *flags).exit_code for flags in ([], ["--strict"])] == [0, 1]
    assert folder.json("validate", "Daily") == {"files": 1, "findings": []}
    assert folder.run("validate", "nowhere.md").exit_code == 2
    folder.write(SETTINGS, "rules: {link-broken: error}")
    assert folder.run("validate", "notes/a.md").exit_code == 1
    folder.write(SETTINGS, "rules: {link-broken: off}")
    assert folder.findings() == []


def test_a_note_in_the_cloud_is_one_finding_and_still_a_link_target(empty, monkeypatch):
    empty.write("a.md", "[[Stub]] [[Dataless]]")
    empty.write(".Stub.md.icloud", "")
    empty.write("Dataless.md", "")

    def read_or_hang(file, *args, **kwargs):
        if Path(file).name == "Dataless.md":
            raise OSError(errno.EDEADLK, "Resource deadlock avoided")
        return Path(file).open(*args, **kwargs)

    monkeypatch.setattr("contextos_vault.storage.reading.open", read_or_hang, raising=False)
    found = [(finding["rule"], finding["path"]) for finding in empty.findings()]
    assert found == [("file-unreadable", "Dataless.md"), ("file-unreadable", "Stub.md")]


def test_findings_do_not_quote_a_private_context(folder):
    folder.domain("sales", "## Key Facts\n- Pay: 90k\n- Pay: 95k\n", extra="private: true\n")
    folder.append(DASHBOARD, "- Pay: 1\n")
    folder.append(LOG, "[[90k]] #90k\n")
    messages = [finding["message"] for finding in folder.findings()]
    assert len(messages) == 4
    assert not any("90k" in message for message in messages)
