"""Where a mail was filed: Gmail's labels, folder names and the flags of mail programs."""

import csv
import re
from pathlib import PurePosixPath
from unicodedata import normalize

from contextos_vault.sources.mail.headers import Headers

SENT, SPAM, TRASH, DRAFT = "sent", "spam", "trash", "draft"

# Exports give these names in the account's language.
_NAMES = {
    SENT: "sent,sent mail,sent items,sent messages,gesendet,gesendete elemente,envoyés,"
    "messages envoyés,éléments envoyés,enviado,enviados,elementos enviados,itens enviados,inviati,"
    "posta inviata,verzonden,verzonden items,skickat,wysłane,отправленные,送信済み,已发送",
    SPAM: "spam,junk,junk email,junk e-mail,junk-e-mail,bulk mail,courrier indésirable,"
    "correo no deseado,posta indesiderata,ongewenste e-mail,skräppost,спам,迷惑メール,垃圾邮件",
    TRASH: "trash,bin,deleted items,deleted messages,papierkorb,gelöschte elemente,corbeille,"
    "éléments supprimés,papelera,elementos eliminados,lixeira,cestino,prullenbak,papperskorgen,"
    "kosz,корзина,ゴミ箱,已删除邮件",
    DRAFT: "draft,drafts,entwurf,entwürfe,brouillon,brouillons,borrador,borradores,rascunho,"
    "rascunhos,bozze,concepten,utkast,wersje robocze,черновики,下書き,草稿",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split(",")}
_MAILDIR_FLAGS = re.compile(r"[:;!_]2,([A-Za-z]*)$")
_THUNDERBIRD_DELETED = re.compile(r"(?i)[0-9a-f]{3}[89a-f]")
_ENDING = re.compile(r"(?i)\.(?:mbox|mbx|sbd)$")


def folders_of(name: str, *, mbox: bool) -> tuple[str, ...]:
    """The mail folders that a file's path names, outermost first."""
    path = PurePosixPath(name)
    parts = path.parts if mbox and path.name != "mbox" else path.parent.parts
    folders: list[str] = []
    for part in parts[:-1] if parts[-1:] in (("cur",), ("new",)) else parts:
        # Maildir++ writes a whole path as one name: ".Archive.2026".
        folders += part.split(".") if part.startswith(".") else [_ENDING.sub("", part)]
    return tuple(_from_imap(folder) for folder in folders if folder)


def labels_of(headers: Headers, folders: tuple[str, ...]) -> list[str]:
    if "x-gmail-labels" not in headers:
        return ["/".join(folders)] if folders else []
    row = next(csv.reader([headers.text("x-gmail-labels")], skipinitialspace=True), [])
    return [label.strip() for label in row if label.strip()]


def role_of(name: str) -> str | None:
    return _ROLES.get(normalize("NFC", _ENDING.sub("", name)).lstrip(".").lower())


def roles_of(headers: Headers, folders: tuple[str, ...], file: str) -> set[str]:
    names = labels_of(headers, ()) if "x-gmail-labels" in headers else folders
    roles = {role for name in names if (role := role_of(name))}
    flags = found[1] if (found := _MAILDIR_FLAGS.search(file)) else ""
    if "D" in flags or headers.raw("x-unsent") == "1":
        roles.add(DRAFT)
    deleted = _THUNDERBIRD_DELETED.fullmatch(headers.raw("x-mozilla-status"))
    if "T" in flags or deleted or re.fullmatch("[AFT]*D[AFT]*", headers.raw("x-status")):
        roles.add(TRASH)
    return roles


def _from_imap(name: str) -> str:
    """A server writes "Entwürfe" as "Entw&APw-rfe"."""

    def decoded(run: re.Match[str]) -> str:
        try:
            return f"+{run[1].replace(',', '/')}-".encode().decode("utf-7")
        except UnicodeError:
            return run[0]

    return re.sub(r"&([A-Za-z0-9+,]{3,})-", decoded, name)
