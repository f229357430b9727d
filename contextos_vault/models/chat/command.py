"""Ask a model that is a program: it reads the question on standard input and prints the reply."""

import os
from tempfile import TemporaryDirectory, TemporaryFile

from contextos_vault.config import CHAT_KEY_VARIABLE, Model
from contextos_vault.models import errors as failures
from contextos_vault.models.errors import MAX_REPLY_BYTES, ModelError
from contextos_vault.storage.encoding import decode_input
from contextos_vault.storage.processes import Limit, find_program, run_limited
from contextos_vault.storage.user_dirs import config_path


def complete(model: Model, text: str) -> str:
    """Send the text to the model's program, and return what the program printed."""
    try:
        status, stdout, stderr = _run(model, text.encode())
    except (OSError, ValueError) as error:
        message = (
            f"The system cannot start {model.label}: {failures.quote_safely(str(error))}. "
            "Check that it runs in a terminal."
        )
        raise ModelError("model-command-failed", message) from None
    if status:
        # Some programs print their complaint as ordinary output.
        raise _exit_error(model, status, f"{decode_input(stderr)}\n{decode_input(stdout)}")
    try:
        return stdout.decode("utf-8-sig")  # strictly, since a reply may end up in a note
    except UnicodeDecodeError:
        message = f"The reply of {model.label} is not UTF-8 text. Set it to print UTF-8."
        raise ModelError("model-reply-not-json", message, True) from None


def _run(model: Model, question: bytes) -> tuple[int, bytes, bytes]:
    """Run the program in an empty folder, and return its exit status, stdout and stderr."""
    # Nameless files, not pipes: nothing blocks if the program never reads, or leaves a child.
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        TemporaryFile() as stdin,
        TemporaryFile() as stdout,
        TemporaryFile() as stderr,
    ):
        stdin.write(question)
        stdin.seek(0)
        status, exceeded = run_limited(
            [_require_program(model), *model.command[1:]],
            cwd=folder,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            timeout=model.timeout,
            is_output_too_large=lambda: any(
                os.fstat(file.fileno()).st_size > MAX_REPLY_BYTES for file in (stdout, stderr)
            ),
            extra_env={CHAT_KEY_VARIABLE: ""},  # that key is for a server alone
            spare_children=True,
        )
        if exceeded is Limit.OUTPUT:
            raise failures.too_large()
        if exceeded is Limit.TIME:
            raise failures.timed_out(model.label, model.timeout)
        stdout.seek(0)
        stderr.seek(0)
        return status, stdout.read(MAX_REPLY_BYTES), stderr.read(MAX_REPLY_BYTES)


def _require_program(model: Model) -> str:
    """Return the full path of the model's program, or raise if there is none."""
    if program := find_program(model.command[0], config_path().parent):
        return program
    message = (
        f"There is no program to run for {model.label}. Install it, or give its full path as "
        "`command` in config.yaml. A scheduled job searches fewer folders than your terminal."
    )
    raise ModelError("model-command-missing", message)


def _exit_error(model: Model, status: int, output: str) -> ModelError:
    """Return the error for a program that failed, quoting its output."""
    output = output.strip()
    ending = f"exit status {status}" if status > 0 else f"signal {-status}"
    reason = f"It said: {failures.quote_safely(output)}." if output else "It gave no reason."
    message = (
        f"No answer came from {model.label}, which ended with {ending}. {reason} "
        "Check that it works in a terminal, and that you are signed in to it."
    )
    return ModelError("model-command-failed", message)
