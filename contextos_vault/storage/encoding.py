"""Turn bytes into text. Each kind of input has one function here."""

import codecs
from contextlib import suppress
from dataclasses import dataclass

from w3lib.encoding import read_bom

WINDOWS_ENCODING = "cp1252"

# Left to choose among all encodings, a detector takes a short "Café" for another script.
_EXPORT_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", WINDOWS_ENCODING),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32"),
)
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
        """Return a text as the bytes that this file would hold."""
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
    import chardet  # slow to import, and most commands read no export

    guess = chardet.detect(sample, include_encodings=_EXPORT_ENCODINGS)
    return codecs.lookup(guess["encoding"] or "utf-8").name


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
    return data.decode() if data.isascii() else decode_export(data)


def _encoding_and_mark(data: bytes) -> tuple[str, bytes]:
    encoding, mark = read_bom(data)
    return encoding or "utf-8", mark or b""
