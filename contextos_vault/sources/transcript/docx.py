"""Read the text of a Word document, with its headings, lists and mail links as Markdown."""

import io
import zipfile
from itertools import groupby
from typing import Any

from contextos_vault.sources.decoding import open_member
from contextos_vault.sources.export import ExportFile
from contextos_vault.storage.encoding import UnreadableError

MAX_FILE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 50_000_000

_DAMAGED = "it is not a whole Word document. Download it again"
# A text box is in the file twice, and moved text is also in its old place.
_NOT_A_COPY = "[not(ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]"


def is_docx(member: ExportFile) -> bool:
    """Return whether the file is a zip that is named or laid out as a Word document."""
    head = member.head()
    is_zip = head.startswith(b"PK\x03\x04")
    return is_zip and (member.name.lower().endswith(".docx") or b"word/document" in head)


def docx_text(member: ExportFile) -> str:
    """Return the document's text, with a blank line after each paragraph."""
    document = _open_document(member)
    addresses = {
        key: link.target_ref
        for key, link in document.part.rels.items()
        if link.is_external and link.target_ref.startswith("mailto:")
    }
    paragraphs = document.element.xpath(f".//w:p{_NOT_A_COPY}")
    return "".join(f"{_as_markdown(paragraph, addresses)}\n\n" for paragraph in paragraphs)


def _open_document(member: ExportFile) -> Any:
    from docx import Document

    with open_member(member, MAX_FILE_BYTES) as stream:
        data = io.BytesIO(stream.read())
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_UNPACKED_BYTES:
            limit = f"{MAX_UNPACKED_BYTES // 10**6} MB"
            raise UnreadableError(f"unpacked, it is over the limit of {limit}. Save it as text")
        try:
            document = Document(data)
        except (LookupError, ValueError, SyntaxError, AttributeError):
            raise UnreadableError(_DAMAGED) from None
    # Word writes no DOCTYPE, and the text of the entities in one would be missing.
    if document.element.getroottree().docinfo.doctype:
        raise UnreadableError(_DAMAGED)
    return document


def _as_markdown(paragraph: Any, addresses: dict[str, str]) -> str:
    """Return the text of a `w:p` element. `addresses` has the mail links by their ids."""
    text = ""
    # `paragraph.text` would leave out tracked insertions and content controls.
    runs = [
        run
        for run in paragraph.xpath(f".//w:r{_NOT_A_COPY}")
        if next(run.iterancestors(paragraph.tag)) is paragraph  # and not in a text box within it
    ]
    for parent, group in groupby(runs, key=lambda run: run.getparent()):
        words = "".join(run.text for run in group)
        address = addresses.get(getattr(parent, "rId", ""))
        text += f"[{words}]({address})" if address else words
    if text and (paragraph.style or "").startswith(("Title", "Heading")):
        return f"# {text}"
    if text and paragraph.xpath("./w:pPr/w:numPr"):
        return f"- {text}"
    return text
