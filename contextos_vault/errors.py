"""Define the errors that a caller can meet. Each message gives the cause and the next step."""

from collections.abc import Iterable

from contextos_vault.hints import Hint, Message

NOTHING_WRITTEN = "Nothing was written."


class VaultError(Exception):
    """Reports anything that the toolkit declines to do.

    `code` is a stable name such as "unknown-domain". `message` is for people, and may be reworded.
    """

    exit_status = 2

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, str(message))
        self.code = code
        self.message = str(message)
        self.with_hints = Message(message)  # for a front end that words hints in its own way

    @property
    def reason(self) -> Message:
        """Return the message for quoting in another error, which says itself what was written."""
        return self.with_hints.removesuffix(f" {NOTHING_WRITTEN}")

    def __str__(self) -> str:
        return self.message


class InputError(VaultError):
    """Reports wrong use, or input that cannot be used. Nothing was written."""


class RefusedError(VaultError):
    """Reports a change that was planned but is not safe to make."""

    exit_status = 1


def require_known_format(found: int, known: int, subject: str) -> None:
    """Raise if a stored file's format is newer than this version reads."""
    if found > known:
        raise InputError(
            "format-newer",
            f"{subject} has format {found}, and this version reads up to format {known}. "
            "Upgrade contextos-vault.",
        )


def as_vault_error(error: Exception) -> VaultError:
    """Return any exception as a `VaultError` that a person can act on."""
    if isinstance(error, VaultError):
        return error
    if isinstance(error, OSError):
        return VaultError("system", f"{error}. Check that the path exists and that you may use it.")
    return VaultError(
        "internal",
        Message(
            f"{type(error).__name__}: {error}. This is a fault in contextos-vault, and no change "
            "was left half-made.",
            Hint.TERMINAL_ONLY.of(
                " Run it again with CONTEXTOS_DEBUG=1 and report what that prints."
            ),
        ),
    )


def nearest(wanted: str, known: Iterable[str], cutoff: int = 70) -> str | None:
    """Return the known name that `wanted` is most likely a misspelling of."""
    names = list(known)
    place = nearest_index(wanted, list(map(str.casefold, names)), cutoff)
    return None if place is None else names[place]


def nearest_index(wanted: str, casefolded: list[str], cutoff: int) -> int | None:
    """Return the index of the closest name, if it is at least `cutoff` percent alike."""
    from rapidfuzz import fuzz, process

    best = process.extractOne(wanted.casefold(), casefolded, scorer=fuzz.ratio, score_cutoff=cutoff)
    return best[2] if best else None


def did_you_mean(wanted: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests a close name, or "" if there is none."""
    names = sorted(known)
    containing = (name for name in names if wanted and wanted.casefold() in name.casefold())
    guess = nearest(wanted, names) or next(containing, None)
    return f' Did you mean "{guess}"?' if guess else ""
