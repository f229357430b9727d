import anyio
import pytest
from server_support import client, said

from contextos_vault.code import meaning
from contextos_vault.code.codebase import forget_latest_reading
from contextos_vault.models.embeddings.local_embedder import LocalEmbedder
from contextos_vault.storage.user_dirs import cache_folder, config_path
from contextos_vault.vault.tokens import count_tokens

TASK = "photos come out too big"


@pytest.fixture
def gallery(repo, models):
    repo.write("shop/media.py", "def shrink_image(image, width):\n    return image.resize(width)\n")
    configure("")
    return repo


def configure(text):
    config_path().parent.mkdir(parents=True, exist_ok=True)
    config_path().write_text(text)


def test_a_task_with_none_of_the_codes_words_finds_it_by_meaning(gallery):
    best = gallery.said("explore", TASK)["places"][0]
    assert (best["symbol"], best["why"]) == ("shrink_image", "close in meaning")
    text = gallery.code("context", TASK).stdout
    assert "image.resize(width)" in text
    assert "No code has the task's words." in text
    configure("embeddings: off\n")
    assert "image.resize(width)" not in gallery.code("context", TASK).stdout


def test_only_a_changed_file_is_embedded_again(gallery, monkeypatch):
    first = gallery.said("explore", TASK)
    texts = []
    embed = LocalEmbedder.embed
    monkeypatch.setattr(
        LocalEmbedder,
        "embed",
        lambda self, given, **options: texts.extend(given) or embed(self, given, **options),
    )
    forget_latest_reading()
    assert (gallery.said("explore", TASK), texts) == (first, [TASK])
    gallery.write("shop/media.py", "def pay(invoice):\n    pass\n")
    assert "media.py" not in gallery.code("explore", TASK).stdout
    assert texts[1:] == [TASK, "media pay: def pay invoice pass"]


def test_a_large_repository_is_compared_in_part_and_says_so(gallery, monkeypatch):
    monkeypatch.setattr(meaning, "_MAX_SYMBOLS", 1)
    assert gallery.said("explore", "resize")["places"][0]["symbol"] == "shrink_image"
    for command in ("explore", "context"):
        assert "symbols, 1 were compared by meaning" in gallery.code(command, "resize").output


def test_a_damaged_model_leaves_keyword_search_and_a_notice(gallery, shop):
    configure(f"repos:\n  shop:\n    path: {gallery.root}\n")
    (tokenizer,) = (cache_folder() / "models/embeddings").glob("*/tokenizer.json")
    tokenizer.unlink()  # it is a hard link to the file that other tests use
    tokenizer.write_text("{")
    result = gallery.code("context", "resize")
    assert "image.resize(width)" in result.stdout
    assert "searched by keyword alone" in result.stderr

    async def ask():
        async with client(shop) as session:
            return await said(session, "code", action="context", task="resize tax rate", budget=300)

    reply = anyio.run(ask)
    assert "searched by keyword alone" in reply
    assert "vault index" not in reply
    assert count_tokens(reply) <= 300


def test_code_is_not_sent_to_an_embedding_endpoint(gallery, monkeypatch):
    configure("embeddings:\n  url: http://localhost:9/v1\n  name: any\n")
    monkeypatch.setattr(meaning, "load_embedder", lambda *_, **__: pytest.fail("it was loaded"))
    result = gallery.code("context", "resize")
    assert ("image.resize(width)" in result.stdout, result.stderr) == (True, "")
