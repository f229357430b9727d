"""A program that reads the question on its standard input and prints the reply."""

import os
import subprocess
import time
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from contextos_vault.config import Model
from contextos_vault.models import errors as failures
from contextos_vault.models.errors import MAX_REPLY_BYTES, ModelError
from contextos_vault.storage.processes import end_group, find_program
from contextos_vault.storage.user_dirs import config_path

_POLL_SECONDS = 0.02


def complete(model: Model, text: str) -> str:
    try:
        status, output, errors = _run(model, text.encode())
    except (OSError, ValueError) as error:
        message = (
            f"The system cannot start {model.label}: {failures.quoted(str(error))}. "
            "Check that it runs in a terminal."
        )
        raise ModelError("model-command-failed", message) from None
    if status:
        # Some programs print their complaint as ordinary output.
        raise _failed(model, status, errors + b"\n" + output)
    try:
        return output.decode("utf-8-sig")
    except UnicodeDecodeError:
        message = f"The reply of {model.label} is not UTF-8 text. Set it to print UTF-8."
        raise ModelError("model-reply-not-json", message, True) from None


def _run(model: Model, question: bytes) -> tuple[int, bytes, bytes]:
    # Nameless files, not pipes: nothing blocks if the program never reads, or leaves a child.
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        TemporaryFile() as given,
        TemporaryFile() as output,
        TemporaryFile() as errors,
    ):
        given.write(question)
        given.seek(0)
        process = subprocess.Popen(
            [_program(model), *model.command[1:]],
            stdin=given,
            stdout=output,
            stderr=errors,
            cwd=folder,
            env=os.environ | {"PWD": folder},
            start_new_session=True,
        )
        try:
            _wait(model, process, (output, errors))
        except BaseException:
            end_group(process)
            raise
        output.seek(0)
        errors.seek(0)
        return process.returncode, output.read(MAX_REPLY_BYTES), errors.read(MAX_REPLY_BYTES)


def _program(model: Model) -> str:
    if found := find_program(model.command[0], config_path().parent):
        return found
    message = (
        f"There is no program to run for {model.label}. Install it, or give its full path as "
        "`command` in config.yaml. A scheduled job searches fewer folders than your terminal."
    )
    raise ModelError("model-command-missing", message)


def _wait(model: Model, process: subprocess.Popen[bytes], files: tuple[IO[bytes], ...]) -> None:
    deadline = time.monotonic() + model.timeout
    while True:
        has_ended = process.poll() is not None
        if any(os.fstat(file.fileno()).st_size > MAX_REPLY_BYTES for file in files):
            raise failures.too_large()
        if has_ended:
            return
        if time.monotonic() > deadline:
            raise failures.timed_out(model.label, model.timeout)
        time.sleep(_POLL_SECONDS)


def _failed(model: Model, status: int, printed: bytes) -> ModelError:
    words = printed.decode(errors="replace").strip()
    ending = f"exit status {status}" if status > 0 else f"signal {-status}"
    said = f"It said: {failures.quoted(words)}." if words else "It gave no reason."
    message = (
        f"No answer came from {model.label}, which ended with {ending}. {said} "
        "Check that it works in a terminal, and that you are signed in to it."
    )
    return ModelError("model-command-failed", message)
