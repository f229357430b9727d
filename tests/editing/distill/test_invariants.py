"""Whatever a context and its evidence hold, these stay true."""

import re
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CONTEXT, LOG, Folder

from contextos_vault.editing.distill.proof import require_nothing_lost
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.note import Note

# Each @ becomes a word that occurs nowhere else, so that every line can be traced.
CONTEXT_PIECES = [
    *("## Key Facts", "## Open Questions", "## Updates @", "### Detail @", "# Title @", "", ""),
    *(
        "## 2026-03-01",
        "## 2026-03-05 @",
        "### Update — Mar 3 @",
        "###### 2.2.2026 @",
        "# 2026-01-01 @",
    ),
    *("## 2027-01-01 @", "2026-03-02 @\n---", "- 2026-03-04: @", "**4 Feb** — @", "- 03/02/2026 @"),
    *(
        "- Price: @",
        "Price:: @",
        "- Lead: @ ^id",
        "- Do we hire?",
        "  - @",
        "\t- @",
        "Prose @.",
        "> @",
    ),
    *("- [ ] @ **due 2026-04-01**", "Question: @?", "Fact: Rent: @", "Resolved: Do we hire? @"),
    *("```\n## 2026-03-01 @\n```", "```", "%%", "<!-- @", "| @ | b |\n|---|---|\n| Price | @ |"),
    *("See[^1] [[#Key Facts]] @", "[^1]: @", "---"),
]
EVIDENCE_PIECES = [
    *(
        "Price: @",
        "Lead:: @",
        "Fact: Rent: @",
        "Decision: @",
        "  - @",
        "Question: @?",
        "> Price: @",
    ),
    *("Resolved: Do we hire? @", "Prose @.", "", "## Actions → Mine", "- [ ] @", "- [x] @", "```"),
]
MARK = re.compile(r"w\d+w")


def marked(pieces, numbers):
    return re.sub("@", lambda _: f"w{next(numbers)}w", "\n".join(pieces))


@given(
    context=st.lists(st.sampled_from(CONTEXT_PIECES), min_size=3, max_size=25),
    evidence=st.lists(st.sampled_from(EVIDENCE_PIECES), max_size=10),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_no_line_is_lost_a_second_run_changes_nothing_and_undo_restores_all(
    tmp_path_factory, context, evidence, newline
):
    folder, numbers = Folder(tmp_path_factory.mktemp("vault")).with_two_domains(), count()
    folder.domain("sales", marked(context, numbers))
    folder.write(CONTEXT, folder.read(CONTEXT).replace("\n", newline))
    meeting = folder.meeting(10, marked(evidence, numbers))
    before = folder.contents()

    notes = folder.distill()["sales"]["notes"]
    assert not any("without reaching the log" in note for note in notes)
    kept = folder.read(CONTEXT) + folder.read(LOG)
    for line in before[CONTEXT].decode().splitlines()[4:]:
        if "[[#" in line or line.startswith(("#", "|")):
            assert all(mark in kept for mark in MARK.findall(line))
        else:
            assert line.strip().removeprefix("- ").removesuffix(" ^id") in kept
    assert "## 2026-03-01\n\nSet up.\n" in folder.read(LOG)
    assert folder.read(meeting).encode() == before[meeting]
    assert not [f for f in folder.findings() if f["rule"].startswith("log-")]

    assert folder.distill()["changed"] == []
    folder.run("undo")
    assert folder.contents() == before


def test_the_check_before_the_commit_catches_a_lost_line():
    before, after = Note("c.md", "- one\n- Price: 5 [[Mia]]\n"), Note("c.md", "- one\n")
    old = Note("log.md", "- Price: 5 [[Mia]]\n")
    require_nothing_lost(before, after, old, Note("log.md", old.text + "  - Price: 5 [[a/Mia]]\n"))
    for gained in ("", "- Price: 500 [[Mia]]", "- Price: 5 [[Tom]]"):
        with pytest.raises(RefusedError, match="Price: 5"):
            require_nothing_lost(before, after, old, Note("log.md", old.text + gained))
