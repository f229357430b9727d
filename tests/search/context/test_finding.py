"""What must be found however it was written, and what must be said when it is not."""

import json

import pytest
from support import DATA

from contextos_vault import Vault, VaultError
from contextos_vault.storage.user_dirs import cache_folder, config_path


@pytest.fixture(autouse=True)
def no_model(private_state):
    config_path().parent.mkdir(exist_ok=True)
    config_path().write_text("embeddings: off\n")


def paths(folder, query, /, **options):
    return [hit.path for hit in folder.open().search(query, **options).results]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Søren moved to Łódź.", "lodz"),
        ("Søren moved to Łódź.", "soren"),
        ("猫很可爱", "猫在哪里"),
        ("It costs 1,500.", "1500"),
        ("We write C++.", "C++"),
        ("IT has a budget.", "IT budget"),
        ("# Narwhal", "narwhal"),
        ("---\nrole: treasurer\n---\nShe joined.", "treasurer"),
    ],
)
def test_the_right_note_is_first(empty, text, query):
    empty.write("Z.md", f"{text}\n")
    empty.write("A.md", "C# budget, vitamin C.\n")
    assert paths(empty, query)[0] == "Z.md"
    assert text.split("\n")[-1] in empty.open().context(query).text


@pytest.mark.parametrize("head", ["Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n", "\n"])
def test_a_key_that_a_blank_line_divides_is_masked_everywhere(empty, head):
    body, kind = "q7zk" * 9, "RSA PRIVATE KEY"
    empty.write("K.md", f"Server:\n\n-----BEGIN {kind}-----\n{head}{body}\n-----END {kind}-----\n")
    vault = empty.open()
    said = [vault.search("server").as_json(), vault.context("server key").as_json(explain=True)]
    stored = b"".join(file.read_bytes() for file in (cache_folder() / "index").iterdir())
    assert "Server:" in json.dumps(said)
    assert body not in json.dumps(said) + stored.decode("latin-1")


def test_the_same_line_under_two_names_is_two_facts(empty):
    line = "- Allergic to peanuts, eggs and shellfish\n"
    empty.write("Team.md", f"## Alice\n{line}## Bob\n{line}")
    assert empty.open().context("who is allergic").text.count(line) == 2


def test_many_matches_hide_neither_a_filtered_one_nor_their_number(empty):
    for number in range(90):
        empty.write(f"{number}.md", f"---\ndate: 2025-01-01\n---\n## 2025-01-01\nBison {number}.\n")
    empty.write("New.md", "---\ndate: 2026-03-10\n---\nA long walk to see one bison at dusk.\n")
    assert paths(empty, "bison", since="2026-03-01") == ["New.md"]
    assert len(paths(empty, "bison", limit=500)) == 91
    assert empty.open().search("bison", limit=60).more
    assert "More notes may match" in empty.open().context("bison", budget=2000).notices[0]


def test_a_long_table_gives_its_head_and_the_rows_that_match(empty):
    head = "| Item | Price |\n|---|---|\n"
    empty.write("T.md", head + "".join(f"| item{n} | {n * 3} |\n" for n in range(700)))
    text = empty.open().context("item555", budget=600).text
    assert head in text and "| item555 | 1665 |\n" in text
    assert 520 < empty.open().search("item555").results[0].line <= 558


def test_a_long_paragraph_is_cut_between_sentences_and_joins_up_again(empty):
    text = " ".join(f"Goat {n} stood in the field{n}." for n in range(200))
    empty.write("P.md", f"{text}\n")
    assert "Goat 150 stood in the field150." in empty.open().context("field150", budget=400).text
    assert empty.open().context("goat", budget=9000).text == f"=== [[P]]\n{text}\n"


def test_a_day_finds_what_happened_and_not_what_was_updated(empty):
    empty.write("Board.md", "---\nupdated: 2026-03-04\n---\nIt cost 4 euros.\n")
    empty.write("Walk.md", "---\ndate: 2026-03-04\n---\nWe saw a heron.\n")
    for query in ("what happened last week", "what happened on 4 March 2026"):
        assert paths(empty, query)[0] == "Walk.md"
    assert "Weak match" in empty.open().search("xylophone last week").notices[0]


def test_a_key_fact_brings_its_newer_value_along(folder):
    context = f"{DATA}/Domains/sales/_context.md"
    facts = "## Key Facts\n- Minimum order: 5 kg of beans for cafés\n"
    folder.write(context, f"---\ndomain: sales\nupdated: 2026-03-01\n---\n{facts}")
    folder.write(f"{DATA}/Daily-Journal/2026-03-12.md", "### Sales\nMinimum order: 9 kg\n")
    assert "Minimum order: 9 kg" in folder.open().context("beans for cafés").text


def test_search_says_what_it_could_not_read(empty):
    (empty.root / "Old.md").write_bytes("Un ocelot préféré".encode("latin-1"))
    assert "1 unreadable note" in empty.open().search("ocelot").notices[0]


def test_an_item_keeps_its_own_properties(empty):
    path = empty.open().add("---\ndate: 2020-01-01\ntags: [x]\n---\nWalrus", tags=["y"])
    assert (path, empty.read(path).count("---")) == ("Items/Walrus.md", 2)
    assert paths(empty, "walrus", tag="x", until="2020-01-01") == paths(empty, "walrus", tag="y")
    assert paths(empty, "walrus", tag="y") == [path]


@pytest.mark.parametrize(
    "call",
    [
        lambda vault: vault.add("x", folder="z_contextos/templates"),
        lambda vault: vault.add("x", title="CLAUDE", folder=""),
        lambda vault: vault.add(None),
        lambda vault: vault.search(None),
        lambda vault: vault.search("x", limit="3"),
        lambda vault: vault.search("x", fusion="bogus"),
        lambda vault: vault.search("x", since="2026-02-02", until="2026-02-01"),
        lambda vault: vault.context("x", as_of="2026-02-01", tag="y"),
    ],
)
def test_what_cannot_be_honoured_is_refused(folder, call):
    with pytest.raises(VaultError):
        call(Vault(str(folder.root)))
