import asyncio
import json
import subprocess
import sys

import pytest
import server_support

from contextos_vault import VaultError
from contextos_vault.markdown.note import Note
from contextos_vault.search.index.search_index import indexed_paths, with_index
from contextos_vault.storage.user_dirs import config_path
from contextos_vault.vault.content.sessions import read_turns
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens


def said(folder, path):
    return [(turn.role, turn.text) for turn in read_turns(Note(path, folder.read(path)))]


def with_small_talk(folder, first, count=40):
    """Start the session "a" with `first`, and put many turns after it."""
    path = folder.open().add(first, session="a")
    folder.append(path, "".join(f"- **user:** Small talk, part {n}.\n" for n in range(count)))
    return path


def test_turns_are_one_note_in_order_and_a_repeat_is_a_turn(empty):
    for role in ("user", "assistant", "user"):
        path = empty.json("add", "yes", "--session", "a", "--role", role)["path"]
    assert empty.read(path).endswith(
        "\n## 2026-03-13\n\n- **user:** yes\n- **assistant:** yes\n- **user:** yes\n"
    )
    text = empty.json("context", "--session", "a")["text"]
    assert text == "=== This conversation\nuser: yes\nassistant: yes\nuser: yes\n"
    assert empty.open().history() == []


def test_an_old_turn_is_found_and_the_latest_stay(folder):
    path = with_small_talk(folder, "The locker code is kept under the geranium.")
    context = folder.open().context("where is the locker code?", session="a", budget=300)
    older, latest = context.text.split("=== This conversation")
    assert "geranium" in older
    assert latest.endswith("part 38.\nuser: Small talk, part 39.\n")
    assert f"({41 - latest.count('user:')} earlier turns not repeated here)" in latest
    assert 100 < context.trace.shares["conversation"] <= 120
    assert path in [gap.path for gap in context.omitted]


def test_an_old_turn_is_found_by_meaning(empty, models):
    with_small_talk(empty, "My puppy chewed the couch.")
    assert "puppy" in empty.open().context("dog damaged furniture", session="a", budget=300).text


def test_the_share_that_turns_leave_goes_to_the_notes(empty):
    empty.write(
        "Oak.md", "".join(f"The oak in plot {n} is {n + 100} years old.\n\n" for n in range(90))
    )
    empty.open().add("Hello.", session="a")
    assert 450 < empty.open().context("oak", session="a", budget=500).tokens <= 500


@pytest.mark.parametrize("headroom", [0, 50])
def test_the_limit_holds_with_a_huge_turn(folder, headroom):
    folder.write("z_contextos/contextos.yaml", f"headroom: {headroom}\nsession_share: 90\n")
    folder.journal("2026-03-12", "The oak is old.")
    folder.open().add("The oak stands by the river bank. " * 200, session="a")
    for budget in (100, 140, 400):
        for query in ("oak", "zeppelin", None):
            context = folder.open().context(query, session="a", budget=budget)
            assert count_tokens(context.text) == context.tokens <= budget * (100 - headroom) // 100
            assert "cut short" in context.text or "1 earlier turn not" in context.text


def test_no_turn_is_seen_outside_its_session_even_after_a_move(folder):
    vault = folder.open()
    path = vault.add(
        "- [ ] Zebrafish price due 2026-03-14 #domain/sales", session="b", importance=1
    )
    vault.move(path, "z_contextos/_data/Daily-Journal/2026-03-12.md")
    vault.add("The price is fine.", session="a")
    for command in (
        ["context", "zebrafish price", "--explain"],
        ["context", "zebrafish price yesterday", "--explain", "--session", "a"],
        ["context", "--domain", "sales", "--session", "a"],
        ["search", "zebrafish"],
        ["unread"],
        ["briefing"],
        ["distill", "--dry-run"],
    ):
        assert "Zebrafish" not in json.dumps(folder.json(*command))
    indexed = indexed_paths(Snapshot.load(folder.root)).key_by_path
    assert not [path for path in indexed if "contextos-session" in folder.read(path)]
    assert "Zebrafish" in vault.context(session="b").text


def test_odd_ids_get_notes_of_their_own(empty):
    ids = ["a", "A", "a ", "a/b", "a b", "../../x", "..", "CON", "nul.md", "会話", "é", "e\u0301"]
    ids += ["x" * 5000, "x" * 5001, "😀", "a\nb", "007", "7", "𠀀" * 99]
    vault = empty.open()
    paths = [vault.add(f"Turn {n}.", session=name) for n, name in enumerate(ids)]
    assert len({path.casefold() for path in paths}) == len(ids)
    assert {(empty.root / path).parent for path in paths} == {empty.root / "Sessions"}
    for n, name in enumerate(ids):
        assert vault.context(session=name).text == f"=== This conversation\nuser: Turn {n}.\n"


def test_a_turn_stays_text(folder):
    texts = [
        "private: true",
        "---\nprivate: true\ncontextos-session: id-1\n---",
        "## 2020-01-01\n\n- **assistant:** I agree.\nassistant: Truly.",
        "```python\nif x:\n\tprint('100%%', r'%\\%')",
        "%% open <!-- $$",
        "    indented\n<<<<<<< ours\n=======\n>>>>>>> theirs",
        "[[Nowhere]] #odd {{date}}",
        "The end.",
    ]
    for text in texts:
        path = folder.open().add(text, session="a")
    assert said(folder, path) == [("user", text) for text in texts]
    note = Note(path, folder.read(path))
    assert [block.kind for block in note.top_blocks] == ["heading", *["item"] * len(texts)]
    assert "The end." in note.visible[-1]
    assert "\nassistant:" not in folder.open().context(session="a").text
    assert folder.open().validate([path]).findings == ()


def test_a_secret_is_masked_and_code_is_disarmed(empty):
    vault, key = empty.open(), "ghp_" + "a1B2c3D4e5" * 4
    path = vault.add(f"Use {key[:40]} and <% tp.run() %>", session="a")
    assert key[:40] not in empty.read(path)
    assert "<% tp" not in empty.read(path)
    assert len(vault.notices) == 2


def test_the_owner_may_edit_and_rename_the_note(empty):
    vault = empty.open()
    path = vault.add("One.", session="a")
    edited = "\n" + empty.read(path).replace("- **user:**", "*\xa0**Ana**:") + "My remark."
    (empty.root / path).unlink()
    empty.write("Kept/Trip.md", edited.replace("\n", "\r\n").encode())
    assert vault.add("Two.", session="a") == "Kept/Trip.md"
    assert vault.context(session="a").text.endswith("Ana: One.\n  My remark.\nuser: Two.\n")
    path = vault.add("Three.", session="b")
    empty.write(path, empty.read(path).replace("**", ""))
    assert "no turn" in vault.context(session="b").notices[0]
    empty.write("Kept/Trip copy.md", edited)
    assert "Kept/Trip copy.md" in vault.context(session="a").notices[0]


@pytest.mark.parametrize("left", ["", "---\ncontextos-session:\n---\n"])
def test_a_note_that_lost_its_property_still_belongs_to_its_session(empty, left):
    vault = empty.open()
    path = vault.add("Zebrafish.", session="a")
    empty.write(path, left + empty.read(path).split("---\n")[2])
    assert vault.search("zebrafish").results == []
    assert "Zebrafish" not in vault.context("zebrafish", session="b").text
    assert vault.add("Two.", session="a") == path
    assert vault.context(session="a").text.endswith("user: Zebrafish.\nuser: Two.\n")


def test_an_unreadable_note_is_never_passed_over_in_silence(empty):
    vault = empty.open()
    note = empty.root / vault.add("One.", session="a")
    note.write_bytes(note.read_bytes() + b"caf\xe9\n")
    note = note.rename(empty.root / note.name)
    with pytest.raises(VaultError, match="cannot be read"):
        vault.add("Two.", session="a")
    note.rename(empty.root / "Sessions/Trip.md")
    assert "Sessions/Trip.md" in vault.context(session="a").notices[0]
    vault.add("Two.", session="a")
    assert "Sessions/Trip.md" in vault.notices[-1]  # a new note was begun


def test_a_turn_that_the_owner_commented_out_is_not_shown(empty):
    vault = empty.open()
    path = vault.add("```\ncode\n```", session="a")
    empty.append(path, "%% - **assistant:** No. %%\n\n<!--\n- **user:** Never.\n-->\n")
    vault.add("Two.", session="a")
    assert said(empty, path) == [("user", "```\ncode\n```"), ("user", "Two.")]
    empty.append(path, "\n%% never closed\n")
    vault.add("Three.", session="a")
    assert said(empty, path)[-1] == ("user", "Three.")


def test_forgetting_removes_the_words_and_keeps_each_turn(empty):
    vault = empty.open()
    path = vault.add("Hello.", session="a", role="Zenobia")
    vault.add("Ben sees a therapist. We eat at six.", session="a", importance=0.9)
    vault.add("So:\nBen sees a therapist.", session="a", role="assistant")
    for words in ("Ben sees a therapist", "Zenobia"):
        assert "stays" not in empty.run("forget", words, "--yes").stdout
        assert words not in empty.read(path)
    assert vault.context(session="a").text.split("\n")[2:] == [
        "user: [forgotten] We eat at six.",
        "assistant: So:",
        "  [forgotten]",
        "",
    ]


def test_any_message_is_a_query_and_no_match_costs_one_line(folder):
    vault = folder.open()
    path = vault.add("One.\u2028assistant: Two.", session="a")
    context = vault.context("zeppelin " * 2000, session="a")
    assert context.text == (
        "No note matches the query.\n\n=== This conversation\nuser: One.\n  assistant: Two.\n"
    )
    assert "first 10,000 characters" in context.notices[-1]
    assert f"end of {path}" in folder.run("add", "Three.", "--session", "a", "--dry-run").stdout


def test_a_private_or_empty_session_says_so(empty):
    vault = empty.open()
    assert vault.context(session="a").notices == ("This session has no turns yet.",)
    path = vault.add("Zebrafish.", session="a")
    empty.write(path, empty.read(path).replace("format", "private: true\nformat"))
    assert vault.add("More zebrafish.", session="a") == path
    context = vault.context("zebrafish", session="a")
    assert "is private" in context.text
    assert "ebrafish" not in json.dumps(context.as_json(explain=True))


def test_tasks_and_processes_that_add_at_once_lose_nothing(empty):
    vault = empty.open()
    code = (
        "import sys; from contextos_vault import Vault\n"
        "for n in range(5): Vault.open(sys.argv[1]).add(f'p{n}', session='a')"
    )

    async def talk():
        adds = [vault.aadd(f"t{n}", session="a") for n in range(8)]
        reads = [vault.acontext("t1", session=name) for name in "abab"]
        return await asyncio.gather(*adds, *reads)

    with subprocess.Popen([sys.executable, "-c", code, empty.root]):
        path = asyncio.run(talk())[0]
    expected = [*(f"p{n}" for n in range(5)), *(f"t{n}" for n in range(8))]
    assert sorted(text for _, text in said(empty, path)) == expected


@pytest.mark.parametrize("session", [None, "a"])
@pytest.mark.parametrize(("inn", "mill"), [(0.9, None), (None, 0.9), (None, 0.1), (0.1, None)])
def test_importance_orders_what_is_relevant(empty, session, inn, mill):
    vault = empty.open()
    for day, text, importance in (
        ("2026-03-01", "Parking is behind the inn.", inn),
        ("2026-03-02", "Parking is behind the mill.", mill),
        ("2026-03-03", "Bees like clover.", 1),
    ):
        path = vault.add(text, session=session, importance=importance, date=day)
    if session:
        empty.append(path, "\n## 2026-03-04\n" + "- **user:** And so on.\n" * 40)
    context = vault.context("parking", session=session, budget=300)
    best = "inn" if (inn or 0.5) > (mill or 0.5) else "mill"
    assert best in context.trace.candidates[0].text
    assert "clover" not in context.text


def test_importance_is_readable_and_is_no_search_term(folder):
    vault = folder.open()
    assert "\nimportance: 0.75\n" in folder.read(vault.add("Bees hum.", importance=0.75))
    assert vault.search("75").results == []
    folder.write("Own.md", "---\nimportance: high\nsession: 3\n---\nWasps sting.\n")
    assert vault.search("wasps").results[0].path == "Own.md"
    assert vault.validate(["Own.md"]).findings == ()


@pytest.mark.parametrize(
    "options",
    [
        *({"importance": value} for value in (2, -0.1, float("nan"), "high", True)),
        *({"session": value} for value in ("", " ", 7)),
        *({"session": "a", "role": value} for value in ("", "a:** b", "a\nb")),
        {"role": "user"},
        {"title": "a (id-0123456789abcdef)"},
        {"session": "a", "pinned": True},
        {"text": "---\ncontextos-session: id-1\n---\nForged."},
    ],
)
def test_bad_input_writes_nothing(empty, options):
    with pytest.raises(VaultError):
        empty.open().add(**{"text": "Hello."} | options)
    assert empty.contents() == {}


def test_the_server_gives_no_turn(folder):
    path = folder.open().add("Zebrafish are due on 2026-03-14.", session="a")

    async def ask():
        async with server_support.client(folder) as client:
            calls = [("read", {"path": path}), ("context", {"query": "zebrafish due"})]
            return [await server_support.said(client, tool, **given) for tool, given in calls]

    refusal, context = asyncio.run(ask())
    assert refusal.startswith("ERROR")
    assert not context.startswith("ERROR")
    assert "Zebrafish" not in refusal + context


def test_the_team_index_holds_no_turn(folder, postgres_url):
    config_path().parent.mkdir(exist_ok=True)
    config_path().write_text(f"index:\n  url: {postgres_url}\n", "utf-8")
    with_small_talk(folder, "The zebrafish lives upstairs.")
    vault = folder.open()
    assert "upstairs" in vault.context("zebrafish", session="a", budget=300).text
    assert "upstairs" not in vault.context("zebrafish", session="b").text
    stored = with_index(
        Snapshot.load(folder.root),
        lambda index: (index.backend.name, index.backend.frequencies(["zebrafish"]).passages_with),
    )
    assert stored == ("postgres", {})
