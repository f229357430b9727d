"""Connect to a PostgreSQL server, and explain each failure without giving away a password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from contextos_vault.hints import Hint, Message
from contextos_vault.search.index.backend import IndexUnavailableError

if TYPE_CHECKING:
    import psycopg

Connection: TypeAlias = "psycopg.Connection[tuple[Any, ...]]"

# The URL may override these. The keep-alives notice a network that went down silently.
_DEFAULTS = {
    "application_name": "contextos-vault",
    "connect_timeout": 4,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_CHECK_SERVER = "Check that the server is running, and `index.url` in your config.yaml."
# The next step for the user, by a pattern in the server's message.
_ADVICE = {
    "password": "Check the user in `index.url`, and the variable that `index.password_env` names.",
    "database .* does not exist": "Create the database, or correct `index.url`.",
    "permission denied|must be owner": "Ask its administrator for the role that owns the index.",
    "lock timeout": "Another machine is writing to it. Try again in a moment.",
    "dimensions": "Give each model a name of its own, and use one of at most 16,000 dimensions.",
}


def unavailable(reason: str) -> IndexUnavailableError:
    """Return the error whose message is "The shared index" followed by `reason`."""
    return IndexUnavailableError("index-unavailable", Message("The shared index ", reason))


class PostgresConnection:
    """Holds an open connection, and turns its failures into IndexUnavailableError."""

    def __init__(self, url: str, password: str | None) -> None:
        try:
            import psycopg
        except ImportError:
            raise unavailable(
                Message("needs the postgres extra. ", Hint.INSTALL_EXTRA.of("postgres"), ".")
            ) from None

        settings: dict[str, Any] = _DEFAULTS | _parse_url(url) | {"client_encoding": "utf8"}
        self._passwords = [str(text) for text in (password, settings.get("password")) if text]
        if password:
            settings["password"] = password
        with self._translating_errors("cannot be reached"):
            # Nothing is prepared: the best plan depends on the model and on which notes are ours.
            self._db = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)

    @contextmanager
    def use(self) -> Iterator[Connection]:
        """Yield the connection, and raise any database error as IndexUnavailableError."""
        with self._translating_errors("cannot be used"):
            yield self._db

    def close(self) -> None:
        """Close the connection."""
        self._db.close()

    @contextmanager
    def _translating_errors(self, state: str) -> Iterator[None]:
        """Raise any database error with `state`, its cause and advice, but with no password."""
        import psycopg

        try:
            yield
        except (psycopg.Error, UnicodeError) as error:
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            advice = (text for pattern, text in _ADVICE.items() if re.search(pattern, cause))
            step = next(advice, _CHECK_SERVER)
            for password in sorted(self._passwords, key=len, reverse=True):
                cause = cause.replace(password, "***")
            raise unavailable(f"{state} ({' '.join(cause.split())}). {step}") from None


def _parse_url(url: str) -> dict[str, Any]:
    """Return the connection settings in a URL, or raise an error that does not quote it."""
    import psycopg

    try:
        parts = psycopg.conninfo.conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        parts = {}  # The parser's message quotes the URL, which may hold a password.
    # An unescaped @ or / in a password spills into these, and a later message would quote them.
    has_misplaced_password = any("@" in str(parts.get(name)) for name in ("host", "port", "dbname"))
    if has_misplaced_password or not parts:
        raise unavailable(
            "has a URL that cannot be read. Write `index.url` as postgresql://user@host/database, "
            "and put the password in the variable that `index.password_env` names."
        )
    return parts
