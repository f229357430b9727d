"""Read the user's own `config.yaml`. It lies outside every vault, since it can send text out."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path, PureWindowsPath
from typing import Any, Literal
from urllib.parse import urlsplit

from contextos_vault.errors import InputError
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.reading import read_bytes
from contextos_vault.storage.user_dirs import config_folder, config_path
from contextos_vault.vault.schemas import Problem
from contextos_vault.vault.secrets import secrets_in
from contextos_vault.vault.settings import load_validated_yaml

FORMAT = 1
# A program that keeps the key itself, such as an editor, need not know the provider.
CHAT_KEY_VARIABLE = "CONTEXTOS_API_KEY"
# Some Macs cannot have ONNX Runtime. They get the same model in a format that numpy runs.
CAN_RUN_ONNX = find_spec("onnxruntime") is not None
DEFAULT_EMBEDDINGS = (
    "Xenova/all-MiniLM-L6-v2" if CAN_RUN_ONNX else "sentence-transformers/all-MiniLM-L6-v2"
)
MULTILINGUAL_EMBEDDINGS = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_PROVIDER_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_NEAR_NAME = lazy_pattern(r"config(\.(ya?ml|txt|md|rtf))*", re.I)
_KEY_LINE = lazy_pattern(
    r"""(^|[{,])\s*["']?(api[_ -]?key|key|token|secret|password)["']?\s*[:=]""", re.I
)
_PASSWORD_IN_URL = lazy_pattern(r"postgres\S*://([^/?\s]*:\S*@|\S*[?&]\w*password=)", re.I)
_HUB_NAME = lazy_pattern(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_KEY_ADVICE = (
    "A key or password must not be written in this file. Remove it, put it in an environment "
    "variable, and give that variable's name as `key_env`, or as `password_env` under `index`."
)


@dataclass(frozen=True)
class Model:
    """Says how to reach a chat or embedding model: at a server, or by running a command."""

    provider: Literal["anthropic", "openai", "command"]
    name: str = ""
    url: str | None = None
    key_env: str | None = None
    command: tuple[str, ...] = ()
    timeout: float = 300
    retries: int = 2
    max_tokens: int = 8192

    @property
    def address(self) -> str:
        """Return the server's address, which is the provider's own unless `url` is set."""
        return self.url or _PROVIDER_URLS[self.provider]

    @property
    def server(self) -> str | None:
        """Return the scheme, host and port that a key would be sent to, or None for a command."""
        if self.provider == "command":
            return None
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}".lower()

    @property
    def key_variable(self) -> str | None:
        """Return the environment variable that holds the key.

        The provider's usual variable is used for the provider's own server alone.
        """
        is_at_provider = urlsplit(self.address)[:2] == urlsplit(_PROVIDER_URLS[self.provider])[:2]
        return self.key_env or (f"{self.provider.upper()}_API_KEY" if is_at_provider else None)

    @property
    def label(self) -> str:
        """Name what would receive the text, for a message."""
        if self.provider == "command":
            return f"the command {PureWindowsPath(self.command[0]).name}"
        return f"{self.name} ({self.provider}) at {urlsplit(self.address).netloc}"


@dataclass(frozen=True)
class IndexConfig:
    """Says how to reach a team's PostgreSQL index."""

    url: str
    password_env: str | None = None


@dataclass(frozen=True)
class RepoLink:
    """Links a project to its repository. What is not under `allow` is closed to the server."""

    path: Path
    project: str = ""
    vault: Path | None = None  # if the link holds in that vault alone
    commands: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    allow: tuple[str, ...] = ()
    timeout: float = 600
    depth: int = 2
    shares: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    """Holds the config. A search model is a hub name (str), a folder (Path) or a server (Model)."""

    model: Model | None = None
    embeddings: str | Path | Model | Literal[False] | None = None  # False: off. None: not chosen.
    reranker: str | Path | None = None
    index: IndexConfig | None = None
    repos: tuple[RepoLink, ...] = ()


def load_config() -> Config:
    """Read and check the config. Without a file, return the defaults."""
    path = config_path()
    if not os.path.lexists(path):
        for near in sorted(path.parent.glob("*")):
            if _NEAR_NAME.fullmatch(near.name):
                raise _config_error(near, 0, "The config is read only from config.yaml. Rename it.")
        return Config()
    try:
        lines = split_lines(decode(read_bytes(path)).text)
    except UnreadableError as error:
        raise _config_error(path, 0, f"It cannot be read: {error}.") from None
    _refuse_keys_and_fences(lines, path)
    try:
        values, _, problems = load_validated_yaml(lines, str(path), "config", FORMAT, _normalized)
    except yaml_parser.YamlError as error:
        raise _config_error(path, error.line + 1, str(error)) from None
    for setting, message in _problems(values, problems):
        raise _config_error(path, _line_of(setting, lines), message)
    return Config(
        _model(values["model"]) if "model" in values else None,
        _embeddings(values["embeddings"]) if "embeddings" in values else None,
        _model_source(values.get("reranker", False), DEFAULT_RERANKER) or None,
        IndexConfig(**values["index"]) if "index" in values else None,
        tuple(_repo(name, link) for name, link in values.get("repos", {}).items()),
    )


def required_model(option: str) -> Model:
    """Return the configured chat model, or raise an error that names the `option` at fault."""
    if model := load_config().model:
        return model
    raise InputError(
        "no-model",
        f"No model is set up, so nothing was sent or written. Name one under `model:` in "
        f"{config_path()}, or leave out {option}.",
    )


def _config_error(path: Path, line: int, message: str) -> InputError:
    where = f"{path}:{line}" if line else path
    effect = "None of its settings are used until it is corrected."
    return InputError("bad-config", f"{where}: {message} {effect}")


def _refuse_keys_and_fences(lines: list[str], path: Path) -> None:
    """Raise if a line holds a secret, or a code fence pasted from the manual."""
    for number, line in enumerate(lines, 1):
        is_key_line = _KEY_LINE.search(line.partition("#")[0])
        if is_key_line or _PASSWORD_IN_URL.search(line) or any(secrets_in(line, ())):
            raise _config_error(path, number, _KEY_ADVICE)
        if line.startswith("```"):
            raise _config_error(
                path, number, "Lines with ``` are no part of the config. Remove them."
            )


def _normalized(value: Any, key: str = "") -> Any:
    """Drop the keys left empty, except `url`: that would send the text to the provider."""
    if isinstance(value, dict):
        return {k: _normalized(v, k) for k, v in value.items() if v is not None or k == "url"}
    if key in ("key_env", "password_env") and isinstance(value, str):
        return value.strip("${}%")
    return value.lower() if key == "provider" and isinstance(value, str) else value


def _problems(values: Any, found: list[Problem]) -> Iterator[tuple[str, str]]:
    """Yield each problem's setting and message: those that the schema `found`, else others."""
    # A misspelt name first, since it is why another one is missing.
    for problem in sorted(found, key=lambda problem: not problem.is_unknown_name):
        hint = " Leave out the quotes." if problem.is_quoted_number else ""
        # The value is left out, since it may be a key of a shape that we do not know.
        yield problem.setting, (problem.without_value or problem.message) + hint
    if found:
        return
    if "model" in values:
        yield from _model_problems(values["model"])
    for project, link in values.get("repos", {}).items():
        for name, command in link.get("commands", {}).items():
            yield from _command_problems(f"repos.{project}.commands.{name}", command)
    for key in ("model", "embeddings"):
        server = values.get(key)
        if isinstance(server, dict) and "url" in server and not _has_host(server["url"]):
            example = "http://localhost:11434/v1"
            yield f"{key}.url", f"`{key}.url` must have a valid host and port, as in {example}."


def _model_problems(model: dict[str, Any]) -> Iterator[tuple[str, str]]:
    provider = model["provider"]
    is_command = provider == "command"
    unused = ("name", "url", "key_env", "retries", "max_tokens") if is_command else ("command",)
    for key in unused:
        if key in model:
            message = f"`model.{key}` has no effect with `provider: {provider}`. Remove it."
            yield f"model.{key}", message
    if is_command:
        yield from _command_problems("model.command", model.get("command", []))
    elif "name" not in model:
        yield "model.name", "`model.name` is missing; add the name of the model."


def _command_problems(key: str, command: str | list[str]) -> Iterator[tuple[str, str]]:
    try:
        command_words(command)
    except ValueError as error:
        yield key, f"`{key}` cannot be used: {str(error).lower()}. Correct it."


def _has_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname and parts.hostname.encode("idna")) and parts.port != 0
    except ValueError:
        return False


def command_words(command: str | list[str]) -> tuple[str, ...]:
    """Split a command into words, or raise ValueError if it would need a shell."""
    if isinstance(command, str):
        reader = shlex.shlex(command, posix=True)
        # A backslash separates folders on Windows.
        reader.whitespace_split, reader.commenters, reader.escape = True, "", ""
        command = list(reader)
        if {"|", "||", "&&", ";", "<", ">", ">>", "2>&1", "2>/dev/null"} & {*command}:
            raise ValueError("no shell runs it, so pipes and redirections belong in a script")
    if not command or not command[0]:
        raise ValueError("it names no program, such as `claude -p`")
    if any(word.startswith(("“", "”", "‘", "„", "—", "–")) for word in command):
        raise ValueError("it has curly quotes or a long dash where plain ones belong")
    return tuple(command)


def _line_of(setting: str, lines: list[str]) -> int:
    """Return the line of a dotted setting, or of the nearest one above it, or 0."""
    found = 0
    for name in setting.split("."):
        key = re.compile(rf"""\s*["']?{re.escape(name)}["']?\s*:""")
        found = next((n for n, line in enumerate(lines, 1) if n > found and key.match(line)), found)
    return found


def _model(values: dict[str, Any]) -> Model:
    converted: dict[str, Any] = {
        k: int(values[k]) for k in ("retries", "max_tokens") if k in values
    }
    if "command" in values:
        converted["command"] = command_words(values["command"])
    if "url" in values:
        # People paste the whole address of a request; the SDKs add this part themselves.
        added = "/v1(/messages)?" if values["provider"] == "anthropic" else "/chat/completions"
        converted["url"] = re.sub(f"{added}$", "", values["url"].rstrip("/"))
    if values["provider"] != "command" and os.environ.get(CHAT_KEY_VARIABLE, "").strip():
        converted["key_env"] = CHAT_KEY_VARIABLE
    return Model(**values | converted)


def _repo(project: object, values: dict[str, Any]) -> RepoLink:
    converted: dict[str, Any] = {
        k: _folder(values[k]).resolve() for k in ("path", "vault") if k in values
    }
    converted["commands"] = {
        str(k): command_words(v) for k, v in values.get("commands", {}).items()
    }
    converted |= {
        "allow": tuple(values.get("allow", ())),
        "depth": int(values.get("depth", RepoLink.depth)),
    }
    return RepoLink(project=str(project), **values | converted)


def _folder(value: object) -> Path:
    """Return a configured folder, never relative to the working folder, which may be a vault."""
    return config_folder() / os.path.expanduser(str(value))  # noqa: PTH111 (Path raises on ~x)


def _embeddings(value: str | bool | dict[str, Any]) -> str | Path | Model | Literal[False]:
    if str(value).lower() == "multilingual":
        return MULTILINGUAL_EMBEDDINGS
    if not isinstance(value, dict):
        return _model_source(value, DEFAULT_EMBEDDINGS)
    url = value["url"].rstrip("/").removesuffix("/embeddings")
    return Model("openai", value["name"], url, value.get("key_env"), (), value.get("timeout", 60))


def _model_source(value: str | bool, default: str) -> str | Path | Literal[False]:
    """Read a choice of search model as off, a hub name or a folder."""
    word = str(value).lower()
    if word in ("off", "no", "none", "false"):
        return False
    if word in ("on", "yes", "true"):
        return default
    folder = _folder(value)
    return str(value) if _HUB_NAME.fullmatch(str(value)) and not folder.is_dir() else folder
