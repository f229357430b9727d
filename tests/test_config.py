import re

import pytest
from support import REPOSITORY

from contextos_vault.config import (
    DEFAULT_EMBEDDINGS,
    DEFAULT_RERANKER,
    MULTILINGUAL_EMBEDDINGS,
    Config,
    IndexConfig,
    Model,
    config_path,
    load_config,
)
from contextos_vault.errors import InputError
from contextos_vault.vault.schemas import load_schema

OPENAI = "format: 1\nmodel:\n  provider: openai\n  name: llama3.2:3b\n"
COMMAND = "format: 1\nmodel:\n  provider: command\n"
LOCAL = "http://localhost:11434/v1"


def loaded(text, encoding="utf-8", name="config.yaml"):
    config_path().parent.mkdir(exist_ok=True)
    config_path().with_name(name).write_bytes(text.encode(encoding))
    return load_config().model


def refusal(text, **options):
    with pytest.raises(InputError) as caught:
        loaded(text, **options)
    return caught.value.message


def test_no_file_means_no_model_and_nothing_is_written():
    assert load_config().model is None
    assert not config_path().parent.exists()


@pytest.mark.parametrize("text", ["", "# later\n", "format: 1\nmodel:\n"])
def test_a_file_without_a_model(text):
    assert loaded(text) is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_it_reads_as_people_save_it(encoding, end):
    text = f"{OPENAI}  url: {LOCAL}/ # Zoë's\n  key_env: ${{MINE}}\n  timeout:\n  retries: 0\n"
    model = loaded(text.replace("openai", "OpenAI").replace("\n", end), encoding)
    assert model == Model("openai", "llama3.2:3b", LOCAL, "MINE", retries=0)
    assert model.label == "llama3.2:3b (openai) at localhost:11434"


@pytest.mark.parametrize("name", ["config.yml", "config.yaml.txt", "config.txt", "config"])
def test_a_near_miss_name_is_named(name):
    assert f"{name}: The config is read only from config.yaml" in refusal(OPENAI, name=name)


def test_an_old_windows_encoding_is_named():
    assert "save the file again as UTF-8" in refusal(f"# Zoë\n{OPENAI}", encoding="cp1252")


def test_a_newer_format_is_refused_before_its_settings_are_judged():
    assert "has format 2" in refusal("format: 2\nmodels: []\n")


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (f"{OPENAI}  timout: 5\n", 5, 'Did you mean "timeout"?'),
        (f"{OPENAI}  timeout: 2 min\n", 5, "`model.timeout` must be a number of seconds"),
        (f"{OPENAI}  url: localhost:11434\n", 5, f"such as {LOCAL}"),
        (f"{OPENAI}  url:\n", 5, f"such as {LOCAL}"),
        (f"{OPENAI}  url: http://localhost:port\n", 5, "valid host and port"),
        (f"{OPENAI}url: {LOCAL}\n", 5, "`url` is not known"),
        (f"{OPENAI}\turl: {LOCAL}\n", 4, "not tabs"),
        (f"{OPENAI}  command: claude\n", 5, "has no effect"),
        (OPENAI.replace("openai", "ollama"), 3, "also for Ollama"),
        (OPENAI.replace("provider", "provder"), 3, 'Did you mean "provider"?'),
        (OPENAI.replace("llama3.2:3b", ""), 4, "`model.name` is missing"),
        (f"```yaml\n{OPENAI}```\n", 1, "Remove them"),
        (f'{OPENAI}  retries: "3"\n', 5, "Leave out the quotes"),
        ("model: claude\n", 1, "indented lines"),
        (f"embeddings: {LOCAL}\n", 1, "indented `url` and `name`"),
        ("embeddings:\n  name: m\n", 1, "`embeddings.url` is missing"),
        ("embeddings:\n  name: m\n  url: http://localhost:port\n", 3, "valid host and port"),
        ("embedding: off\n", 1, 'Did you mean "embeddings"?'),
        ("reranker: 3\n", 1, "must be `on`, `off`"),
        ("index: postgresql://localhost/vault\n", 1, "indented lines"),
        ("index:\n  url: mysql://localhost/vault\n", 2, "such as postgresql://"),
        (COMMAND, 2, "names no program"),
        (f"{COMMAND}  command: claude -p | tee log\n", 4, "no shell"),
        (f"{COMMAND}  command: claude 'x\n", 4, "no closing quotation"),
        (f"{COMMAND}  command: claude --tools “”\n", 4, "curly quotes"),
        (f"{COMMAND}  command: [llm, -t, 0.10]\n", 4, "put it in quotes"),
    ],
)
def test_a_mistake_gives_file_line_and_fix(text, line, said):
    message = refusal(text)
    assert message.startswith(f"{config_path()}:{line}: ") and said in message


@pytest.mark.parametrize(
    "line",
    [
        "api_key: hunter",
        "key: hunter",
        "key_env: gsk_hunter",
        "key_env: [hunter]",
        "key_env: *hunter",
        "key_env: sk-ant-hunter" + "a1" * 20,
        "url: https://me:hunter@example.com/v1",
        "url: https://example.com/v1?k=hunter",
    ],
)
def test_a_key_in_the_file_is_refused_and_not_repeated(line):
    message = refusal(f"{OPENAI}  {line}\n")
    assert ":5: " in message and "hunter" not in message


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ('claude -p --tools ""', ("claude", "-p", "--tools", "")),
        ('[claude, -p, "a b"]', ("claude", "-p", "a b")),
        (r"""'"C:\My Tools\claude" C:\x'""", (r"C:\My Tools\claude", r"C:\x")),
    ],
)
def test_a_command_is_split_without_a_shell(written, words):
    model = loaded(f"{COMMAND}  command: {written}\n")
    assert (model.command, model.label) == (words, "the command claude")


def test_a_pasted_request_address_is_shortened():
    assert loaded(f"{OPENAI}  url: {LOCAL}/chat/completions\n").url == LOCAL
    anthropic = OPENAI.replace("openai", "anthropic")
    assert loaded(f"{anthropic}  url: {LOCAL}/messages\n").url == "http://localhost:11434"


@pytest.mark.parametrize(
    ("provider", "url", "variable"),
    [
        ("anthropic", None, "ANTHROPIC_API_KEY"),
        ("openai", None, "OPENAI_API_KEY"),
        ("openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("openai", "http://api.openai.com/v1", None),
        ("openai", "https://api.openai.com.example.com/v1", None),
        ("openai", "https://api.anthropic.com/v1", None),
    ],
)
def test_the_makers_variable_is_for_the_makers_server_alone(provider, url, variable):
    assert Model(provider, "m", url).key_variable == variable


def test_the_manual_names_every_setting_and_its_examples_load():
    page = (REPOSITORY / "docs/models.md").read_text("utf-8")
    settings = load_schema("config")["properties"]["model"]["properties"]
    assert [name for name in settings if f"`{name}`" not in page] == []
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert [loaded(text).provider for text in examples] == settings["provider"]["enum"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("embeddings:\nreranker:\nindex:", Config()),
        ("embeddings: Off\nreranker: false", Config(embeddings=False)),
        ("embeddings: true\nreranker: on", Config(None, DEFAULT_EMBEDDINGS, DEFAULT_RERANKER)),
        ("embeddings: Multilingual", Config(embeddings=MULTILINGUAL_EMBEDDINGS)),
        ("embeddings: a/b-1.5\nreranker: c/d", Config(None, "a/b-1.5", "c/d")),
        (
            f"embeddings: {{url: {LOCAL}/embeddings/, name: m, key_env: $MINE}}",
            Config(embeddings=Model("openai", "m", LOCAL, "MINE", timeout=60)),
        ),
        (
            "index:\n  url: postgresql://me@db:5432/v?sslmode=require\n  password_env: $DB_PASS",
            Config(index=IndexConfig("postgresql://me@db:5432/v?sslmode=require", "DB_PASS")),
        ),
        (
            "index: {url: 'postgres:///v?host=/tmp'}",
            Config(index=IndexConfig("postgres:///v?host=/tmp")),
        ),
    ],
)
def test_the_settings_for_search(text, expected):
    loaded(text)
    assert load_config() == expected


def test_a_models_folder_starts_from_the_config_folder_or_from_home(home):
    (config_path().parent / "models/mine").mkdir(parents=True)
    loaded("embeddings: models/mine\nreranker: ~/my reranker\n")
    assert load_config() == Config(None, config_path().parent / "models/mine", home / "my reranker")


@pytest.mark.parametrize(
    "line",
    [
        "url: postgresql://me:hunter@db/v",
        "url: postgres://me:hunter/#?@db/v",
        "url: postgresql://me@corp:hunter@db/v",
        "url: postgresql://db/v?user=me&password=hunter",
        "url: postgresql://db/v?sslpassword=hunter",
        "password: hunter",
    ],
)
def test_a_database_password_is_refused_with_advice_and_not_repeated(line):
    message = refusal(f"index:\n  {line}\n")
    assert ":2: " in message and "`password_env`" in message and "hunter" not in message


def test_the_page_on_search_by_meaning_has_examples_that_load():
    page = (REPOSITORY / "docs/semantic.md").read_text("utf-8")
    settings = load_schema("config")["properties"]["embeddings"]["properties"]
    assert [name for name in settings if f"`{name}`" not in page] == []
    for example in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL):
        loaded(example)
        assert load_config() != Config()
