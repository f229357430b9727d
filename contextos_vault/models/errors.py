"""Define the errors that say why a model gave no usable answer."""

import os
import re

from contextos_vault.errors import VaultError
from contextos_vault.vault.secrets import mask_values, redacted

MAX_REPLY_BYTES = 2_000_000
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW", re.I)
_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_MAX_QUOTE_LENGTH = 400


class ModelError(VaultError):
    """Reports that a model gave no usable answer.

    `is_about_reply` means that the model can be reached, so another question may succeed.
    """

    exit_status = 1

    def __init__(
        self, code: str, message: str, is_about_reply: bool = False, *, advice: str = ""
    ) -> None:
        super().__init__(code, f"{message} {advice}" if advice else message)
        self.without_advice = message
        self.is_about_reply = is_about_reply


def bad_reply(code: str, cause: str) -> ModelError:
    """Return the error for a reply that cannot be used, with the advice to try again."""
    return ModelError(
        code, f"{cause} Try again, or choose a more capable model.", is_about_reply=True
    )


def too_large() -> ModelError:
    """Return the error for a reply that is longer than `MAX_REPLY_BYTES`."""
    cause = f"The reply is over the limit of {MAX_REPLY_BYTES // 10**6} MB."
    return bad_reply("model-reply-too-large", cause)


def cut_off(max_tokens: int) -> ModelError:
    """Return the error for a reply that a token limit ended early."""
    message = (
        f"The reply was cut off by a token limit. Raise `max_tokens` (now {max_tokens}) in "
        "config.yaml or, for a local model, the server's context size."
    )
    return ModelError("model-cut-off", message, is_about_reply=True)


def declined() -> ModelError:
    """Return the error for a model that refused to answer."""
    message = "The model declined to answer. Answer this step yourself, or choose another model."
    return ModelError("model-declined", message, is_about_reply=True)


def timed_out(label: str, seconds: float) -> ModelError:
    """Return the error for a model that did not answer in time."""
    message = (
        f"No answer came from {label} within {seconds:g} seconds. "
        "Try again, or raise `timeout` in config.yaml."
    )
    return ModelError("model-timeout", message)


def quote_safely(text: str, key: str | None = None) -> str:
    """Return another program's output in quotes, as one short line for an error message.

    Errors get recorded, so `key`, secrets from the environment and any other secret are masked.
    """
    secrets = [
        value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= 8
    ]
    if key:
        secrets.append(key)
    text = mask_values(_ANSI_ESCAPE.sub("", text), secrets)
    printable = "".join(char if char.isprintable() else " " for char in redacted(text, ()))
    line = " ".join(printable.split())
    if len(line) > _MAX_QUOTE_LENGTH:
        half = _MAX_QUOTE_LENGTH // 2
        line = f"{line[:half]} … {line[-half:]}"
    return f'"{line}"'
