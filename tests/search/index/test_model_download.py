"""The download that a host asks for, from a hub that fails until it is mended."""

import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from contextos_vault.search.index import model_download
from contextos_vault.storage.user_dirs import config_path

pytest.importorskip("tokenizers")

FILES = ("config.json", "tokenizer.json", "model.safetensors")
# The hub's client reads its address once, so each server's life needs a process of its own.
SERVER = """
import json
from contextos_vault.search.index.model_download import ModelDownload
download, said = ModelDownload(retry_seconds=0), []
for _ in range(3):
    said += download.advance()
    if download._thread:
        download._thread.join()
print(json.dumps(said))
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked += 1
        listing = {"id": "a/b", "sha": "0" * 40, "siblings": [{"rfilename": f} for f in FILES]}
        body = json.dumps(listing).encode()
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def test_the_download_and_its_failure_are_each_said_once_and_it_is_tried_again():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()

        def run_server(status):
            hub.status, hub.asked = status, 0
            env = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
            return json.loads(subprocess.check_output([sys.executable, "-c", SERVER], env=env))

        started, failed = run_server(403)
        assert "is downloading" in started and "could not be downloaded" in failed
        assert hub.asked >= 3
        assert run_server(200) == [] and hub.asked
        assert run_server(403) == [] and not hub.asked
        hub.shutdown()


def test_missing_packages_are_said_once_unless_the_owner_wants_no_model(monkeypatch):
    config_path().parent.mkdir(parents=True)
    config_path().write_text("embeddings: none\n")
    assert model_download.ModelDownload().advance() == []
    monkeypatch.setattr(model_download, "has_semantic_extra", lambda: False)
    assert model_download.ModelDownload().advance() == []
    config_path().unlink()
    (said,) = model_download.ModelDownload().advance()
    assert "not installed" in said
    assert model_download.ModelDownload().advance() == []
