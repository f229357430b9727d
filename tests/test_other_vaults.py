"""The main job on vaults that were not written for this code. Skipped where they are absent."""

import json
import tarfile

import pytest
from support import DATA, SHARED_DATA, TASKS, Folder

HARBOR = SHARED_DATA / "harbor"
HUB = SHARED_DATA / "obsidian-hub.tar.xz"


@pytest.fixture
def harbor(empty):
    if not HARBOR.exists():
        pytest.skip("the Harbor vault is not here")
    for path, data in Folder(HARBOR / "vault").contents().items():
        if data is not None:
            empty.write(path, data)
    return empty


@pytest.fixture
def expected(harbor):
    return json.loads((HARBOR / "expected.json").read_bytes())


def test_harbor_findings(harbor, expected):
    def pairs(findings):
        return {(finding["rule"], finding["path"]) for finding in findings}

    found, tolerated = (
        pairs(harbor.findings(today=expected["today"])),
        pairs(expected["either_way"]),
    )
    found = {pair for pair in found if pair[0] != "passages-unread"}  # a note, and true
    assert {rule for rule, _ in found} >= set(expected["must_report_at_any_path"])
    assert {pair for pair in found - tolerated if (pair[0], "*") not in tolerated} == pairs(
        expected["findings"]
    )


def test_harbor_distillation(harbor, expected):
    today, before = expected["today"], harbor.contents()
    report = harbor.distill(today=today)
    for name, wanted in expected["distill"].items():
        context, log = (
            harbor.read(f"{DATA}/Domains/{name}/_{file}.md") for file in ("context", "log")
        )
        # While passages are unread, no domain is known to be unchanged.
        assert report[name]["status"] == wanted["status"].replace("no-change", "needs-review")
        assert [
            text
            for text in wanted["leaves_context"] + expected["not_in_any_log"]
            if text in context
        ] == []
        assert [
            text
            for text in wanted["stays_in_context"] + wanted["enters_context"]
            if text not in context
        ] == []
        assert [text for text in wanted["in_log"] if text not in log] == []
        assert [text for text in expected["not_in_any_log"] if text in log] == []
    tasks = harbor.read(TASKS)
    assert [text for text in expected["tasks_after"] if tasks.count(text) != 1] == []
    assert [text for text in expected["not_in_tasks_after"] if text in tasks] == []

    after = harbor.contents()
    harbor.distill(today=today)
    assert harbor.contents() == after
    harbor.run("undo")
    assert harbor.contents() == before
    harbor.distill(today=today)
    assert harbor.contents() == after


@pytest.mark.skipif(not HUB.exists(), reason="the Obsidian Hub vault is not here")
def test_the_hub_validates_with_no_changed_file(tmp_path):
    with tarfile.open(HUB) as archive:
        archive.extractall(tmp_path, filter="data")
    hub = Folder(tmp_path / "obsidian-hub")
    before = hub.contents()
    result = hub.json("validate")
    assert result["files"] == 6571
    assert {f["rule"] for f in result["findings"] if f["severity"] == "error"} == {
        "frontmatter-invalid"
    }
    assert hub.contents() == before
