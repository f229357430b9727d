"""Embeddings through the real SDK, from a server on the loopback address."""

import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from contextos_vault.config import Config, Model
from contextos_vault.models.embeddings.loading import load_embedder
from contextos_vault.models.errors import ModelError

pytest.importorskip("numpy")
pytest.importorskip("openai")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append((self.path, self.headers, body))
        items = [{"index": n, "embedding": [len(t), 1]} for n, t in enumerate(body["input"])]
        status, reply = self.server.reply or (200, {"data": items[::-1]})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        """Keeps the test output quiet."""


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.reply = [], None
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


def embedder(server, name="tiny", **settings):
    url = f"http://127.0.0.1:{server.server_port}/v1"
    model = Model("openai", name, url, retries=0, **settings)
    return load_embedder(Config(embeddings=model), download=False)


def failure(server, *reply, **settings):
    server.reply = reply
    with pytest.raises(ModelError) as caught:
        embedder(server, **settings).embed(["a", "b"])
    return caught.value


def data(*vectors):
    return {"data": [{"embedding": vector} for vector in vectors]}


def test_vectors_come_back_in_order_and_of_length_one(server):
    vectors = embedder(server).embed(["x" * size for size in range(1, 41)])
    for size, (x, y) in enumerate((struct.unpack("<2f", vector) for vector in vectors), 1):
        assert (x / y, x * x + y * y) == pytest.approx((size, 1))
    assert [len(body["input"]) for _, _, body in server.requests] == [16, 16, 8]
    assert server.requests[0][0] == "/v1/embeddings"


def test_what_is_sent(server):
    assert embedder(server).embed([]) == []
    embedder(server).embed(["", "half \ud83d", "東京"])
    embedder(server, "intfloat/multilingual-e5-large").embed(["who?"], are_queries=True)
    sent = [body["input"] for _, _, body in server.requests]
    assert sent == [[" ", "half ?", "東京"], ["query: who?"]]


def test_only_the_named_key_is_sent(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, "ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/ambient")
    assert failure(server, key_env="MINE").code == "model-key-missing"
    monkeypatch.setenv("MINE", "plain-looking-value")
    embedder(server).embed(["a"])
    embedder(server, key_env="MINE").embed(["a"])
    keys = [headers["authorization"] for _, headers, _ in server.requests]
    assert keys == [None, "Bearer plain-looking-value"]
    assert not any("ambient" in f"{path}{headers}" for path, headers, _ in server.requests)
    error = failure(server, 401, {"error": "plain-looking-value is wrong"}, key_env="MINE")
    assert error.code == "model-key-refused" and "plain-looking" not in error.message


@pytest.mark.parametrize(
    ("status", "reply", "said"),
    [
        (200, "<html>", "holds no embeddings"),
        (200, data([1, 2]), "each of the 2 texts"),
        (200, {"data": [{"index": 0, "embedding": [1]}] * 2}, "each of the 2 texts"),
        (200, data([1, 2], [1]), "unequal size"),
        (200, data([1, 2], [0, 0]), "zero"),
        (200, data([], []), "zero"),
        (200, data([1, None], [1, 2]), "not numbers"),
        (200, data("AAAA", "AAAA"), "not numbers"),
        (400, {"error": "no (really). No"}, 'No"). Check `embeddings`'),
        (400, {"error": "over the context length"}, "context size, or choose another model"),
        (404, {"error": "unknown"}, "Check `name`"),
    ],
)
def test_a_bad_reply_is_refused(server, status, reply, said):
    assert said in failure(server, status, reply).message


def test_a_change_of_dimension_is_refused(server):
    embedder(server).embed(["a"])
    assert "3 dimensions, not 2" in failure(server, 200, data([1, 2, 3], [1, 2, 3])).message
