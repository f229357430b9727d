"""Keys, tokens and whatever else a vault must never store."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from contextos_vault.errors import InputError
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.vault.forgotten import ForgottenFingerprint, without_forgotten

if TYPE_CHECKING:
    import regex


_PATTERN_SECONDS = 2
_KINDS = {
    "a private key": r"-----BEGIN (?:[A-Z]+ )*PRIVATE KEY(?: BLOCK)?-----",
    "an AWS access key": r"(?:AKIA|ASIA(?=[A-Z]*[0-9]))[0-9A-Z]{16}\b",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "a Slack token": r"xox[abeprs]-[0-9][A-Za-z0-9-]{15,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Google API key": r"AIza[\w-]{35}",
    "a Stripe key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    "an API key": r"sk-(?:ant-|proj-)[\w-]{20,}|sk-[A-Za-z0-9]{32,}|(?:hf|npm)_[A-Za-z0-9]{30,}",
    "a signed token": r"eyJ[\w-]{10,2000}\.eyJ[\w-]{10,4000}\.[\w-]{10,}",
    "a bearer token": r"Bearer (?=[\w.~+/=-]{0,200}[0-9])[\w.~+/=-]{24,}",
    "a password in an address": r"(?<=://)[^\s:/@]{1,64}:(?=[^\s@]{0,99}[0-9])[^\s/@]{6,100}@",
    "a password or key": (
        r"(?i:pass(?:word|wd|phrase)|api[_ -]?key"
        r"|(?:client|secret)[_ -](?:secret|key|access[_ -]key)"
        r"|(?:access|auth)[_ -]?token)[\"'*]{0,3} {0,9}(?:::?|=|\||(?<=word )is )"
        r"[*]{0,2} {0,9}[\"'`]?"
        r"(?=[^\s\"'`]{0,200}[0-9])(?=[^\s\"'`]{0,200}[A-Za-z])(?![\[<{$(]|\w+://|1[Pp]assword)[^\s\"'`]{8,}"
    ),
}
_BUILT_IN = rf"(?<![A-Za-z0-9])(?:{'|'.join(f'({body})' for body in _KINDS.values())})"
# A quick look for these in lower case spares most lines the full search. Each begins with a
# fixed text, which is found fast.
_HINTS = [
    lazy_pattern(hint)
    for hint in (
        rb"_(?:(?<=gh[pousr]_)|(?<=hf_)|(?<=npm_)|pat_|live_|test_)",
        rb"-(?:(?<=glpat-)|(?<![a-z0-9]sk-)(?<=sk-)|(?<=xox.-))",
        rb"k(?:ey(?:(?<=apikey)|(?<=api.key)|(?<=private key))|(?<=ak)ia|s\.slack|(?<=tok)en)",
        rb"@(?<=[^\s/@]{6}@)",
        *(rb"asia", rb"aiza", rb"eyj", rb"bearer ", rb"pass[wp]", rb"secret"),
    )
]
_KEY_HEADER = r"[\s>]++(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,200}+"
_KEY_BODY = lazy_pattern(
    rf"{_KINDS['a private key']}(?:{_KEY_HEADER})*+(?:[\s>]++[+-]?[A-Za-z0-9+/=]{{16,}}+)++"
)
# After `password =`: a call, an attribute or a type, and so no value.
_EXPRESSION = lazy_pattern(
    r"[^:=]{0,30}[:=] {0,9}"
    r"(?:[A-Za-z_][\w.]{0,200}[(\[<]|[A-Za-z_]{1,50}\.[A-Za-z_]|[A-Z]\w{0,40}Array\b)"
)
_STAND_IN = lazy_pattern(r"x{8}|\*{4}|\.\.\.|…|your[_-]", re.I)


def secrets_in(line: str, never_store: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """What each secret is, and its columns."""
    if suspect_lines([line], ()):
        for match in re.finditer(_BUILT_IN, line):
            if not _STAND_IN.search(match[0][-24:].rstrip(".")) and match.lastindex:
                yield list(_KINDS)[match.lastindex - 1], *match.span()
    for number, pattern in enumerate(_patterns(never_store), 1):
        try:
            spans = [m.span() for m in compiled(pattern).finditer(line, timeout=_PATTERN_SECONDS)]
        except TimeoutError:
            message = f"Pattern {number} under `never_store` takes too long. Simplify it."
            raise InputError("bad-settings", message) from None
        yield from ((f"`never_store` pattern {number}", a, b) for a, b in spans if a < b)


def suspect_lines(lines: Sequence[str], never_store: Sequence[str]) -> Sequence[int]:
    """The only ones in which `secrets_in` may find something."""
    if _patterns(never_store):
        return range(len(lines))
    lowered = "\n".join(lines).encode(errors="replace").lower()
    found: set[int] = set()
    for hint in _HINTS:
        number = end = 0
        while match := hint.search(lowered, end):
            number += lowered.count(b"\n", end, match.start())
            found.add(number)
            end = lowered.find(b"\n", match.start()) % (len(lowered) + 1)
    return sorted(found)


def without_keys(text: str, *, keep_lines: bool) -> str:
    """The one kind of secret that runs over several lines."""
    if "PRIVATE KEY" not in text:
        return text
    return _KEY_BODY.sub(lambda key: "[secret]" + "\n" * key[0].count("\n") * keep_lines, text)


def redacted(
    text: str, never_store: Sequence[str], *, keep_lines: bool = False, is_code: bool = False
) -> str:
    """Return the text with each secret and each forgotten sentence masked."""
    text = without_forgotten(without_keys(text, keep_lines=keep_lines), never_store)
    lines = text.split("\n")
    for number in suspect_lines(lines, never_store):
        line = lines[number]
        spans: list[list[int]] = []
        for kind, start, end in sorted(secrets_in(line, never_store), key=lambda found: found[1]):
            if is_code and kind == "a password or key" and _EXPRESSION.match(line, start):
                continue
            if spans and start < spans[-1][1]:  # two patterns in one secret
                spans[-1][1] = max(end, spans[-1][1])
            else:
                spans.append([start, end])
        for start, end in reversed(spans):
            line = f"{line[:start]}[secret]{line[end:]}"
        lines[number] = line
    return "\n".join(lines)


def _patterns(never_store: Sequence[str]) -> list[str]:
    return [entry for entry in never_store if not isinstance(entry, ForgottenFingerprint)]


@lru_cache(maxsize=256)
def compiled(pattern: str) -> "regex.Pattern[str]":
    """With the `regex` package, which unlike `re` can give up on a runaway pattern."""
    import regex

    try:
        return regex.compile(pattern, regex.IGNORECASE)
    except regex.error as error:
        message = f"A pattern under `never_store` is not a regular expression: {error}."
        raise InputError("bad-settings", message) from None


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
