"""The text of a Word document, with its headings, lists and mail links as Markdown."""

import io
import re
import zipfile
from collections.abc import Callable
from xml.parsers import expat

from contextos_vault.sources.decoding import stream_of
from contextos_vault.sources.export import Member
from contextos_vault.storage.encoding import UnreadableError

MAX_FILE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 50_000_000

_CHUNK_BYTES = 1_000_000
_BODY = re.compile(r"word/document[0-9]?\.xml")
_IN_RUN = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_DAMAGED = "it is not a whole Word document. Download it again"


def is_docx(member: Member) -> bool:
    head = member.head()
    is_zip = head.startswith(b"PK\x03\x04")
    return is_zip and (member.name.lower().endswith(".docx") or b"word/document" in head)


def docx_text(member: Member) -> str:
    """A blank line follows each paragraph."""
    with stream_of(member, MAX_FILE_BYTES) as stream:
        # Seeking backwards in a file that is itself in a zip unpacks it again each time.
        archive = zipfile.ZipFile(stream if member.path else io.BytesIO(stream.read()))
        name = next(filter(_BODY.fullmatch, archive.namelist()), None)
        if not name:
            raise UnreadableError(_DAMAGED)
        body = _Body()
        links = name.replace("word/", "word/_rels/") + ".rels"
        if links in archive.namelist():
            _parse(archive, links, body.relationship)
        _parse(archive, name, body.start, body.end, body.characters)
    return body.text.getvalue()


def _parse(
    archive: zipfile.ZipFile,
    name: str,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None] | None = None,
    characters: Callable[[str], None] | None = None,
) -> None:
    if archive.getinfo(name).file_size > MAX_UNPACKED_BYTES:
        raise UnreadableError(
            f"unpacked, it is over the limit of {MAX_UNPACKED_BYTES // 10**6} MB. Save it as text"
        )
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = characters
    parser.StartDoctypeDeclHandler = _refuse_doctype
    try:
        with archive.open(name) as part:
            while chunk := part.read(_CHUNK_BYTES):
                parser.Parse(chunk)
        parser.Parse(b"", True)
    except (expat.ExpatError, LookupError, ValueError):
        raise UnreadableError(_DAMAGED) from None


def _refuse_doctype(*_: object) -> None:
    """Word writes none, and the entities in one could grow past any limit."""
    raise UnreadableError(_DAMAGED)


class _Body:
    def __init__(self) -> None:
        self.text = io.StringIO()
        self._open = [""]
        self._addresses: dict[str, str] = {}
        self._link = self._prefix = ""
        self._copies = 0  # A text box is there twice, and moved text is also in its old place.

    def relationship(self, _: str, attributes: dict[str, str]) -> None:
        if attributes.get("Target", "").startswith("mailto:"):
            self._addresses[attributes.get("Id", "")] = attributes["Target"]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name = _local(tag)
        if name in ("Fallback", "moveFrom"):
            self._copies += 1
        elif name in _IN_RUN and self._open[-1] == "r":
            self._write(_IN_RUN[name])
        elif name == "pStyle" and _attribute(attributes, "val").startswith(("Title", "Heading")):
            self._prefix = "# "
        elif name == "numPr":
            self._prefix = self._prefix or "- "
        elif name == "hyperlink":
            self._link = self._addresses.get(_attribute(attributes, "id"), "")
            self._write("[" if self._link else "")
        self._open.append(name)

    def end(self, _: str) -> None:
        name = self._open.pop()
        if name in ("Fallback", "moveFrom"):
            self._copies -= 1
        elif name == "hyperlink" and self._link:
            self._write(f"]({self._link})")
        elif name == "p":
            self._prefix = ""
            self._write("\n\n")

    def characters(self, text: str) -> None:
        if self._open[-1] == "t":
            self._write(text)

    def _write(self, text: str) -> None:
        if text and not self._copies:
            self.text.write(self._prefix + text)
            self._prefix = ""


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _attribute(attributes: dict[str, str], name: str) -> str:
    return next((value for key, value in attributes.items() if _local(key) == name), "")
