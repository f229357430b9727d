import os
import stat
import time
from contextlib import suppress
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest
from support import SETTINGS, TODAY

from contextos_vault.errors import InputError
from contextos_vault.sources.calendar.records import MAX_CALENDAR_BYTES
from contextos_vault.sources.calendar.subscription import download
from contextos_vault.sources.configured import read_sources
from contextos_vault.sources.items import SourceKind
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.vault.snapshot import Snapshot

DAY = date.fromisoformat(TODAY)
KEY = "ghp_" + "a1" * 18
TOKEN = "private-0a1b2c"
CALENDAR = f"""\
BEGIN:VCALENDAR
BEGIN:VTIMEZONE
TZID:Customized Time Zone
BEGIN:STANDARD
DTSTART:16010101T000000
TZOFFSETFROM:+0300
TZOFFSETTO:+0300
END:STANDARD
END:VTIMEZONE
BEGIN:VEVENT
UID:a
DTSTART;TZID=Customized Time Zone:20260306T120000
RRULE:FREQ=WEEKLY
SUMMARY:Sync\\, Project X
DESCRIPTION:Use {KEY[:20]}
 {KEY[20:]}\\nand C:\\\\new
ATTENDEE;CN="Okoro, Ines":mailto:ines@example.com
END:VEVENT
BEGIN:VEVENT
UID:b
DTSTART:20260312T150000Z
RRULE:FREQ=DAILY
CLASS:PRIVATE
SUMMARY:Therapy
END:VEVENT
BEGIN:VEVENT
UID:b
RECURRENCE-ID:20260313T150000Z
DTSTART:20260313T160000Z
SUMMARY:Therapy
ATTENDEE:mailto:clinic@example.com
END:VEVENT
BEGIN:VEVENT
UID:c
DTSTART:20260313T170000Z
CLASS:PRIVATE
ATTENDEE;PARTSTAT=DECLINED:mailto:mira@example.com
END:VEVENT
END:VCALENDAR
""".encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = (200, {}, CALENDAR) if self.path == "/new" else self.server.answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body or b"")
            while body is None and not self.server.closing.wait(0.01):
                self.wfile.write(b" ")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answer, server.closing = [], (200, {}, CALENDAR), Event()
        server.url = f"http://127.0.0.1:{server.server_port}/{TOKEN}/basic.ics"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def subscribed(folder, server):
    folder.write(
        SETTINGS, "timezone: UTC\nme: {emails: mira@example.com}\nnever_store: project x\n"
    )
    result = folder.run("sources", "add", server.url)
    assert result.exit_code == 0 and TOKEN not in result.output
    return folder


def fetched(folder, kind=SourceKind.CALENDAR):
    return read_sources(Snapshot.load(folder.root, DAY), [kind], DAY, DAY)


def age_the_copy(days):
    (copy,) = cache_folder().iterdir()
    os.utime(copy, (time.time() - days * 86_400,) * 2)


def test_an_address_reads_like_the_file(subscribed, tmp_path):
    (tmp_path / "same.ics").write_bytes(CALENDAR)
    by_address, by_file = (
        subscribed.json("sources", "read", what, "--since", TODAY, "--until", TODAY)["items"]
        for what in ("calendar", str(tmp_path / "same.ics"))
    )
    assert by_address == by_file
    assert [(item["start"][11:16], item["title"], item["text"]) for item in by_address] == [
        ("09:00", "Sync, [secret]", "Use [secret]\nand C:\\new"),
        ("16:00", "personal appointment", ""),
    ]


def test_nothing_private_is_kept_or_shown(subscribed):
    (copy,) = cache_folder().iterdir()
    kept = copy.read_text()
    assert [w for w in (KEY[:20], "Project X", "Therapy", "clinic", TOKEN) if w in kept] == []
    assert os.name == "nt" or stat.S_IMODE(copy.stat().st_mode) == 0o600
    assert subscribed.json("sources")["sources"][0]["where"] == "http://127.0.0.1/…"
    assert TOKEN not in repr(subscribed.contents())
    assert TOKEN not in subscribed.run("sources", "remove", "calendar").output
    assert not copy.exists()


def test_the_server_is_asked_only_when_needed(subscribed, server):
    assert len(fetched(subscribed)[0].reading.items) == 2
    age_the_copy(1)
    assert fetched(subscribed, SourceKind.MAIL) == []
    assert len(server.asked) == 1
    assert fetched(subscribed)[0].reading.notes == []
    assert len(server.asked) == 2


def test_a_dry_run_keeps_nothing(folder, server):
    assert folder.run("sources", "add", server.url, "--dry-run").exit_code == 0
    assert fetched(folder) == [] and not cache_folder().exists()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((404, {}, b""), "error 404. Copy"),
        ((503, {}, b""), "error 503. Try again"),
        ((200, {}, b"<html>Sign in</html>"), "gives no calendar"),
        ((200, {}, CALENDAR[:400]), "cut short"),
        ((200, {"Content-Length": MAX_CALENDAR_BYTES + 1}, b""), "larger than"),
        ((302, {"Location": "/again"}, b""), "redirects"),
    ],
)
def test_a_failure_falls_back_on_the_copy_and_says_its_age(subscribed, server, answer, cause):
    server.answer = answer
    age_the_copy(3)
    reading = fetched(subscribed)[0].reading
    (note,) = reading.notes
    assert len(reading.items) == 2
    assert "copy from 3 days ago" in note and cause in note and TOKEN not in note
    next(cache_folder().iterdir()).write_bytes(CALENDAR[:400])
    (found,) = fetched(subscribed)
    assert found.reading is None and cause in found.problem and TOKEN not in found.problem


def test_redirects_stay_on_the_web(server, tmp_path):
    server.answer = 302, {"Location": "/new"}, b""
    assert download(server.url) == CALENDAR
    (tmp_path / "own.ics").write_bytes(CALENDAR)
    for target in ((tmp_path / "own.ics").as_uri(), server.url.replace("http", "ftp")):
        server.answer = 302, {"Location": target}, b""
        with pytest.raises(InputError, match="redirects"):
            download(server.url)


def test_a_server_that_never_finishes_is_given_up(server):
    server.answer = 200, {}, None
    with pytest.raises(InputError, match="took more than"):
        download(server.url, seconds=0.2)


def test_webcal_is_fetched_securely(server):
    with pytest.raises(InputError, match="No secure connection"):
        download(server.url.replace("http", "webcal"))


@pytest.mark.parametrize("start", ["ftp://", "http://mira:pass@", "http://["])
def test_an_unusable_address_is_refused_without_being_repeated(folder, server, start):
    result = folder.run("sources", "add", server.url.replace("http://", start))
    assert (result.exit_code, server.asked) == (2, [])
    assert "secret iCal address" in result.stderr and TOKEN not in result.stderr


def test_only_the_users_own_list_can_name_an_address(folder, server):
    folder.write(SETTINGS, f'sources:\n  a: {{path: "{server.url}"}}\n')
    listed, read = folder.run("sources"), folder.run("sources", "read", server.url)
    assert "never opened" in listed.stdout and read.exit_code == 2
    assert TOKEN not in listed.output + read.output and server.asked == []
