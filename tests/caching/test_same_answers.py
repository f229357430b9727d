"""Whatever happens to the notes, what is remembered gives the answers of a run from nothing."""

import os
import random
import shutil
import time
from contextlib import closing, contextmanager
from datetime import date, timedelta

import pytest
from support import CONTEXT, DATA, LOG, SETTINGS, TODAY

from contextos_vault.frontends.mcp.handlers import ToolHandlers
from contextos_vault.frontends.mcp.tools.registry import tools_for
from contextos_vault.search.index import sqlite
from contextos_vault.storage import signatures
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.vault import live
from contextos_vault.vault.cache import parsed_note_cache
from contextos_vault.vault.validation.check import RULES

# All of one length, so that one can replace another without changing a file's size.
WORDS = ["otter", "crane", "viper", "moose", "gecko", "heron"]
NAMES = ["Amber", "Ambers", "Birch", "Cedar", "Delta"]
FOLDERS = ["", "Notes/", "Notes/Deep/", "Diary/", f"{DATA}/Meeting-Notes/", f"{DATA}/Transcripts/"]
SETTINGS_TEXTS = [
    "",
    "private: [Diary]",
    "never_store: [vip.r]",
    "tags: [zoo]",
    "rules: {link-broken: error}",
]
CALLS = [
    ("search", {"query": "otter heron"}),
    ("context", {"query": "the crane last week", "budget": 500}),
    ("validate", {}),
]


class Mischief:
    """Each method does one thing that a person or a sync tool does."""

    def __init__(self, folder, seed):
        self.folder, self.chance = folder, random.Random(seed)
        self.today, self.past = date.fromisoformat(TODAY), []

    def text(self):
        word, name = (lambda: self.chance.choice(WORDS)), (lambda: self.chance.choice(NAMES))
        properties = [
            f"aliases: [{word()}]",
            f"private: {self.chance.choice(['true ', 'false', 'false'])}",
            f"date: 2026-03-0{self.chance.randint(1, 9)}",
            "transcript-status: unprocessed",
            f'meeting: "[[{name()}]]"',
        ]
        lines = [f"## {word()}", f"The {word()} saw a {word()}.", f"- [[{name()}#{word()}]]"]
        lines += [f"[[{name()}]] and [[{word()}]]", "![[plan.png]] #zoo", f"Price: {word()}"]
        head = "\n".join(self.chance.sample(properties, 3))
        return f"---\n{head}\n---\n" + "\n\n".join(self.chance.sample(lines, 4))

    def place(self):
        return f"{self.chance.choice(FOLDERS)}{self.chance.choice(NAMES)}.md"

    def some_note(self):
        notes = sorted(file for file in self.folder.root.rglob("*.md") if file.stem in NAMES)
        file = self.chance.choice(notes) if notes else self.folder.root / self.write()
        self.past.append((file, file.read_bytes(), file.stat()))
        return file

    def write(self):
        return self.folder.write(self.place(), self.text())

    def edit_unseen(self):
        file = self.some_note()
        data, before = file.read_bytes(), file.stat()
        for old, new in [(b"true ", b"false"), self.chance.sample([w.encode() for w in WORDS], 2)]:
            old, new = self.chance.sample([old, new], 2)
            data = data.replace(old, new)
        with file.open("r+b") as stream:
            stream.write(data)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def save_by_rename(self):
        file = self.some_note()
        file.with_suffix(".tmp").write_text(self.text())
        file.with_suffix(".tmp").replace(file)

    def rename(self):
        target = self.folder.root / self.place()
        target.parent.mkdir(parents=True, exist_ok=True)
        self.some_note().replace(target)

    def delete(self):
        self.some_note().unlink()

    def restore(self):
        file, data, before = self.chance.choice(
            self.past or [(self.some_note(), *self.past[0][1:])]
        )
        self.folder.write(file, data)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def garble(self):
        self.some_note().write_bytes(b"caf\xe9 otter")

    def move_folder(self):
        source, target = self.chance.sample([self.folder.root / n for n in ("Notes", "Diary")], 2)
        if source.is_dir():
            shutil.rmtree(target, ignore_errors=True)
            source.rename(target)

    def attach(self):
        file = self.folder.root / "plan.png"
        file.unlink() if file.exists() else file.touch()

    def change_settings(self):
        self.folder.write(SETTINGS, self.chance.choice(SETTINGS_TEXTS))

    def change_context(self):
        private = self.chance.choice(["true", "false"])
        self.folder.domain("sales", extra=f"private: {private}\n")
        self.folder.append(
            CONTEXT, f"\n{self.chance.choice(WORDS)} [[{self.chance.choice(NAMES)}]]"
        )

    def seal(self):
        if (seals := self.folder.root / ".contextos/seals").exists() and self.chance.random() < 0.3:
            shutil.rmtree(seals)
        else:
            self.folder.append(LOG, f"\n[[{self.chance.choice(NAMES)}]]\n")
            self.folder.open(self.today).edits().seal()

    def rewrite_log(self):
        self.folder.append(LOG, f"\n{self.chance.choice(WORDS)}\n")

    def damage_cache(self):
        for file in self.chance.sample(sorted((cache_folder() / "notes").iterdir()), 1):
            file.write_bytes(file.read_bytes()[:-3] + b"\0\0\1")

    def wait(self):
        self.today += timedelta(days=2)

    def act(self):
        often = [self.write, self.edit_unseen, self.save_by_rename, self.rename, self.restore]
        seldom = [self.delete, self.garble, self.move_folder, self.attach, self.change_settings]
        seldom += [self.change_context, self.damage_cache, self.wait, self.seal, self.rewrite_log]
        action = self.chance.choice([*often, *often, self.edit_unseen, *seldom])
        action()
        return action.__name__


@contextmanager
def from_nothing(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTEXTOS_CACHE_DIR", str(tmp_path / "no-cache"))
        parsed_note_cache.clear()
        sqlite._term_count_cache.cache_clear()
        yield
    shutil.rmtree(tmp_path / "no-cache")


def commands(folder, today):
    vault = folder.open(today)
    return vault.validate(), vault.search("otter heron"), vault.context("the crane last week")


def tools(desk):
    return [desk.call(name, given, tools_for(False)[name].schema) for name, given in CALLS]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CONTEXTOS_TEST_SEEDS", "4"))))
def test_a_cache_never_changes_an_answer(folder, tmp_path, monkeypatch, await_events, seed):
    monkeypatch.setattr(live, "FEW_FILES", 0)
    monkeypatch.setattr(sqlite, "FIRST_ROUND_ROWS", 2)
    mischief, day = Mischief(folder, seed), date.fromisoformat(TODAY)
    for _ in range(14):
        mischief.write()
    with closing(ToolHandlers(folder.root, day, lasting=True)) as server:
        tools(server), commands(folder, day)
        for step in range(30):
            done = [mischief.act() for _ in range(mischief.chance.randint(1, 2))]
            if step % 3:  # else the files are too fresh for their stamps to count
                time.sleep(signatures.FINE_TICK / 1e9)
            await_events(folder)
            remembered = tools(server), commands(folder, mischief.today)
            with from_nothing(tmp_path):
                fresh = tools(ToolHandlers(folder.root, day)), commands(folder, mischief.today)
            assert remembered == fresh, (step, done)


def test_a_transcript_grows_overdue_without_a_save(folder):
    folder.meeting(10, "", "domain: sales\ntranscript-status: Unprocessed\n")
    assert not folder.findings("transcript-unprocessed")
    assert folder.findings("transcript-unprocessed", today="2026-03-20")


def test_a_context_grows_stale_and_seals_that_arrive_by_sync_count(folder):
    folder.run("seal")
    assert not folder.findings()
    folder.append(".contextos/seals/sales.txt", f"2026-02-01 {'a' * 16}\n")
    assert [finding["rule"] for finding in folder.findings()] == ["log-rewritten"]
    assert len(folder.findings("context-stale", today="2026-04-01")) == 2


def test_findings_stop_quoting_a_transcript_whose_meeting_is_made_private(folder):
    folder.meeting(10, "")
    text = '---\nmeeting: "[[2026-03-10 Sync]]"\n---\n# Layoffs\n\n[[Quokka]]\n'
    folder.write(f"{DATA}/Transcripts/Talk.md", text)
    folder.write("Other.md", "[[Talk#Layoff]] [[Talks]]")
    told = ("Quokka", "Layoffs", "[[Talk]]")
    assert all(word in str(folder.findings()) for word in told)
    folder.meeting(10, "", "domain: sales\nprivate: true\n")
    assert not any(word in str(folder.findings()) for word in told)


def test_advice_follows_an_alias_to_another_note(empty):
    empty.write("C.md", "[[Bob]]")
    for owner, other in ("AB", "BA"):
        empty.write(f"{owner}.md", "---\naliases: [Bob]\n---\n")
        empty.write(f"{other}.md", "")
        assert f"[[{owner}|Bob]]" in empty.findings()[0]["message"]


def test_every_rule_for_a_note_was_thought_of():
    """Add a new one here once `incremental.py` covers the day or the notes that it reads."""
    assert " ".join(name for name, rule in sorted(RULES.items()) if not rule.check_vault) == (
        "active-content confirm-open context-conflicting-facts context-dated-history "
        "context-over-budget context-stale context-twin-keys feedback-open "
        "file-too-large file-unreadable frontmatter-invalid frontmatter-schema "
        "index-contradicts-context index-stale link-ambiguous link-broken link-broken-anchor "
        "log-order log-rewritten log-undated-entry placeholder-left property-form ritual-invalid "
        "secret-in-note sync-conflict tag-unknown transcript-unprocessed"
    )
