"""Who may speak to the server: this computer's browser, on the page that has the token."""

from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    # Trusted Types make the browser itself refuse any attempt to set text as HTML.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ADVICE = "Open the whole address that `vault ui` printed. It is new at each start."


class Guard:
    """The token is in each address and in no cookie, which other local ports would be sent too."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        ports = (f":{port}", *[""] * (port == 80))
        self._hosts = {name + ending for name in ("127.0.0.1", "localhost") for ending in ports}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = PlainTextResponse(f"{refusal} {_ADVICE}\n", 403) if refusal else self._app
        await app(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        hosts = headers.getlist("host")
        if len(hosts) != 1 or hosts[0].lower() not in self._hosts:
            return "The dashboard does not answer to that host name."
        if any(origin != f"http://{hosts[0].lower()}" for origin in headers.getlist("origin")):
            return "The dashboard does not answer other sites."
        in_path = scope["path"].removeprefix("/").partition("/")[0]
        given = in_path or QueryParams(scope["query_string"]).get("token", "")
        if not compare_digest(given.encode(errors="replace"), self._token):
            return "This address lacks the dashboard's token."
        return None
