"""Time and peak memory of reading a large mbox, twice. Prints a Markdown table. POSIX only.

The one argument is its size in MB, 1000 by default. It is generated in a temporary folder.
"""

import base64
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain, repeat
from pathlib import Path

from contextos_vault.sources.export import open_export
from contextos_vault.sources.items import Reading, ReadRequest
from contextos_vault.sources.mail import reader as mail

NOW = datetime(2026, 3, 13, 18, tzinfo=UTC)
YEARS, WINDOW_DAYS = 5, 7
TEXT = b"The vans went out late.\nFrom the depot it is an hour.\n\n> Are they on time?\n" * 30


def headers(number: int, sent: datetime) -> bytes:
    hop = f"Received: by mx.example.com with SMTP id {'a1' * 100};\n {sent:%d %b %Y %T %z}\n"
    return (
        f"From {number}@xxx {sent:%a %b %d %T %z %Y}\nX-Gmail-Labels: Inbox,Opened\n{hop * 10}"
        f'From: "Vale, Mira" <mira@example.com>\nTo: Tom Reed <tom@example.com>\n'
        f"Date: {sent:%a, %d %b %Y %T %z}\nMessage-ID: <{number}@example.com>\n"
        f"Subject: =?UTF-8?Q?Caf=C3=A9_budget_{number}?=\n"
        "Content-Type: multipart/mixed; boundary=b\n\n--b\n\n"
    ).encode()


def ordinary(size: int) -> Iterator[bytes]:
    """In no order, as Takeout writes them. One in twenty has an attachment."""
    chance, number = random.Random(1), 0
    attachment = b"--b\nContent-Type: image/png\n\n" + base64.encodebytes(chance.randbytes(150_000))
    while size > 0:
        number += 1
        sent = NOW - timedelta(days=chance.uniform(0, 365 * YEARS))
        extra = b"" if number % 20 else attachment
        message = headers(number, sent) + TEXT + extra + b"--b--\n\n"
        size -= len(message)
        yield message


def with_giant(size: int, piece: bytes) -> Iterable[bytes]:
    """A tenth of the file is one message, inside the window."""
    giant = repeat(piece * 1000, size // 10 // len(piece) // 1000)
    return chain([headers(0, NOW)], giant, [b"\n\n"], ordinary(size * 9 // 10))


def read(path: Path, bodies: bool) -> None:
    today = NOW.date()
    reading = Reading(
        ReadRequest(today - timedelta(WINDOW_DAYS - 1), today, UTC, today, bodies=bodies)
    )
    with open_export(path) as export:
        reading.format = mail.detect(export) or ""
        mail.read(export, reading)
    print(len(reading.items))


def run(path: Path, bodies: bool) -> tuple[str, int]:
    """Time and memory of a process of its own, start-up included, and the mails it found."""
    command = [sys.executable, __file__, "--read", str(path), "bodies" if bodies else "headers"]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    _, status, usage = os.wait4(process.pid, 0)
    if status or not process.stdout:
        sys.exit(f"reading {path.name} failed")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return f"{time.perf_counter() - started:.1f} s, {megabytes:.0f} MB", int(process.stdout.read())


def measure(title: str, pieces: Iterable[bytes], bodies: bool, zipped: bool = False) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CONTEXTOS_CACHE_DIR"] = f"{folder}/cache"
        path = mbox = Path(folder, "all.mbox")
        with mbox.open("wb") as file:
            file.writelines(pieces)
        if zipped:
            path = mbox.with_suffix(".zip")
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(mbox, mbox.name)
        (first, found), (again, found_again) = run(path, bodies), run(path, bodies)
    if found != found_again:
        sys.exit("the second reading gave another answer")
    print(f"| {title} | {found} | {first} | {again} |", flush=True)


def main(megabytes: str = "1000") -> None:
    size = int(megabytes) * 1_000_000
    print("| Mailbox | Mails in the week | First reading | Again |\n|---|---|---|---|")
    measure("Ordinary mail, headers only", ordinary(size), bodies=False)
    measure("The same with bodies", ordinary(size), bodies=True)
    measure("A tenth of it one message, with bodies", with_giant(size, b"Vans\n"), bodies=True)
    measure("A tenth of it one line, with bodies", with_giant(size, b"Vans "), bodies=True)
    measure("Ordinary mail in a zip, headers only", ordinary(size), bodies=False, zipped=True)


if sys.argv[1:2] == ["--read"]:
    read(Path(sys.argv[2]), bodies=sys.argv[3] == "bodies")
else:
    main(*sys.argv[1:])
