"""A real PostgreSQL server with pgvector, on a loopback port, for as long as the tests run."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass(frozen=True)
class Postgres:
    port: int

    def url(self, database="postgres"):
        """The superuser needs no password. Every other user does."""
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"


def run_sql(url, statement, values=None):
    import psycopg

    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(statement, values)
        return cursor.fetchall() if cursor.description else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _missing(what):
    stop = pytest.fail if os.environ.get("CONTEXTOS_REQUIRE_POSTGRES") else pytest.skip
    stop(f"{what}: see docs/team-index.md")


def _programs():
    own = Path(__file__).parents[1] / ".postgres" / "bin"
    named = os.environ.get("CONTEXTOS_TEST_POSTGRES_BIN")
    found = shutil.which("initdb", path=named or f"{own}{os.pathsep}{os.environ.get('PATH', '')}")
    return Path(found).resolve().parent if found else _missing("PostgreSQL is not installed")


def _copied(programs, target):
    """conda writes its folder into each program, with room to spare, so the copies are edited."""

    def moved(match):
        text = bytes(target) + match[1]
        return text.ljust(len(match[0]), b"\0") if len(text) < len(match[0]) else match[0]

    copies = shutil.copytree(programs.parent, target, symlinks=True) / programs.name
    path = re.escape(bytes(programs.parent)) + rb"([^\0]*)\0+"
    for file in (copies / name for name in ("initdb", "pg_ctl", "postgres")):
        file.write_bytes(re.sub(path, moved, file.read_bytes()))
    return copies


def _unprivileged(folder, programs):
    """PostgreSQL refuses to run as root, and another user may be unable to reach the clone."""
    if os.name != "posix" or os.geteuid() != 0:
        return {}, programs
    import pwd

    user = pwd.getpwnam("nobody")
    os.chown(folder, user.pw_uid, user.pw_gid)
    is_hidden = any(not parent.stat().st_mode & 0o001 for parent in programs.parents)
    if is_hidden:
        programs = _copied(programs, folder / "copy")
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}, programs


@pytest.fixture(scope="session")
def postgres_server():
    try:
        import psycopg  # noqa: F401
    except ImportError:
        _missing("The postgres extra is not installed")
    programs = _programs()
    # Not under pytest's temporary folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="contextos-postgres-") as name:
        folder = Path(name)
        identity, programs = _unprivileged(folder, programs)
        data, log, server = folder / "data", folder / "log", Postgres(free_port())

        def run(program, *arguments):
            command = [programs / program, "-D", data, *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **identity)
            assert done.returncode == 0, done.stderr + (log.read_text() if log.exists() else "")

        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        (data / "pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        with (data / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {server.port}\nlisten_addresses = '127.0.0.1'\nfsync = off\n"
                "unix_socket_directories = ''\ndynamic_shared_memory_type = mmap\n"
            )
        run("pg_ctl", "start", "--wait", "-l", log)
        try:
            if not run_sql(
                server.url(), "SELECT 1 FROM pg_available_extensions WHERE name='vector'"
            ):
                _missing(f"The PostgreSQL in {programs} has no pgvector")
            yield server
        finally:
            run("pg_ctl", "stop", "--wait", "-m", "immediate")


@pytest.fixture
def postgres_url(postgres_server):
    name = f"test_{uuid.uuid4().hex}"
    run_sql(postgres_server.url(), f"CREATE DATABASE {name}")
    yield postgres_server.url(name)
    run_sql(postgres_server.url(), f"DROP DATABASE {name} WITH (FORCE)")
