"""New links follow Obsidian's settings, and what reads them still works."""

import json

import pytest
from support import CONTEXT, DATA, LOG, SETTINGS, TASKS

NAME = "2026-03-12 Café (north)"
ENCODED = "2026-03-12%20Café%20%28north%29.md"
MEETING = f"{DATA}/Meeting-Notes/{NAME}.md"
TEXT = """\
---
date: 2026-03-12
domain: sales
---
Decision: buy the zeppelin, as [[Plan]] says.
Fact: Supplier: Zeppelin Works

## Actions

### Mine

- [ ] Order the zeppelin
"""


@pytest.mark.parametrize(
    ("is_markdown", "path_format", "link"),
    [
        (True, "shortest", f"[{NAME}]({ENCODED})"),
        (True, "relative", f"[{NAME}](../../Meeting-Notes/{ENCODED})"),
        (True, "absolute", f"[{NAME}]({DATA}/Meeting-Notes/{ENCODED})"),
        (False, "relative", f"[[../../Meeting-Notes/{NAME}|{NAME}]]"),
        (False, "absolute", f"[[{DATA}/Meeting-Notes/{NAME}|{NAME}]]"),
    ],
)
def test_sources_are_written_and_read_in_the_owners_style(folder, is_markdown, path_format, link):
    settings = {"useMarkdownLinks": is_markdown, "newLinkFormat": path_format}
    folder.write(".obsidian/app.json", json.dumps(settings))
    folder.write("Plan.md", "A plan.\n")
    folder.write(MEETING, TEXT)
    unchanged_log = folder.read(LOG)
    folder.run("distill")
    decision = f"- Decision: buy the zeppelin, as [[Plan]] says. (source: {link})"
    assert decision in folder.read(LOG)

    # A sync loses the log's new lines, and the receipts bring them back once.
    folder.write(LOG, unchanged_log)
    (folder.root / ".contextos/seals/sales.txt").unlink()
    folder.run("distill")
    folder.run("distill")
    assert folder.read(LOG).count(decision) == 1

    folder.run("task", "done", "order the zeppelin")
    assert "- [x] Order the zeppelin" in folder.read(MEETING)
    folder.run("mv", MEETING, f"{DATA}/Meeting-Notes/Old/{NAME}.md", today="2026-03-14")
    findings = folder.run("validate", today="2026-03-14").stdout
    assert "link-" not in findings
    assert "log-rewritten" not in findings

    # The note is moved to a private folder outside Obsidian, so no link follows it.
    folder.write(SETTINGS, "private: [Secret]\n")
    (folder.root / DATA / "Meeting-Notes/Old").rename(folder.root / "Secret")
    assert all("eppelin" in folder.read(path) for path in (CONTEXT, LOG, TASKS))
    served = folder.run("context", "--domain", "sales").stdout
    assert "Price: 10" in served
    assert "eppelin" not in served
