import errno
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, date, datetime

import pytest
from support import CONTEXT, LOG, SETTINGS, TODAY, Folder

from contextos_vault.editing.watch import generated_notes, loop
from contextos_vault.editing.watch.tracker import VaultTracker
from contextos_vault.markdown.note import Note
from contextos_vault.storage import file_events
from contextos_vault.storage.transaction import Store
from contextos_vault.vault import snapshot

DAY = date.fromisoformat(TODAY)
MAP = "z_contextos/system/_map.md"
FINDINGS = "z_contextos/system/_findings.md"
SEALS = ".contextos/seals/sales.txt"
DEADLINE = 30


class Watching:
    def __init__(self, folder, today):
        self.seen = []
        self._stop, self._queue = threading.Event(), queue.Queue()
        updates = loop.watch(Store(folder.root), today, stop=self._stop)
        self._thread = threading.Thread(target=lambda: list(map(self._queue.put, updates)))
        self._thread.start()

    def until(self, wanted):
        while True:
            self.seen.append(self._queue.get(timeout=DEADLINE))
            if wanted(self.seen[-1]):
                return self.seen[-1]

    def end(self):
        self._stop.set()
        self._thread.join(DEADLINE)
        assert not self._thread.is_alive()


@pytest.fixture
def start():
    running = []

    def started(folder, today=DAY):
        running.append(Watching(folder, today))
        running[-1].until(lambda update: True)
        return running[-1]

    yield started
    for watching in running:
        watching.end()


def once(folder, today=DAY):
    (update,) = loop.watch(Store(folder.root), today, once=True)
    return update


def rules(findings):
    return [(finding.path, finding.rule) for finding in findings]


def eventually(holds):
    deadline = time.monotonic() + DEADLINE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_one_pass_writes_the_map_the_findings_and_the_seals_and_a_second_nothing(folder):
    folder.write("a.md", "[[Nowhere]]\n")
    assert {MAP, FINDINGS, SEALS} <= set(once(folder).written)
    assert f"sales (updated 2026-03-08): `{CONTEXT}` " in folder.read(MAP)
    assert "warning link-broken, `a.md:1`" in folder.read(FINDINGS)
    assert once(folder).written == ()


def test_a_plain_vault_is_watched_and_never_written(empty, start):
    watching = start(empty)
    empty.write("a.md", "[[Nowhere]]\n")
    watching.until(lambda update: update.appeared)
    assert list(empty.contents()) == ["a.md"]


def test_undo_takes_back_the_command_before_the_watch(folder):
    folder.run("briefing")
    assert once(folder).written
    assert folder.open().undo().result.summary == "ritual morning"


def test_the_findings_are_capped_errors_first_and_hold_no_markup(folder):
    folder.write("Target.md", "# Top\n")
    folder.write("a #b.md", "".join(f"[[Targett{n}]]\n" for n in range(30)))
    folder.write("z.md", "---\na: [\n---\n")
    total = len(once(folder).appeared)
    note = Note(FINDINGS, folder.read(FINDINGS))
    rows = [line for line in note.lines if line.startswith("- ")]
    assert rows[0].startswith("- error")
    assert f"and {total - generated_notes.MAX_FINDINGS} more" in rows[generated_notes.MAX_FINDINGS]
    assert (note.links, note.tags) == ([], [])


def test_private_notes_are_neither_quoted_nor_named(folder):
    folder.write(SETTINGS, "private: [Diary]\n")
    folder.write("Diary/Divorce.md", "[[Lawyer]]\n")
    assert ("Diary/Divorce.md", "link-broken") in rules(once(folder).appeared)
    assert not any(word in folder.read(FINDINGS) for word in ("Divorce", "Lawyer"))


def test_what_a_person_types_in_a_page_is_kept(folder):
    once(folder)
    folder.write(MAP, folder.read(MAP).replace("Domains:\n", "Domains:\nRead sales first.\n"))
    folder.append(CONTEXT, "- Do we move?\n")
    assert MAP in once(folder).written
    assert "Read sales first." in folder.read(MAP)
    assert once(folder).written == ()


def test_a_link_to_a_page_is_sound_before_the_page_is_written(folder):
    folder.write("a.md", "[[_map]]\n")
    assert ("a.md", "link-broken") not in rules(once(folder).appeared)


def test_each_refresh_finds_what_a_full_validation_finds(folder):
    once(folder)
    folder.write("a.md", "[[b#Top]] [[Bee]] ![[pic.png]] [[sales/_log#Nope]] #odd #domain/new\n")
    tracker = VaultTracker(folder.root, DAY)
    for step in (
        lambda: None,
        lambda: folder.write("b.md", "# Top\n"),
        lambda: folder.write("b.md", "---\naliases: [Bee]\n---\n# Tops\n"),
        lambda: folder.write("b.md", "---\naliases: [Bee]\nprivate: true\n---\n# Tops\n"),
        lambda: folder.write("x/pic.png", b"\0"),
        lambda: folder.write("y/pic.png", b"\0"),
        lambda: (folder.root / "y").rename(folder.root / "longer"),
        lambda: folder.write("b.md", b"\xff\0"),
        lambda: (folder.root / "b.md").unlink(),
        lambda: folder.write(LOG, folder.read(LOG).replace("Set up", "Torn down")),
        lambda: folder.domain("sales", extra="private: true\n"),
        lambda: folder.write("z_contextos/rules/_rules-tagging.md", "- #odd\n"),
        lambda: folder.domain("new"),
        lambda: folder.project("Late", target="2026-01-01"),
        lambda: folder.write(SETTINGS, "rules: {link-broken: error}\n"),
        lambda: folder.write("own.json", "{}"),
        lambda: folder.write(SETTINGS, "schemas: {a.md: own.json}\n"),
        lambda: folder.write("own.json", '{"required": ["owner"]}'),
    ):
        step()
        assert tracker.refresh(()).findings == folder.open().validate().findings


def test_unchanged_notes_are_not_parsed_again(folder):
    tracker = VaultTracker(folder.root, DAY)
    before = tracker.refresh(()).snapshot.note_including_private(CONTEXT)
    folder.write("a.md", "New.\n")
    assert tracker.refresh(()).snapshot.note_including_private(CONTEXT) is before


def test_a_save_by_rename_is_reported_in_the_notes_that_link_to_it(folder, start):
    folder.write("a.md", "[[b#Top]]\n")
    folder.write("b.md", "# Top\n")
    watching = start(folder)
    folder.write("b.md.tmp", "# Other\n")
    (folder.root / "b.md.tmp").replace(folder.root / "b.md")
    update = watching.until(lambda update: update.appeared)
    assert (update.changed, rules(update.appeared)) == (("b.md",), [("a.md", "link-broken-anchor")])
    assert "link-broken-anchor" in folder.read(FINDINGS)
    folder.write("b.md", "# Top\n")
    assert watching.until(lambda update: update.cleared).cleared == update.appeared


def test_a_finding_that_moves_down_is_no_news(folder, start):
    folder.write("a.md", "[[Nowhere]]\n")
    watching = start(folder)
    folder.write("a.tmp", "First.\n\n[[Nowhere]]\n")
    (folder.root / "a.tmp").replace(folder.root / "a.md")
    update = watching.until(lambda update: update.changed)
    assert (update.appeared, update.cleared) == ((), ())


def test_nothing_in_a_burst_is_lost(folder, start):
    watching = start(folder)
    paths = {folder.write(f"new/{n % 7}/{n}.md", "[[Nowhere]]\n") for n in range(200)}
    watching.until(lambda update: paths <= {f.path for f in update.validation.findings})


@pytest.mark.parametrize(
    "path", [".git/index", ".obsidian/workspace.json", "a.md~", "x/.a.md.swp", ".trash/a.md"]
)
def test_what_is_ignored(path):
    assert not file_events.is_relevant(path)
    assert all(map(file_events.is_relevant, ("a.md", ".obsidian/daily-notes.json", SEALS)))


def test_broken_settings_are_reported_and_saves_meanwhile_are_not_lost(folder, start):
    watching = start(folder)
    folder.write(SETTINGS, "rules: [\n")
    assert watching.until(lambda update: update.problems).validation is None
    folder.write("a.md", "[[Nowhere]]\n")
    folder.write(SETTINGS, "budget: 3000\n")
    watching.until(lambda update: ("a.md", "link-broken") in rules(update.appeared))


def test_a_busy_lock_delays_the_write_and_not_the_report(folder, start):
    watching = start(folder)
    with Store(folder.root).locked():
        folder.write("a.md", "[[Nowhere]]\n")
        assert watching.until(lambda update: update.appeared).problems[0][0] == "vault-busy"
    watching.until(lambda update: FINDINGS in update.written)


def test_a_read_only_page_does_not_hold_up_the_other(folder):
    folder.write(MAP, "Mine.\n")
    (folder.root / MAP).chmod(0o444)
    update = once(folder)
    assert [code for code, _ in update.problems] == ["read-only"]
    assert FINDINGS in update.written


def test_an_entry_is_not_sealed_while_it_may_still_be_typed(folder, start):
    watching = start(folder)
    for text in ("Half", "Half and whole."):
        log = "---\ndomain: sales\n---\n# Log\n\n## 2026-03-10\n\n{}\n\n## 2026-03-01\n\nSet up.\n"
        folder.write(LOG, log.format(text))
        watching.until(lambda update: LOG in update.changed)
    assert "2026-03-10" not in folder.read(SEALS)


def test_an_entry_is_sealed_once_its_log_is_quiet(folder, start, monkeypatch):
    monkeypatch.setattr(loop, "SEAL_AFTER_SECONDS", 0.3)
    monkeypatch.setattr(loop, "RETRY_SECONDS", 0.1)
    watching = start(folder)
    folder.write(LOG, folder.read(LOG).replace("# Log\n", "# Log\n\n## 2026-03-10\n\nLate.\n"))
    watching.until(lambda update: SEALS in update.written)
    assert "2026-03-10" in folder.read(SEALS)


def test_a_new_day_is_noticed_without_a_save(folder, start, monkeypatch):
    class Clock:
        day = 1

        @classmethod
        def now(cls, zone):
            return datetime(2026, 3, cls.day, tzinfo=UTC)

    monkeypatch.setattr(snapshot, "datetime", Clock)
    monkeypatch.setattr(loop, "RESCAN_SECONDS", 0.1)
    watching = start(folder, None)
    assert SEALS not in watching.seen[0].written
    Clock.day = 2
    watching.until(lambda update: SEALS in update.written)


def test_a_missed_event_is_made_up_for(folder, start, monkeypatch):
    monkeypatch.setattr(file_events.EventQueue, "on_any_event", lambda self, event: None)
    monkeypatch.setattr(loop, "RESCAN_SECONDS", 0.1)
    watching = start(folder)
    folder.write("a.md", "[[Nowhere]]\n")
    watching.until(lambda update: update.appeared)


def test_polling_takes_over_when_there_are_no_file_events(folder, start, monkeypatch):
    def refuse():
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(file_events, "Observer", refuse)
    monkeypatch.setattr(loop, "RESCAN_SECONDS", 1000)
    watching = start(folder)
    assert "polled" in watching.seen[0].notices[0]
    folder.write("a.md", "[[Nowhere]]\n")
    watching.until(lambda update: update.appeared)


def test_a_page_or_a_conflict_copy_of_one_never_causes_a_write(folder, start, monkeypatch):
    monkeypatch.setattr(loop, "RESCAN_SECONDS", 0.05)
    watching = start(folder)
    before = folder.read(FINDINGS)
    (folder.root / MAP).unlink()
    folder.write(FINDINGS, "From the other laptop.\n")
    os.utime(folder.root / CONTEXT)
    for copy in ("_findings (conflicted copy).md", "_map.sync-conflict-20260313-1-A.md"):
        path = folder.write(f"z_contextos/system/{copy}", before)
        watching.until(lambda update, path=path: (path, "sync-conflict") in rules(update.appeared))
    assert not any(update.written for update in watching.seen[1:])
    once(folder)
    assert "conflict" not in folder.read(FINDINGS)


class Sync:
    """Carries changed files both ways. When both sides changed, it leaves a conflict copy."""

    def __init__(self, *sides):
        self.sides, self.common, self.copies = sides, {}, 0

    def run(self):
        ours, theirs = (self._files(side) for side in self.sides)
        differing = [
            path for path in sorted({*ours, *theirs}) if ours.get(path) != theirs.get(path)
        ]
        self.common |= {path: data for path, data in ours.items() if path not in differing}
        for path in differing:
            if path not in ours or ours[path] == self.common.get(path):
                self._put(self.sides[0], path, theirs[path])
                continue
            if theirs.get(path) != self.common.get(path) and path.endswith(".md"):
                self.copies += 1
                copy = f"{path[:-3]} (conflicted copy {self.copies}).md"
                self._put(self.sides[1], copy, theirs[path])
                del self.common[copy]
            self._put(self.sides[1], path, ours[path])
        return differing

    def settle(self):
        quiet = []

        def is_settled():
            quiet.append(not self.run())
            return quiet[-15:] == [True] * 15

        eventually(is_settled)

    def _put(self, side, path, data):
        side.write(".sync.tmp", data)
        (side.root / path).parent.mkdir(parents=True, exist_ok=True)
        (side.root / ".sync.tmp").replace(side.root / path)
        self.common[path] = data

    def _files(self, side):
        files = (file for kind in ("md", "txt") for file in side.root.rglob(f"*.{kind}"))
        return {file.relative_to(side.root).as_posix(): file.read_bytes() for file in files}


@pytest.mark.parametrize("other_day", [DAY, date(2026, 3, 14)])
def test_two_laptops_settle(folder, tmp_path, start, monkeypatch, other_day):
    monkeypatch.setattr(loop, "RESCAN_SECONDS", 0.1)
    folder.domain("sales", updated="2025-01-01")
    folder.write(LOG, folder.read(LOG).replace("# Log\n", f"# Log\n\n## {TODAY}\n\nToday.\n"))
    other = Folder(shutil.copytree(folder.root, tmp_path / "other"))
    here, there = start(folder), start(other, other_day)
    assert (folder.read(FINDINGS) == other.read(FINDINGS)) == (other_day == DAY)
    sync = Sync(folder, other)
    sync.settle()
    folder.write("a.md", "[[Nowhere]]\n")
    other.write("b.md", "[[Elsewhere]]\n")
    for watching in (here, there):
        watching.until(lambda update: update.changed and FINDINGS in update.written)
    sync.run()
    for watching, path in ((here, "b.md"), (there, "a.md")):
        watching.until(lambda update, path=path: path in update.changed)
    sync.settle()
    assert all(word in other.read(FINDINGS) for word in ("Nowhere", "Elsewhere"))
    assert "conflict" not in other.read(FINDINGS)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_prints_a_json_line_for_each_update_and_ends_cleanly(folder, number):
    command = [sys.executable, "-m", "contextos_vault", "watch", "--json", "--vault", folder.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        limit = threading.Timer(DEADLINE, process.kill)
        limit.start()
        try:
            assert json.loads(process.stdout.readline())["first"]
            folder.write("a.md", "[[Nowhere]]\n")
            assert any(json.loads(line)["appeared"] for line in process.stdout)
            process.send_signal(number)
            assert (process.wait(), process.stderr.read()) == (0, b"")
        finally:
            limit.cancel()
            process.kill()


def test_an_editor_gets_each_files_findings_and_ends_the_watch_by_its_input(folder):
    folder.write("a.md", "[[Nowhere]]\n")
    before = folder.contents()
    options = ["--json", "--report-only", "--until-eof", "--vault", folder.root]
    command = [sys.executable, "-m", "contextos_vault", "watch", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        limit = threading.Timer(DEADLINE, process.kill)
        limit.start()
        updates = (json.loads(line)["findings"] for line in process.stdout)
        lines = ([found["line"] for found in each["a.md"]] for each in updates if "a.md" in each)
        try:
            assert next(lines) == [1]
            assert folder.contents() == before
            folder.write("a.md", "Moved down.\n\n[[Nowhere]]\n")
            assert [3] in lines
            (folder.root / "a.md").unlink()
            assert [] in lines
            process.stdin.close()
            assert process.wait() == 0
        finally:
            limit.cancel()
            process.kill()


def test_once_fails_only_when_the_pass_does(folder):
    folder.write("z.md", "---\na: [\n---\n")
    result = folder.run("watch", "--once")
    assert (result.exit_code, f"Wrote {MAP}" in result.stdout) == (0, True)
    folder.write(SETTINGS, "rules: [\n")
    assert folder.run("watch", "--once").exit_code == 1
