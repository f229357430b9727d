"""Secrets as they stand in code and in logs, beyond those that any note may hold."""

import os
import re
from collections.abc import Sequence

from contextos_vault.vault.secrets import redacted

MASK = "[secret]"
_KEY_EDGE = re.compile(r"-----(BEGIN|END) (?:[A-Z0-9]+ )*PRIVATE KEY(?: BLOCK)?-----")
_KEY_REACH = 20_000  # characters; no key is longer
# Whatever quotes, escapes or log prefixes stand between its lines. Its last line may be short.
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40,}+={0,2}")
_LAST_KEY_LINE = re.compile(
    r"[A-Za-z0-9+/]{2,39}+={0,2}(?=(?:\\[nr]|[^\n\w]){0,9}\n?[^\n]{0,80}\Z)"
)
_QUOTE = r"\\{0,3}[\"']"  # perhaps escaped, as in logged JSON
_GETS = rf"(?:(?:{_QUOTE})? {{0,3}}(?::(?!:)|=>|=) {{0,3}}|{_QUOTE}, (?=b[\"']))(?:b?{_QUOTE})?"
# After `NAME: ` a message is likelier than a secret, unless it is quoted or looks like one.
_SUSPECT = (
    r"(?:(?<=[\"'])|(?<=\w=)"
    r"|(?=[\w+/=.~-]{0,200}[0-9])(?=[\w+/=.~-]{0,200}[A-Za-z])(?=[\w+/=.~-]{8,}+(?![(:])))"
)
_HEADER = re.compile(
    rf"((?:(?<![\w/])|(?<=[A-Z]_))(?i:authorization|x-api-key|x-auth-token|cookie){_GETS})"
    rf"(?:{_SUSPECT}|(?=[\w-]{{1,30}}(?:=| [\w+/=.-]{{4}})))"
    r"(?![ \"'])(?:[^\n\"'\\]|(?<==)\"[^\n\"]{0,500}\"(?=[,;\n])){4,}"
)
_BEARER = re.compile(r"(?i)(\bbearer )(?=[\w.~+/=-]{0,200}[\d_.=-]\w)[\w.~+/=-]{8,}")
_SECRET_NAME = (
    r"(?:SECRET|TOKEN|PASSWORD|PASSWD|CREDENTIALS?|APIKEY"
    r"|(?<!PRIMARY)(?<!FOREIGN)(?<!CACHE)(?<!SORT)_KEY)"
)
_ASSIGNMENT = re.compile(rf"({_SECRET_NAME}(?:_[A-Z]{{1,20}})?{_GETS}){_SUSPECT}[^\s\"']{{4,}}")
_IN_A_QUERY = re.compile(r"([?&](?:token|key|secret|signature)=)[^\s\"'&]{4,}")
# In code, only a quoted text with letters and digits in it is taken for a secret.
_LITERAL = re.compile(
    r"(?i)((?:secret|token|passw(?:or)?d|(?:api|secret|private|access|signing|encryption)_?key)"
    r"[\"']?(?:: \w{1,20})? {0,9}[:=] {0,9}b?[\"'`])"
    r"(?=[^\s\"'`]{0,200}[0-9])(?=[^\s\"'`]{0,200}[A-Z])(?![\[<{$(^/]|\w+://)"
    r"[^\s\"'`]{10,500}(?=[\"'`])"
)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,64}:)[^\s/@]{1,200}(?=@)")
_SHORTEST_VALUE = 8


def masked_source(text: str, never_store: Sequence[str], *, is_code: bool = False) -> str:
    """Every line keeps its number. In code, `password = f(x)` holds no secret."""
    text = _LITERAL.sub(rf"\1{MASK}", _without_key_lines(text))
    return redacted(text, never_store, keep_lines=True, is_code=is_code)


def masked_log(text: str, never_store: Sequence[str]) -> str:
    """A log has values where code has expressions, so more of it can be masked."""
    values = (v for name, v in os.environ.items() if re.search(rf"{_SECRET_NAME}(?:_|$)", name))
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= _SHORTEST_VALUE and not os.path.isabs(value):  # noqa: PTH117
            text = text.replace(value, MASK)
    for pattern in (_HEADER, _BEARER, _ASSIGNMENT, _IN_A_QUERY, _URL_PASSWORD):
        text = pattern.sub(rf"\1{MASK}", text)
    return masked_source(text, never_store)


def _without_key_lines(text: str) -> str:
    """Near either edge of a key, since a log that was cut may have lost the other."""
    pieces, done = [], 0
    edges = list(_KEY_EDGE.finditer(text)) if "PRIVATE KEY" in text else []
    for number, edge in enumerate(edges):
        following = edges[number + 1].start() if number + 1 < len(edges) else len(text)
        if edge[1] == "BEGIN":
            start, end = edge.end(), min(edge.end() + _KEY_REACH, following)
        else:
            start, end = max(edge.start() - _KEY_REACH, done), edge.start()
        body, found = _KEY_LINE.subn(MASK, text[start:end])
        if found and text.startswith("-----END", end):
            head, _, tail = body.rpartition(MASK)
            body = head + MASK + _LAST_KEY_LINE.sub(MASK, tail)
        pieces += [text[done:start], body]
        done = end
    return "".join([*pieces, text[done:]])
