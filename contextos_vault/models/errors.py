"""Why a model gave no usable answer."""

import os
import re

from contextos_vault.errors import VaultError
from contextos_vault.vault.secrets import redacted

MAX_REPLY_BYTES = 2_000_000
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW", re.I)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_QUOTED_CHARACTERS = 400


class ModelError(VaultError):
    """With `is_about_reply`, the model can be reached, so another question may succeed."""

    exit_status = 1

    def __init__(
        self, code: str, message: str, is_about_reply: bool = False, *, advice: str = ""
    ) -> None:
        super().__init__(code, f"{message} {advice}" if advice else message)
        self.without_advice = message
        self.is_about_reply = is_about_reply


def bad_reply(code: str, cause: str) -> ModelError:
    return ModelError(code, f"{cause} Try again, or choose a more capable model.", True)


def too_large() -> ModelError:
    cause = f"The reply is over the limit of {MAX_REPLY_BYTES // 10**6} MB."
    return bad_reply("model-reply-too-large", cause)


def cut_off(max_tokens: int) -> ModelError:
    message = (
        f"The reply was cut off by a token limit. Raise `max_tokens` (now {max_tokens}) in "
        "config.yaml or, for a local model, the server's context size."
    )
    return ModelError("model-cut-off", message, True)


def declined() -> ModelError:
    message = "The model declined to answer. Answer this step yourself, or choose another model."
    return ModelError("model-declined", message, True)


def timed_out(label: str, seconds: float) -> ModelError:
    message = (
        f"No answer came from {label} within {seconds:g} seconds. "
        "Try again, or raise `timeout` in config.yaml."
    )
    return ModelError("model-timeout", message)


def quoted(text: str, key: str | None = None) -> str:
    """Another program's words as one short line with no secret, since they get recorded."""
    known = [v for name, v in os.environ.items() if _SECRET_NAME.search(name) and len(v) >= 8]
    text = _COLOUR.sub("", text)
    for secret in sorted([*known, key] if key else known, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    line = " ".join("".join(c if c.isprintable() else " " for c in redacted(text, ())).split())
    half = _QUOTED_CHARACTERS // 2
    return f'"{line}"' if len(line) <= _QUOTED_CHARACTERS else f'"{line[:half]} … {line[-half:]}"'
