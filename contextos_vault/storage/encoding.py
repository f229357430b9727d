"""Turn bytes into text. Each kind of input has one function here."""

from contextlib import suppress
from dataclasses import dataclass

from w3lib.encoding import read_bom

WINDOWS_ENCODING = "cp1252"

# Left to choose among all encodings, charset-normalizer takes a short "Café" for Urdu.
_UNMARKED_ENCODINGS = [WINDOWS_ENCODING, "utf_16_le", "utf_16_be"]
# Mail programs label these encodings with the name of a smaller one.
_MAIL_SUPERSETS = {"iso-8859-1": WINDOWS_ENCODING, "gb2312": "gb18030", "ks_c_5601-1987": "cp949"}
# Mail programs write these whatever the text is in.
_DEFAULT_MAIL_CHARSETS = ("", "us-ascii", "ascii", "utf-8")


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


def export_encoding(sample: bytes) -> str:
    """Return the encoding of an export, given a sample that begins with its first bytes.

    An export is never written back, so its encoding may be guessed.
    """
    encoding, mark = _encoding_and_mark(sample)
    if mark or _is_mostly_utf8(sample):
        return encoding
    from charset_normalizer import from_bytes

    # The threshold is lifted because tables and timestamps look like noise to the library.
    match = from_bytes(sample, cp_isolation=_UNMARKED_ENCODINGS, threshold=1.0).best()
    return match.encoding if match else encoding


def decode_export(data: bytes) -> str:
    """Decode an export, or its start. A byte that fits no letter becomes U+FFFD."""
    return data.decode(export_encoding(data), "replace").lstrip("\ufeff")


def decode_mail(data: bytes, charset: str = "") -> str:
    """Decode a mail's header or body, by the charset that it declares if Python knows that.

    The `email` package takes undeclared text for ASCII, which would lose every accent in it.
    """
    if charset not in _DEFAULT_MAIL_CHARSETS:
        with suppress(LookupError, ValueError):  # such as "unknown-8bit"
            return data.decode(_MAIL_SUPERSETS.get(charset, charset), "replace")
    return data.decode("utf-8" if _is_mostly_utf8(data) else WINDOWS_ENCODING, "replace")


def _is_mostly_utf8(data: bytes) -> bool:
    """Return whether the data has at least as many UTF-8 letters beyond ASCII as invalid bytes.

    charset-normalizer rules UTF-8 out at the first invalid byte, so one damaged byte, or a
    sample that ends within a letter, would garble every accent in the file.
    """
    if b"\0" in data[:2]:  # UTF-16 of plain letters is valid UTF-8 too
        return False
    if data.isascii():
        return True
    text = data.decode("utf-8", "replace")
    invalid = text.count("\ufffd") - data.count("\ufffd".encode())
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return beyond_ascii - invalid >= invalid


def _encoding_and_mark(data: bytes) -> tuple[str, bytes]:
    encoding, mark = read_bom(data)
    return encoding or "utf-8", mark or b""
