"""Turn bytes into text. Each kind of input has one function here."""

from dataclasses import dataclass

from w3lib.encoding import read_bom


class UnreadableError(Exception):
    """A file exists but gives no text. The message is a clause: the cause, then the remedy."""


@dataclass(frozen=True)
class TextFile:
    """A file's text, and what is needed to write it back in the same encoding."""

    text: str
    mark: bytes = b""
    encoding: str = "utf-8"

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def decode(data: bytes) -> TextFile:
    """Decode a file that may be written back, by its byte-order mark or else as UTF-8.

    No encoding is guessed, since a wrong guess would garble the file.
    """
    encoding, mark = _encoding_and_mark(data)
    try:
        text = data[len(mark) :].decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start + len(mark)) + 1
        raise UnreadableError(
            f"line {line} is not {encoding.upper()} text (an older Windows encoding?); "
            "save the file again as UTF-8"
        ) from None
    if "\x00" in text:
        raise UnreadableError("it is binary, or UTF-16 with no mark; save it again as UTF-8")
    return TextFile(text, mark, encoding)


def decode_input(data: bytes) -> str:
    """Decode what a person or a program sent, such as standard input. This never fails."""
    encoding, mark = _encoding_and_mark(data)
    return data[len(mark) :].decode(encoding, "replace")


def _encoding_and_mark(data: bytes) -> tuple[str, bytes]:
    encoding, mark = read_bom(data)
    return encoding or "utf-8", mark or b""
