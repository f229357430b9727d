"""Search and context by keyword, on real files and the local index."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest
from support import BODY, CONTEXT, DATA, SETTINGS

from contextos_vault import VaultError
from contextos_vault.storage.user_dirs import cache_folder, config_path
from contextos_vault.vault.cache import parsed_note_cache

SECRET = "ghp_" + "7q3z" * 9


@pytest.fixture(autouse=True)
def no_model(private_state):
    config_path().parent.mkdir(exist_ok=True)
    config_path().write_text("embeddings: off\n")


def paths(folder, query, /, **options):
    return [hit.path for hit in folder.open().search(query, **options).results]


def index_bytes():
    return b"".join(file.read_bytes() for file in (cache_folder() / "index").iterdir())


def dated(day, text, extra=""):
    return f"---\ndate: {day}\n{extra}---\n{text}\n"


def test_results_follow_an_edit_a_rename_and_a_deletion(empty):
    file, vault = empty.root / empty.write("Zoo.md", "We feed the walrus.\n"), empty.open()

    def found(query):
        return [hit.path for hit in vault.search(query).results]

    assert found("walrus") == ["Zoo.md"]
    before = file.stat()
    empty.write("Zoo.md", "We feed the badger.\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file.stat().st_size == before.st_size
    assert (found("walrus"), found("badger")) == ([], ["Zoo.md"])
    file = file.rename(empty.root / "Park.md")
    assert (found("zoo"), found("park"), found("badger")) == ([], ["Park.md"], ["Park.md"])
    file.unlink()
    assert found("badger") == []


def test_only_changed_notes_are_indexed_again(empty):
    empty.write("A.md", "One.\n\nTwo.\n")
    empty.write("B.md", "Three.\n")
    built = empty.json("index")
    assert (built["notes"], built["passages"], built["added"]) == (2, 3, 2)
    assert empty.json("index")["added"] == 0
    empty.append("B.md", "More.\n")
    assert empty.json("index")["added"] == 1


@pytest.mark.parametrize("kept", [0, 4096], ids=["all of it", "after the first page"])
def test_a_damaged_index_is_built_again(empty, kept):
    empty.write("Zoo.md", "We feed the walrus.\n")
    empty.open().index()
    [file] = (cache_folder() / "index").iterdir()
    file.write_bytes(file.read_bytes()[:kept].ljust(file.stat().st_size, b"?"))
    found = empty.open().search("walrus")
    assert [hit.path for hit in found.results] == ["Zoo.md"]
    assert "was damaged" in found.notices[0]
    assert empty.open().search("walrus").notices == []


def test_search_works_where_no_cache_can_be_written(empty, tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # unlike a read-only folder, this stops root too
    monkeypatch.setenv("CONTEXTOS_CACHE_DIR", str(tmp_path / "file" / "cache"))
    empty.write("Zoo.md", "We feed the walrus.\n")
    result = empty.run("search", "walrus")
    assert (result.exit_code, result.stdout) == (0, "Zoo.md:1\n  We feed the walrus.\n")
    assert result.stderr.count("The search index cannot be used") == 1
    assert empty.run("index").exit_code == 1


def test_nothing_is_written_in_the_vault(folder):
    before = folder.contents()
    for command in (["index"], ["search", "price"], ["context", "price", "--explain"]):
        assert folder.run(*command).exit_code == 0
    assert folder.contents() == before


def test_private_notes_and_secrets_reach_no_index_result_or_trace(empty):
    empty.write(SETTINGS, "private: [Diary]\nnever_store: ['kumquat\\d+']\n")
    empty.write("Diary/Monday.md", "The walrus ate a quokka.\n")
    empty.write("Marked.md", "---\nprivate: true\n---\nThe walrus ate a narwhal.\n")
    empty.write("Open.md", f"## Gate kumquat42\n\nThe walrus has {SECRET} and kumquat77.\n")
    found = empty.json("search", "walrus quokka narwhal")
    context = empty.json("context", "walrus quokka narwhal", "--explain")
    assert [hit["path"] for hit in found["results"]] == ["Open.md"]
    assert [one["path"] for one in context["trace"]["candidates"]] == ["Open.md"]
    for text in (json.dumps(found), json.dumps(context), index_bytes().decode("latin-1")):
        assert "walrus" in text
        assert [w for w in ("quokka", "narwhal", "kumquat", "7q3z", "Monday") if w in text] == []
    assert paths(empty, SECRET) == paths(empty, "kumquat77") == []


def test_a_note_made_private_leaves_the_index_file(empty):
    empty.write("Open.md", "We feed the walrus.\n")
    empty.write("Later.md", "A quokka came by.\n")
    assert paths(empty, "quokka") == ["Later.md"]
    assert b"quokka" in index_bytes()
    empty.write("Later.md", "---\nprivate: true\n---\nA quokka came by.\n")
    assert paths(empty, "quokka") == []
    assert index_bytes().count(b"quokka") == 0


def test_a_query_is_never_fts_syntax(empty):
    empty.write("Zoo.md", "We feed the walrus.\n")
    empty.write("Farm.md", "We milk the goat.\n")
    for query in ('"walrus', "NOT walrus", "walrus AND", "body:walrus", "NEAR(walrus", "^-walrus*"):
        assert paths(empty, query) == ["Zoo.md"], query
    for query in ("wal*", '"', "*", "()", "'; DROP TABLE notes; --", "\0", "\ud83d"):
        assert paths(empty, query) == [], ascii(query)
    assert sorted(paths(empty, "walrus NOT goat")) == ["Farm.md", "Zoo.md"]


def test_accents_scripts_stems_and_aliases(empty):
    notes = {
        "Zoë runs the Café Müller.": ["zoe", "CAFE", "Mu\u0308ller"],
        "A naive plan.": ["naïve"],
        "我们下周讨论预算问题。": ["预算", "预算是多少？"],
        "明日は東京で会議があります。": ["会議", "東京"],
        "She bought two grinders.": ["Who is buying a grinder?"],
        "---\naliases: [Big Red]\n---\nIt roasts twelve kilos.": ["big red"],
    }
    for number, text in enumerate(notes):
        empty.write(f"{number}.md", f"{text}\n")
    for number, queries in enumerate(notes.values()):
        for query in queries:
            assert paths(empty, query) == [f"{number}.md"], query


def test_an_alias_finds_what_is_written_under_the_name(folder):
    folder.write(f"{DATA}/People/Robert Okafor.md", "---\naliases: [Bob]\n---\nA driver.\n")
    folder.domain("green-buying", extra="aliases: [sourcing]\n")
    van = folder.write("Van.md", "Okafor dented the van.\n")
    trip = folder.write("Trip.md", "Green buying takes us to Huila.\n")
    assert van in paths(folder, "Bob")
    assert trip in paths(folder, "sourcing")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "ABCD"),
        ("--domain sales", "A"),
        ("--domain sales --domain green-buying", "AB"),
        ("--folder work/", "AB"),
        ("--tag #zoo", "AC"),
        ("--since 2026-03-05", "BC"),
        ("--until 2026-03-05", "AB"),
        ("--folder Work --tag zoo --since 2026-03-02", ""),
    ],
)
def test_filters(folder, options, expected):
    folder.write("Work/A.md", dated("2026-03-01", "Walrus one.", "domain: sales\ntags: [zoo]\n"))
    folder.write("Work/B.md", dated("2026-03-05", "Walrus two.", "domain: green-buying\n"))
    folder.write("Workshop/C.md", dated("2026-03-09", "Walrus three. #zoo/sea"))
    folder.write("D.md", "Walrus four. #zoology\n")
    found = folder.json("search", "walrus", *options.split())["results"]
    assert "".join(sorted(hit["path"][-4] for hit in found)) == expected
    if "--domain" not in options:
        included = folder.json("context", "walrus", *options.split())["included"]
        kept = (one["path"][-4] for one in included if one["path"][-4].isupper())
        assert "".join(sorted(kept)) == expected


@pytest.mark.parametrize(
    ("query", "options", "code"),
    [
        (" ", {}, "text-empty"),
        ("x" * 10_001, {}, "query-too-long"),
        ("price", {"limit": 0}, "bad-option"),
        ("price", {"folder": "Nowhere"}, "no-such-path"),
    ],
    ids=["empty", "long", "limit", "folder"],
)
def test_a_bad_search_is_refused(folder, query, options, code):
    with pytest.raises(VaultError) as caught:
        folder.open().search(query, **options)
    assert caught.value.code == code


def test_a_result_knows_its_line_headings_date_and_domain(folder):
    path = folder.meeting(10, "## Stock\n\n### Sacks\n\nJute is scarce.\n\nJute is dear.\n")
    found = folder.open().search("jute scarce", limit=1)
    [hit] = found.results
    assert (hit.path, hit.line, hit.text) == (path, 9, "Jute is scarce.")
    assert (hit.heading, hit.date, hit.domains) == ("Stock > Sacks", "2026-03-10", ["sales"])
    assert found.more == 1


def test_the_current_value_outranks_an_old_one_unless_the_past_is_asked_for(folder):
    folder.domain("sales", BODY.replace("Price: 10", "Sack price: 10"))
    old = folder.journal(2, "## Sales\n\n- Sack price: 8\n")
    now = folder.open().search("What is the sack price?").results
    past = folder.open().search("What was the sack price before?").results
    assert now[0].path == CONTEXT
    assert next(h.score for h in now if h.path == old) < next(
        h.score for h in past if h.path == old
    )
    assert paths(folder, "What was the sack price on 2 March?")[0] == old


@pytest.mark.parametrize("favoured", ["A.md", "B.md"])
@pytest.mark.parametrize("favour", ["pinned: true", "date: 2026-03-12"])
def test_of_two_equal_matches_the_pinned_or_recent_one_is_first(empty, favour, favoured):
    for path, text in (("A.md", "The walrus swims.\n"), ("B.md", "The walrus dives.\n")):
        empty.write(path, f"---\n{favour}\n---\n" * (path == favoured) + text)
    empty.write("Pinned.md", "---\npinned: true\ndate: 2026-03-13\n---\nWe milk the goat.\n")
    found = paths(empty, "walrus")
    assert (found[0], len(found)) == (favoured, 2)


def test_a_near_duplicate_is_dropped_and_another_number_is_kept(empty):
    rule = "Refunds are paid to the card of the buyer within {} days of a return{}.\n"
    empty.write("A.md", rule.format(14, ""))
    empty.write("B.md", rule.format(14, ", as of now"))
    empty.write("C.md", rule.format(30, ""))
    context = empty.open().context("refunds")
    assert (context.text.count("14 days"), context.text.count("30 days")) == (1, 1)
    [out] = [one for one in context.trace.candidates if not one.included]
    assert out.reason.startswith("nearly the same as ")


def test_neighbours_are_merged_in_order_under_one_citation(empty):
    body = "## Feeding\n- A walrus eats clams.\n- The walrus calf, a young walrus, has milk.\n"
    empty.write("Zoo.md", dated("2026-03-02", body))
    assert empty.open().context("walrus calf").text == f"=== [[Zoo]] (2026-03-02)\n{body}"


def test_the_budget_is_not_filled_with_what_is_irrelevant(empty):
    empty.write("Zoo.md", "The walrus eats clams.\n")
    for number in range(10):
        empty.write(f"Farm {number}.md", f"The goat in pen {number} is what it is.\n")
    context = empty.open().context("What is the walrus?", budget=4000)
    assert context.text == "=== [[Zoo]]\nThe walrus eats clams.\n"
    assert context.omitted == ()


def test_the_trace_and_explain_say_why_each_passage_is_in_or_out(empty):
    empty.write("Zoo.md", dated("2026-03-02", "## Food\n\nThe walrus eats clams."))
    empty.write("Long.md", "The walrus eats and swims all day. " * 40)
    context = empty.open().context("walrus clams", budget=100)
    best, long = context.trace.candidates
    assert (best.path, best.line, best.heading, best.date) == ("Zoo.md", 6, "Food", "2026-03-02")
    assert (best.included, best.category, best.vector, best.rerank) == (
        True,
        "evidence",
        None,
        None,
    )
    assert best.keyword > long.keyword > 0 and best.fused > long.fused and best.score > long.score
    assert (long.included, long.reason) == (False, "did not fit the budget")
    assert best.tokens < context.tokens <= 100 < long.tokens
    assert list(context.trace.shares) == ["evidence"]
    assert {"index", "keyword", "vector", "fuse", "rerank", "plan"} <= set(context.trace.seconds)

    request = ("context", "walrus clams", "--budget", "100")
    explained = empty.run(*request, "--explain")
    rows = [line.split() for line in explained.stderr.splitlines()]
    assert explained.stdout == context.text
    assert [row[:2] for row in rows[2:4]] == [["in", "Zoo.md:6"], ["out", "Long.md:1"]]
    assert best.reason in explained.stderr and "Time: index " in explained.stderr
    assert "trace" not in empty.json(*request)
    assert empty.json(*request, "--explain")["trace"]["candidates"] == [vars(best), vars(long)]


def test_an_added_item_is_a_note_that_every_filter_finds(folder):
    vault = folder.open()
    item = {"folder": "In/Chat", "date": "2026-03-02", "domain": "Sales", "tags": "#zoo"}
    path = vault.add("The walrus eats clams.", title="Food", pinned=True, **item)
    assert path == "In/Chat/Food.md"
    assert "\npinned: true\n" in folder.read(path)
    narrow = {"folder": "In", "until": "2026-03-02", "domains": "sales", "tag": "zoo"}
    assert paths(folder, "walrus", **narrow) == [path]
    vault.undo()
    assert paths(folder, "walrus") == []


def test_adding_never_overwrites_and_never_repeats(empty):
    vault = empty.open()
    first, second = vault.add("One.", title="Same"), vault.add("Two.", title="Same")
    before = empty.contents()
    assert first != second
    assert empty.read(first) == "---\ndate: 2026-03-13\n---\nOne.\n"
    assert [vault.add(text, title="Same") for text in ("One.", "Two.")] == [first, second]
    assert empty.contents() == before


@pytest.mark.parametrize("text", ["../../a/b: c?", "# A heading\n\nText.", "???", "预算"])
def test_any_text_gives_a_name_in_the_items_folder(empty, text):
    path = empty.open().add(text)
    assert (empty.root / path).parent == empty.root / "Items"
    assert empty.read(path).endswith(f"---\n{text}\n")


@pytest.mark.parametrize(
    "item",
    [
        {"text": " "},
        {"text": f"Use {SECRET}."},
        {"title": SECRET},
        {"folder": "../out"},
        {"tags": ["two words"]},
        {"domain": "nowhere"},
        {"date": "soon"},
    ],
    ids=["empty", "secret", "secret title", "folder", "tag", "domain", "date"],
)
def test_a_bad_item_is_refused_and_nothing_is_written(folder, item):
    before = folder.contents()
    with pytest.raises(VaultError):
        folder.open().add(**{"text": "Fine."} | item)
    assert folder.contents() == before


def test_a_long_note_gives_its_best_and_any_that_a_filter_asks_for(empty):
    days = [date(2026, 3, 1) - timedelta(days=n) for n in range(600)]
    said = {300: "The otter whistled."}
    entries = (f"## {day}\n\n{said.get(n, 'The otter ate fish.')}\n" for n, day in enumerate(days))
    empty.write("Diary.md", "\n".join(entries))
    vault = empty.open()
    assert vault.search("the otter that whistled").results[0].text == said[300]
    assert vault.context("diary").tokens > 3000  # by its name alone
    day = str(days[450])
    assert [hit.date for hit in vault.search("otter", since=day, until=day).results] == [day]


def test_words_edited_away_leave_the_index_file_with_the_next_index_command(empty):
    empty.write("Later.md", "A quokka came by.\n")
    paths(empty, "quokka")
    empty.write("Later.md", "Nobody came by.\n")
    empty.open().index()
    assert b"quokka" not in index_bytes()


def test_every_match_in_a_long_note_is_shown_or_owned_up_to(empty):
    def diary(days):
        entries = (f"- Migraine {n}.\n- Slept.\n- Ran.\n" for n in range(days))
        empty.write("Diary.md", "".join(entries))
        return empty.open().context("migraine")

    assert diary(134).text.count("Migraine") == 134
    many = diary(2000)
    assert many.omitted or "More passages match" in many.notices[0]


def index_file():
    return closing(sqlite3.connect(next((cache_folder() / "index").iterdir())))


def test_a_damaged_record_is_passed_over(empty):
    empty.write("Zoo.md", "## Otter\n\nIt swims.\n")
    before = empty.open().search("swims")
    with index_file() as db, db:
        [(record,)] = db.execute("SELECT record FROM records")
        db.execute("UPDATE records SET record = ?", [record.replace(b"swim", b"walk")])
    parsed_note_cache.clear()
    assert empty.open().search("swims") == before


def test_an_index_with_other_tables_is_built_again(empty):
    empty.write("Zoo.md", "The otter swims.\n")
    paths(empty, "otter")
    with index_file() as db:
        db.execute("DROP TABLE whole")
    assert empty.open().search("otter").notices == [
        "The search index was damaged, and will be built again."
    ]
    assert empty.open().search("otter").notices == []


def test_doctor_mends_damage_that_a_search_does_not_notice(empty):
    empty.write("Zoo.md", "The otter swims.\n")
    paths(empty, "otter")
    with index_file() as db, db:
        db.execute("DELETE FROM terms_idx")
        db.execute("UPDATE terms_data SET block = zeroblob(length(block)) WHERE id > 10")
    assert "was damaged" in empty.run("doctor").output
    assert paths(empty, "otter") == ["Zoo.md"]
