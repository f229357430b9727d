"""The makers' real SDKs against a server on the loopback address."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from contextos_vault.config import Model, load_config
from contextos_vault.models.chat.ask import ask, ask_about_code, outgoing_text
from contextos_vault.models.errors import ModelError
from contextos_vault.storage.user_dirs import config_path

SCHEMA = {
    "type": "object",
    "required": ["tasks"],
    "properties": {
        "tasks": {"type": "array", "maxItems": 3, "items": {"type": "string", "maxLength": 80}},
        "due": {"type": "string", "pattern": "^[0-9-]{10}$"},
    },
}
ANSWER = {"tasks": ["Call Zoë"]}
TEXT = json.dumps(ANSWER)
KEY = "plain-looking-value"
only_openai = pytest.mark.parametrize("provider", ["openai"])
only_anthropic = pytest.mark.parametrize("provider", ["anthropic"])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(body)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        self.server.paths.append(self.path)
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        with suppress(OSError):
            reply(self) if callable(reply) else self.answer(*reply)

    def answer(self, status, body, headers=()):
        self.send_response(status)
        for header in (("content-type", "application/json"), ("retry-after-ms", "1"), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        """Keeps the test output quiet."""


class StandIn(ThreadingHTTPServer):
    def __init__(self, provider):
        super().__init__(("127.0.0.1", 0), Handler)
        self.provider = provider
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.headers, self.paths, self.replies = [], [], [], [(500, "")]
        self.over = threading.Event()

    def says(self, text=TEXT, reason=None):
        if self.provider == "openai":
            return 200, {"choices": [{"message": {"content": text}, "finish_reason": reason}]}
        blocks = [{"type": "thinking", "thinking": '{"tasks": []}'}, {"type": "text", "text": text}]
        return 200, {"type": "message", "content": blocks, "stop_reason": reason or "end_turn"}

    def ask(self, *replies, schema=SCHEMA, **settings):
        self.replies = list(replies)
        model = Model(self.provider, "tiny", **{"url": self.url} | settings)
        return ask(model, "Be brief.", "What now, Zoë?", schema)

    def failure(self, *replies, **settings):
        with pytest.raises(ModelError) as caught:
            self.ask(*replies, **settings)
        return caught.value


@contextmanager
def serving(provider):
    with StandIn(provider) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.over.set()
            server.shutdown()


@pytest.fixture(params=["anthropic", "openai"])
def provider(request):
    return request.param


@pytest.fixture
def server(provider):
    pytest.importorskip(provider)
    with serving(provider) as server:
        yield server


@pytest.fixture
def elsewhere(provider):
    with serving(provider) as server:
        yield server


def error(status, message="no"):
    return status, {"type": "error", "error": {"type": "error", "message": message}}


def configured(text):
    config_path().parent.mkdir(parents=True, exist_ok=True)
    config_path().write_text(text, encoding="utf-8")
    return load_config()


def test_an_editors_key_goes_to_the_configured_chat_server_alone(server, monkeypatch):
    monkeypatch.setenv("CONTEXTOS_API_KEY", KEY)
    monkeypatch.setenv("USUAL", "another-value")
    config = configured(
        f"model: {{provider: {server.provider}, name: tiny, url: '{server.url}', key_env: USUAL}}\n"
        f"embeddings: {{name: tiny, url: '{server.url}'}}\n"
    )
    assert config.embeddings.key_variable is None
    server.replies = [error(401, f"{KEY} is wrong")]
    with pytest.raises(ModelError) as caught:
        ask_about_code(config.model, "Be brief.", "Why?")
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert (caught.value.code, KEY in caught.value.message) == ("model-key-refused", False)


def test_a_model_that_is_a_program_does_not_get_an_editors_key(monkeypatch):
    monkeypatch.setenv("CONTEXTOS_API_KEY", KEY)
    command = [sys.executable, "-c", "import os; print([os.getenv('CONTEXTOS_API_KEY')])"]
    model = configured(f"model: {{provider: command, command: {json.dumps(command)}}}").model
    assert ask_about_code(model, "Be brief.", "Why?") == "['']"


def test_the_text_sent_is_the_text_a_dry_run_shows(server):
    assert server.ask(server.says()) == ANSWER
    (request,) = server.requests
    texts = [request.get("system"), *(message["content"] for message in request["messages"])]
    assert "\n\n".join(filter(None, texts)) == outgoing_text("Be brief.", "What now, Zoë?", SCHEMA)
    assert (request["model"], request["max_tokens"]) == ("tiny", 8192)
    assert server.paths[0] in ("/v1/messages", "/chat/completions")


def test_a_busy_server_is_asked_again(server):
    assert server.ask(error(429), error(500), server.says()) == ANSWER
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("reply", "code", "requests"),
    [
        (error(429), "model-rate-limited", 2),
        (error(503), "model-server-failed", 2),
        (error(401), "model-key-missing", 1),
        (error(404, "model tiny not found"), "model-unknown", 1),
        ((200, "<html>Sign in to the Wi-Fi</html>"), "model-server-failed", 1),
        ((200, ""), "model-server-failed", 1),
        ((200, []), "model-server-failed", 1),
        ((200, {"choices": [], "content": None}), "model-server-failed", 1),
        (error(200, "upstream failed"), "model-server-failed", 1),
    ],
)
def test_a_failing_server_is_explained(server, reply, code, requests):
    failure = server.failure(reply, retries=1)
    assert (failure.code, failure.is_about_reply, len(server.requests)) == (code, False, requests)
    assert server.url.removeprefix("http://") in failure.message


def test_an_unusable_reply_is_told_from_a_failing_server(server):
    is_openai = server.provider == "openai"
    cut, refused = ("length", "content_filter") if is_openai else ("max_tokens", "refusal")
    for reply, code in [
        (server.says(reason=cut), "model-cut-off"),
        (server.says(reason=refused), "model-declined"),
        (server.says(""), "model-reply-empty"),
        (server.says("I would rather chat."), "model-reply-not-json"),
        (server.says(json.dumps(SCHEMA)), "model-reply-not-json"),
        (server.says("x" * 2_100_000), "model-reply-too-large"),
        (error(400, "the request exceeds the available context size"), "model-question-too-long"),
    ]:
        failure = server.failure(reply, retries=0)
        assert (failure.code, failure.is_about_reply) == (code, True)
    assert len(server.requests) == 7


def silent(handler):
    handler.server.over.wait()


def trickling(handler):
    handler.answer(200, " ")
    while not handler.server.over.wait(0.01):
        handler.wfile.write(b" ")


@pytest.mark.parametrize("reply", [silent, trickling])
def test_a_reply_that_never_ends_times_out(server, reply):
    failure = server.failure(reply, timeout=0.1, retries=0)
    assert (failure.code, failure.is_about_reply) == ("model-timeout", False)


def test_a_server_that_is_not_running(server):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        failure = server.failure(url=f"http://127.0.0.1:{reserved.getsockname()[1]}", retries=0)
    assert (failure.code, failure.is_about_reply) == ("model-unreachable", False)


def test_an_address_that_the_http_client_cannot_use(server):
    assert "can be set up" in server.failure(url=f"{server.url}/\x00").message
    assert server.requests == []


def test_a_refused_key_is_named_by_its_variable_and_not_repeated(server, monkeypatch):
    monkeypatch.setenv("MINE", f"{KEY}\n")
    failure = server.failure(error(401, f"Incorrect key {KEY}"), key_env="MINE")
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert failure.code == "model-key-refused"
    assert "MINE" in failure.message and KEY not in failure.message


@pytest.mark.parametrize("value", ["", "“pasted”"])
def test_nothing_is_sent_without_a_usable_key(server, monkeypatch, value):
    monkeypatch.setenv("MINE", value)
    assert server.failure(key_env="MINE").code == "model-key-missing"
    assert server.requests == []


def test_the_environment_neither_redirects_the_text_nor_adds_a_key(server, elsewhere, monkeypatch):
    for maker in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{maker}_BASE_URL", elsewhere.url)
        monkeypatch.setenv(f"{maker}_CUSTOM_HEADERS", f"Authorization: {KEY}\nX-Gateway: {KEY}")
        for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{maker}_{name}", KEY)
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, elsewhere.url)
    monkeypatch.setenv("no_proxy", "")
    assert server.ask(server.says()) == ANSWER
    assert elsewhere.requests == []
    assert KEY not in str(server.headers) and "authorization" not in server.headers[0]


def test_a_redirect_is_not_followed(server, elsewhere):
    assert server.failure((307, "", [("location", elsewhere.url)])).code == "model-unreachable"
    assert elsewhere.requests == []


def test_a_request_refused_in_every_form_gives_the_servers_words(server):
    failure = server.failure(error(400, "Your credit is too low"))
    assert failure.code == "model-request-refused" and "credit is too low" in failure.message


@only_openai
def test_an_older_server_is_asked_in_plainer_forms(server):
    refusals = error(500, "Failed to parse grammar"), error(400)
    assert server.ask(*refusals, server.says(), retries=0) == ANSWER
    exact, any_json, plain = (request.get("response_format") for request in server.requests)
    assert exact["json_schema"]["schema"]["required"] == ["tasks"]
    assert (any_json, plain) == ({"type": "json_object"}, None)


@only_openai
def test_limits_that_a_local_server_mishandles_are_given_in_the_text_alone(server):
    kept = {"pattern": {"pattern": "^[0-9]{4}$"}, "few": {"maxItems": 3}}
    dropped = {
        "long": {"maxItems": 500, "items": {"anyOf": [{"maxLength": 9}]}},
        "digits": {"pattern": r"^\d+$"},
        "loose": {"pattern": "[a-z]"},
    }
    server.ask(server.says(), schema={"properties": kept | dropped})
    (request,) = server.requests
    sent = request["response_format"]["json_schema"]["schema"]["properties"]
    assert sent == kept | {"long": {"items": {"anyOf": [{}]}}, "digits": {}, "loose": {}}
    assert '"maxLength": 9' in request["messages"][1]["content"]


@only_openai
def test_the_token_limit_goes_by_its_newer_name_when_the_server_asks(server):
    assert server.ask(error(400, "Use 'max_completion_tokens' instead."), server.says()) == ANSWER
    last = server.requests[-1]
    assert "max_tokens" not in last and last["max_completion_tokens"] == 8192
    assert last["response_format"]["type"] == "json_schema"


@only_openai
def test_a_refusal_in_its_own_field_and_content_in_parts(server):
    def reply(**message):
        return 200, {"choices": [{"message": message}]}

    assert server.failure(reply(content=None, refusal="No.")).code == "model-declined"
    assert server.ask(reply(content=[{"type": "text", "text": TEXT}])) == ANSWER


@only_anthropic
def test_structured_output_gets_a_schema_it_accepts_and_can_be_done_without(server):
    assert server.ask(error(400, "Schema is too complex"), server.says()) == ANSWER
    sent = server.requests[0]["output_config"]["format"]["schema"]
    assert (sent["additionalProperties"], sent["required"]) == (False, ["tasks"])
    assert "maxItems" not in sent["properties"]["tasks"]
    assert "output_config" not in server.requests[1]


@only_anthropic
@pytest.mark.parametrize("part", [{"type": "object"}, {"description": "anything"}])
def test_a_schema_that_structured_output_would_narrow_is_sent_as_text_alone(server, part):
    server.ask(server.says(), schema={"type": "object", "properties": {"facts": part}})
    assert "output_config" not in server.requests[0]


@only_anthropic
def test_a_reply_that_the_server_disowns_is_not_used(server):
    assert server.failure(server.says(reason="schema_enforcement_failed")).is_about_reply


def test_a_missing_extra_gives_the_install_command(server, monkeypatch):
    monkeypatch.setitem(sys.modules, server.provider, None)
    monkeypatch.delitem(
        sys.modules, f"contextos_vault.models.chat.{server.provider}_api", raising=False
    )
    failure = server.failure()
    assert failure.code == "model-extra-missing" and 'pip install ".[llm]"' in failure.message


def test_no_secret_is_sent_whatever_the_caller_passes(server):
    text = f"Keep ghp_{'a1' * 18} and PIN-4471 safe."
    schema = {"type": "object", "properties": {text: {"type": "string", "enum": [text]}}}
    model, patterns = Model(server.provider, "tiny", url=server.url), ["PIN-[0-9]+"]
    server.replies = [server.says(), server.says()]
    ask(model, text, text, schema, never_store=patterns)
    ask_about_code(model, text, text, never_store=patterns)
    assert len(server.requests) == 2
    shown = outgoing_text(text, text, schema, never_store=patterns)
    for sent in (*map(json.dumps, server.requests), shown):
        assert "Keep [secret] and [secret] safe." in sent
        assert "ghp_" not in sent and "4471" not in sent


def test_code_that_reads_a_password_is_sent_as_it_is(server):
    code = "password = read_file(path1)"
    server.replies = [server.says()]
    ask_about_code(Model(server.provider, "tiny", url=server.url), "Be brief.", code)
    assert server.requests[0]["messages"][-1]["content"] == code


def test_a_dry_run_loads_no_sdk():
    script = (
        "import sys; from contextos_vault.models.chat.ask import outgoing_text;"
        "outgoing_text('a', 'b', {});"
        "print({'anthropic', 'openai', 'httpx2'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
