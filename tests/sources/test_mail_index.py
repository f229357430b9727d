import os
import tracemalloc
import zipfile
from dataclasses import replace
from datetime import UTC, date

import pytest
import source_support

from contextos_vault.sources.items import ReadRequest
from contextos_vault.sources.mail import mbox
from contextos_vault.storage import cache
from contextos_vault.storage.user_dirs import cache_folder

REQUEST = ReadRequest(date(2026, 3, 4), date(2026, 3, 4), UTC, date(2026, 3, 13))


def message(number, day, body="Quarterly figures\n" * 500):
    return (
        f"From mira@example.com Wed Mar 04 09:00:00 2026\nFrom: mira@example.com\n"
        f"Date: {day:02} Mar 2026 09:00 +0000\nSubject: Budget {number}\n\n{body}\n"
    ).encode()


def read(path, **options):
    return source_support.read(path, "mail", replace(REQUEST, **options))


def titles(path):
    return [item.title for item in read(path).items]


def cache_files():
    return [path for path in cache_folder().rglob("*") if path.is_file()]


def change_in_place(path, old, new):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


@pytest.fixture
def large(tmp_path):
    path = tmp_path / "all.mbox"
    path.write_bytes(b"".join(message(n, {7: 4, 50: 9, 150: 4}.get(n, 1)) for n in range(200)))
    return path


@pytest.fixture
def scans(monkeypatch):
    done, scan = [], mbox.scan
    monkeypatch.setattr(mbox, "scan", lambda stream: done.append(1) or scan(stream))
    return done


def test_an_unchanged_mbox_is_scanned_once_whatever_the_window(large, scans):
    before = large.read_bytes(), large.stat().st_mtime_ns
    first = read(large)
    assert [item.title for item in first.items] == ["Budget 7", "Budget 150"]
    assert (read(large), first.newest) == (first, date(2026, 3, 9))
    assert len(read(large, since=date.min, until=date.max).items) == 200
    assert len(scans) == 1
    assert (large.read_bytes(), large.stat().st_mtime_ns) == before


def test_an_mbox_in_a_zip_is_scanned_once(large, scans):
    with zipfile.ZipFile(path := large.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(large, large.name)
    assert titles(path) == titles(path) == ["Budget 7", "Budget 150"]
    assert len(scans) == 1


def test_the_cache_holds_two_numbers_a_message_and_no_text(large):
    read(large, bodies=True)
    (file,) = cache_files()
    assert file.stat().st_size == 50 + 16 * 200
    assert not any(word in file.read_bytes() for word in (b"Budget", b"mira", b"all.mbox"))


@pytest.mark.parametrize(
    "damage", [lambda d: b"", lambda d: d[:-8], lambda d: d[:-1] + b"\1", lambda d: b"{}" * 99]
)
def test_a_damaged_cache_is_rebuilt(large, scans, damage):
    first = read(large)
    (file,) = cache_files()
    file.write_bytes(damage(file.read_bytes()))
    assert read(large) == read(large) == first
    assert len(scans) == 2


def test_the_cache_of_another_version_or_file_is_not_used(large, scans, monkeypatch):
    read(large)
    (file,) = cache_files()
    (other := large.with_name("other")).write_bytes(message(0, 4) * 200)
    read(other)
    (foreign,) = set(cache_files()) - {file}
    file.write_bytes(foreign.read_bytes())
    assert titles(large) == ["Budget 7", "Budget 150"]
    monkeypatch.setattr(cache, "code_version", lambda: "another")
    read(large)
    assert len(scans) == 4


def test_a_cache_that_cannot_be_written_costs_only_time(large):
    cache_folder().write_text("in the way")
    assert titles(large) == titles(large) == ["Budget 7", "Budget 150"]


def test_new_mail_is_seen(large):
    read(large)
    with large.open("ab") as file:
        file.write(message(200, 4))
    assert titles(large)[-1] == "Budget 200"


def test_an_edit_that_keeps_size_and_mtime_is_seen(large):
    read(large)
    change_in_place(large, b"01 Mar", b"04 Mar")
    assert titles(large) == ["Budget 0", "Budget 7", "Budget 150"]


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        (b"Date: 04", b"Date: 02", ["Budget 150"]),
        (message(6, 1) + message(7, 4), message(7, 4, "") + message(6, 1, "x" * 18_000), None),
    ],
    ids=["another date", "another offset"],
)
def test_each_offset_is_checked_should_the_fingerprint_miss(large, monkeypatch, old, new, left):
    monkeypatch.setattr(mbox, "_fingerprint", lambda file: b"")
    read(large)
    change_in_place(large, old, new)
    assert titles(large) == (left or ["Budget 7", "Budget 150"])


@pytest.mark.parametrize("chunk", [7, 61, 1000])
def test_a_separator_can_lie_across_two_reads(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(mbox, "_CHUNK", chunk)
    monkeypatch.setattr(mbox, "MAX_HEADER_BYTES", 150)
    (path := tmp_path / "m").write_bytes(b"".join(message(n, 4, "x" * n) for n in range(90)))
    assert titles(path) == [f"Budget {n}" for n in range(90)]


@pytest.mark.parametrize("piece", ["x" * 80, "x" * 79 + "\n"], ids=["one line", "many lines"])
def test_a_huge_message_is_not_held_in_memory(tmp_path, piece):
    (path := tmp_path / "m").write_bytes(message(1, 4, piece * 600_000) + message(2, 4))
    tracemalloc.start()
    reading = read(path, bodies=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < path.stat().st_size * 0.7
    assert len(reading.items) == 2
    assert reading.notes == ["Message 1 of m was read only as far as its first 2 MB."]


def test_endless_headers_are_skipped(tmp_path):
    (path := tmp_path / "m").write_bytes(message("x" * 300_000, 4) + message(2, 4))
    reading = read(path)
    assert [item.title for item in reading.items] == ["Budget 2"]
    assert reading.skipped == ["Message 1 of m has more than 256 KB of headers."]


def test_a_zip_damaged_near_its_end_gives_what_came_before(large):
    with zipfile.ZipFile(path := large.with_suffix(".zip"), "w") as archive:
        archive.write(large, large.name)
    change_in_place(path, b"Budget 199", b"Budget 19?")
    reading = read(path)
    assert reading.items[0].title == "Budget 7"
    assert reading.skipped == ["all.mbox is damaged or cut short: it was not read to its end."]
    assert not cache_folder().exists()
