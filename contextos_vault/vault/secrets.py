"""Find and mask keys, tokens and whatever else a vault must never store.

One function, `_mask`, does the masking, and a profile says how eagerly:

- A note loses only what is surely a secret, since the same patterns also refuse writes.
- A repository's file also loses quoted values with a secret's name, and escaped private keys.
- A log also loses headers, assignments and the values of secret environment variables.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from contextos_vault.errors import InputError
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.storage.host_settings import CALENDAR_URL
from contextos_vault.vault.forgotten import ForgottenFingerprint, without_forgotten

if TYPE_CHECKING:
    import regex

MASK = "[secret]"

_PATTERN_SECONDS = 2  # for one `never_store` pattern on one line
_MIN_ENVIRONMENT_VALUE = 8  # characters
_MAX_KEY_LENGTH = 20_000  # characters
MAX_SECRET_LENGTH = _MAX_KEY_LENGTH + 100  # with a key's marker

# Private keys, which run over several lines.
_KEY_LABEL = r"(?:[A-Z0-9]+ )*PRIVATE KEY(?: BLOCK)?-----"
_KEY_MARKER = lazy_pattern(rf"-----(BEGIN|END) {_KEY_LABEL}")
_KEY_HEADER = r"[\s>]++(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,200}+"
_KEY_BLOCK = lazy_pattern(
    rf"-----BEGIN {_KEY_LABEL}(?:{_KEY_HEADER})*+(?:[\s>]++[+-]?[A-Za-z0-9+/=]{{16,}}+)++"
)
# One line of a key, whatever quotes, escapes or log prefixes surround it. The last may be short.
_KEY_LINE = lazy_pattern(r"[A-Za-z0-9+/]{40,}+={0,2}")
_LAST_KEY_LINE = lazy_pattern(
    r"[A-Za-z0-9+/]{2,39}+={0,2}(?=(?:\\[nr]|[^\n\w]){0,9}\n?[^\n]{0,80}\Z)"
)

# What is a secret in any text, by the words that messages use for it.
_TOKEN_CHARACTER = r"[\w.~+/=-]"
_NAMED_VALUE = "a password or key"
_KINDS = {
    "a private key": rf"-----BEGIN {_KEY_LABEL}",
    "an AWS access key": r"(?:AKIA|ASIA(?=[A-Z]*[0-9]))[0-9A-Z]{16}\b",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "a Slack token": r"xox[abeprs]-[0-9][A-Za-z0-9-]{15,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Google API key": r"AIza[\w-]{35}",
    "a Stripe key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    "an API key": r"sk-(?:ant-|proj-)[\w-]{20,}|sk-[A-Za-z0-9]{32,}|(?:hf|npm)_[A-Za-z0-9]{30,}",
    "a signed token": r"eyJ[\w-]{10,2000}\.eyJ[\w-]{10,4000}\.[\w-]{10,}",
    "a bearer token": rf"Bearer (?={_TOKEN_CHARACTER}{{0,200}}[0-9]){_TOKEN_CHARACTER}{{24,}}",
    "a password in an address": r"(?<=://)[^\s:/@]{1,64}:(?=[^\s@]{0,99}[0-9])[^\s/@]{6,100}@",
    _NAMED_VALUE: (
        r"(?i:pass(?:word|wd|phrase)|api[_ -]?key"
        r"|(?:client|secret)[_ -](?:secret|key|access[_ -]key)"
        r"|(?:access|auth)[_ -]?token)[\"'*]{0,3} {0,9}(?:::?|=|\||(?<=word )is )"
        r"[*]{0,2} {0,9}[\"'`]?"
        r"(?=[^\s\"'`]{0,200}[0-9])(?=[^\s\"'`]{0,200}[A-Za-z])(?![\[<{$(]|\w+://|1[Pp]assword)[^\s\"'`]{8,}"
    ),
}
_BUILT_IN = rf"(?<![A-Za-z0-9])(?:{'|'.join(f'({body})' for body in _KINDS.values())})"
# A quick search for these in lower case spares most lines the full search. Each begins with a
# fixed text, which is found fast.
_PREFILTERS = [
    lazy_pattern(hint)
    for hint in (
        rb"_(?:(?<=gh[pousr]_)|(?<=hf_)|(?<=npm_)|pat_|live_|test_)",
        rb"-(?:(?<=glpat-)|(?<![a-z0-9]sk-)(?<=sk-)|(?<=xox.-))",
        rb"k(?:ey(?:(?<=apikey)|(?<=api.key)|(?<=private key))|(?<=ak)ia|s\.slack|(?<=tok)en)",
        rb"@(?<=[^\s/@]{6}@)",
        *(rb"asia", rb"aiza", rb"eyj", rb"bearer ", rb"pass[wp]", rb"secret"),
    )
]
# After `password =` in code: a call, an attribute or a type, and so no value.
_EXPRESSION = lazy_pattern(
    r"[^:=]{0,30}[:=] {0,9}"
    r"(?:[A-Za-z_][\w.]{0,200}[(\[<]|[A-Za-z_]{1,50}\.[A-Za-z_]|[A-Z]\w{0,40}Array\b)"
)
_PLACEHOLDER = lazy_pattern(r"x{8}|\*{4}|\.\.\.|…|your[_-]", re.I)

# In code, only a quoted text with letters and digits in it is taken for a secret.
_STRING_LITERAL = lazy_pattern(
    r"(?i)((?:secret|token|passw(?:or)?d|(?:api|secret|private|access|signing|encryption)_?key)"
    r"[\"']?(?:: \w{1,20})? {0,9}[:=] {0,9}b?[\"'`])"
    r"(?=[^\s\"'`]{0,200}[0-9])(?=[^\s\"'`]{0,200}[A-Z])(?![\[<{$(^/]|\w+://)"
    r"[^\s\"'`]{10,500}(?=[\"'`])"
)

# What is a secret only in a log. Bearer tokens and passwords in addresses are matched more loosely
# here than in `_KINDS`, where "bearer bond-holders" or `user:password@host` must not count.
_QUOTE = r"\\{0,3}[\"']"  # perhaps escaped, as in logged JSON
_ASSIGNED = rf"(?:(?:{_QUOTE})? {{0,3}}(?::(?!:)|=>|=) {{0,3}}|{_QUOTE}, (?=b[\"']))(?:b?{_QUOTE})?"
# After `NAME: ` a message is likelier than a secret, unless it is quoted or looks like one.
_LIKELY_VALUE = (
    r"(?:(?<=[\"'])|(?<=\w=)"
    r"|(?=[\w+/=.~-]{0,200}[0-9])(?=[\w+/=.~-]{0,200}[A-Za-z])(?=[\w+/=.~-]{8,}+(?![(:])))"
)
_HTTP_HEADER = lazy_pattern(
    rf"((?:(?<![\w/])|(?<=[A-Z]_))(?i:authorization|x-api-key|x-auth-token|cookie){_ASSIGNED})"
    rf"(?:{_LIKELY_VALUE}|(?=[\w-]{{1,30}}(?:=| [\w+/=.-]{{4}})))"
    r"(?![ \"'])(?:[^\n\"'\\]|(?<==)\"[^\n\"]{0,500}\"(?=[,;\n])){4,}"
)
_BEARER = lazy_pattern(
    rf"(?i)(\bbearer )(?={_TOKEN_CHARACTER}{{0,200}}[\d_.=-]\w){_TOKEN_CHARACTER}{{8,}}"
)
_SECRET_NAME = (
    r"(?:SECRET|TOKEN|PASSWORD|PASSWD|CREDENTIALS?|APIKEY"
    r"|(?<!PRIMARY)(?<!FOREIGN)(?<!CACHE)(?<!SORT)_KEY)"
)
_ASSIGNMENT = lazy_pattern(
    rf"({_SECRET_NAME}(?:_[A-Z]{{1,20}})?{_ASSIGNED}){_LIKELY_VALUE}[^\s\"']{{4,}}"
)
_QUERY_PARAMETER = lazy_pattern(r"([?&](?:token|key|secret|signature)=)[^\s\"'&]{4,}")
_URL_PASSWORD = lazy_pattern(r"(://[^\s:/@]{0,64}:)[^\s/@]{1,200}(?=@)")


class _Profile(NamedTuple):
    """Holds what is masked in one kind of text, on top of what is masked in all."""

    patterns: tuple[re.Pattern[str], ...] = ()  # each match is masked but for its first group
    masks_quoted: bool = False  # string literals, and keys that are quoted, escaped or cut off


_NOTE = _Profile()
_CODE = _Profile(masks_quoted=True)
_LOG = _Profile(
    (_HTTP_HEADER, _BEARER, _ASSIGNMENT, _QUERY_PARAMETER, _URL_PASSWORD), masks_quoted=True
)


def redacted(
    text: str, never_store: Sequence[str], *, keep_lines: bool = False, is_code: bool = False
) -> str:
    """Return a note's text with each secret and each forgotten sentence masked.

    With `keep_lines`, every line keeps its number. With `is_code`, `password = f(x)` is no secret.
    """
    return _mask(text, never_store, _NOTE, keep_lines, is_code)


def masked_source(text: str, never_store: Sequence[str], *, is_code: bool = False) -> str:
    """Return a repository's file with each secret masked. Every line keeps its number."""
    return _mask(text, never_store, _CODE, keep_lines=True, is_code=is_code)


def masked_log(text: str, never_store: Sequence[str]) -> str:
    """Return a program's output with each secret masked. It masks more than `masked_source`."""
    text = mask_values(text, _secret_environment_values())
    return _mask(text, never_store, _LOG, keep_lines=True, is_code=False)


def masked_log_blocks(blocks: Iterable[str], never_store: Sequence[str]) -> Iterator[str]:
    """Mask a long log in blocks of whole lines, so that it is never in memory as one text.

    Two blocks are masked together if a secret runs from one into the other.
    """
    pending = ""
    for block in blocks:
        if pending and not _has_secret_across(pending, block, never_store):
            yield masked_log(pending, never_store)
            pending = ""
        pending += block
    yield masked_log(pending, never_store)


def mask_values(text: str, values: Iterable[str]) -> str:
    """Return the text with each of the values masked, longest first, as one may hold another."""
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, MASK)
    return text


def mask_private_keys(text: str, *, keep_lines: bool) -> str:
    """Return the text with each private key masked. No other secret runs over several lines."""
    if "PRIVATE KEY" not in text:
        return text
    if keep_lines:
        return _KEY_BLOCK.sub(lambda key: MASK + "\n" * key[0].count("\n"), text)
    return _KEY_BLOCK.sub(MASK, text)


def secrets_in(line: str, never_store: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Yield the kind, the start column and the end column of each secret in a line."""
    if lines_to_scan([line], ()):
        for match in re.finditer(_BUILT_IN, line):
            if not _PLACEHOLDER.search(match[0][-24:].rstrip(".")) and match.lastindex:
                yield list(_KINDS)[match.lastindex - 1], *match.span()
    for number, pattern in enumerate(_user_patterns(never_store), 1):
        try:
            matches = list(compile_never_store(pattern).finditer(line, timeout=_PATTERN_SECONDS))
        except TimeoutError:
            message = f"Pattern {number} under `never_store` takes too long. Simplify it."
            raise InputError("bad-settings", message) from None
        for start, end in (found.span() for found in matches if found[0]):
            yield f"`never_store` pattern {number}", start, end


def lines_to_scan(lines: Sequence[str], never_store: Sequence[str]) -> Sequence[int]:
    """Return the indexes of the only lines in which `secrets_in` may find something."""
    if _user_patterns(never_store):
        return range(len(lines))
    lowered = "\n".join(lines).encode(errors="replace").lower()
    indexes: set[int] = set()
    for prefilter in _PREFILTERS:
        index = position = 0
        while match := prefilter.search(lowered, position):
            index += lowered.count(b"\n", position, match.start())
            indexes.add(index)
            position = lowered.find(b"\n", match.start())
            if position < 0:
                break
    return sorted(indexes)


@lru_cache(maxsize=256)
def compile_never_store(pattern: str) -> "regex.Pattern[str]":
    """Compile a `never_store` pattern with `regex`, which unlike `re` can stop a runaway search."""
    import regex

    try:
        return regex.compile(pattern, regex.IGNORECASE)
    except regex.error as error:
        message = f"A pattern under `never_store` is not a regular expression: {error}."
        raise InputError("bad-settings", message) from None


def _mask(
    text: str, never_store: Sequence[str], profile: _Profile, keep_lines: bool, is_code: bool
) -> str:
    """Mask what the profile asks for, and then what is masked in any text."""
    for pattern in profile.patterns:
        text = pattern.sub(rf"\1{MASK}", text)
    if profile.masks_quoted:
        text = _STRING_LITERAL.sub(rf"\1{MASK}", _mask_key_lines(text))
    text = without_forgotten(mask_private_keys(text, keep_lines=keep_lines), never_store)
    lines = text.split("\n")
    for index in lines_to_scan(lines, never_store):
        lines[index] = _mask_line(lines[index], never_store, is_code)
    return "\n".join(lines)


def _has_secret_across(before: str, after: str, never_store: Sequence[str]) -> bool:
    """Return whether two parts of a log would be masked otherwise apart than together."""
    key = _KEY_BLOCK.match(before, max(before.rfind("-----BEGIN "), 0))
    if key and not before[key.end() :].strip():
        return True
    before, after = before[-MAX_SECRET_LENGTH:], after[:MAX_SECRET_LENGTH]
    apart = masked_log(before, never_store) + masked_log(after, never_store)
    return apart != masked_log(before + after, never_store)


def _mask_line(line: str, never_store: Sequence[str], is_code: bool) -> str:
    """Mask each secret in one line. Secrets that overlap share one mask."""
    spans: list[list[int]] = []
    for kind, start, end in sorted(secrets_in(line, never_store), key=lambda secret: secret[1]):
        if is_code and kind == _NAMED_VALUE and _EXPRESSION.match(line, start):
            continue
        if spans and start < spans[-1][1]:
            spans[-1][1] = max(end, spans[-1][1])
        else:
            spans.append([start, end])
    for start, end in reversed(spans):
        line = f"{line[:start]}{MASK}{line[end:]}"
    return line


def _mask_key_lines(text: str) -> str:
    """Mask the base64 lines after a key's BEGIN marker and before its END marker.

    Either marker is enough, since a log that was cut may have lost the other.
    """
    if "PRIVATE KEY" not in text:
        return text
    markers = list(_KEY_MARKER.finditer(text))
    pieces = []
    position = 0
    for number, marker in enumerate(markers, 1):
        if marker[1] == "BEGIN":
            next_marker = markers[number].start() if number < len(markers) else len(text)
            start, end = marker.end(), min(marker.end() + _MAX_KEY_LENGTH, next_marker)
        else:
            start, end = max(marker.start() - _MAX_KEY_LENGTH, position), marker.start()
        body, count = _KEY_LINE.subn(MASK, text[start:end])
        if count and text.startswith("-----END", end):
            head, _, tail = body.rpartition(MASK)
            body = head + MASK + _LAST_KEY_LINE.sub(MASK, tail)
        pieces += [text[position:start], body]
        position = end
    return "".join([*pieces, text[position:]])


def _secret_environment_values() -> list[str]:
    """Return the values of environment variables that are named like secrets, but for paths."""
    return [
        value
        for name, value in os.environ.items()
        if (re.search(rf"{_SECRET_NAME}(?:_|$)", name) or name == CALENDAR_URL)
        and len(value) >= _MIN_ENVIRONMENT_VALUE
        and not os.path.isabs(value)  # noqa: PTH117
    ]


def _user_patterns(never_store: Sequence[str]) -> list[str]:
    """Return the owner's regular expressions, without the fingerprints of forgotten text."""
    return [entry for entry in never_store if not isinstance(entry, ForgottenFingerprint)]
