"""The daily commands on Northwind and on a vault five years old."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from statistics import median

import five_years
from five_years import DAY, DOMAINS, TODAY
from measuring import duration, our_program, print_head, print_row, settle, validate

COMMANDS = {
    "briefing": ["briefing"],
    "distill": ["distill"],
    "log": ["log", "{domain}", "The vans went out late."],
    "context": ["context", "--domain", "{domain}"],
}


class Original:
    """A folder as it is now. Restoring touches only what changed, so the rest stays cached."""

    def __init__(self, folder: Path, copy: Path) -> None:
        self._folder, self._copy = folder, shutil.copytree(folder, copy)
        self._stamps = self._look()

    def restore(self) -> None:
        now = self._look()
        for path in now.keys() - self._stamps.keys():
            (self._folder / path).unlink()
        for path, stamp in self._stamps.items():
            if now.get(path) != stamp:
                (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self._copy / path, self._folder / path)

    def _look(self) -> dict[Path, tuple[int, int]]:
        files = ((file, file.stat()) for file in self._folder.rglob("*") if file.is_file())
        return {f.relative_to(self._folder): (stat.st_size, stat.st_mtime_ns) for f, stat in files}


class Subject:
    def __init__(self, folder: Path, domain: str) -> None:
        self.folder, self.vault, self._domain = folder, folder / "vault", domain
        self.ours = our_program(self.vault, folder / "home")
        self._originals: list[Original] = []

    def keep(self, name: str) -> None:
        self._originals.append(Original(self.folder / name, self.folder / f"original-{name}"))

    def restore(self) -> None:
        for original in self._originals:
            original.restore()

    def run(self, command: str, day: date = TODAY) -> float:
        words = (word.format(domain=self._domain) for word in COMMANDS[command])
        return self.ours.run(*words, "--today", str(day)).seconds


def subjects_in(scratch: Path, generated: Path | None) -> list[Subject]:
    shipped, closed = (Subject(scratch / name, "wholesale") for name in ("shipped", "closed"))
    for subject in (shipped, closed):
        subject.ours.run("init", subject.vault, "--example", "--today", str(TODAY))
    # As shipped, Northwind has last week to catch up on, so its briefing includes a distillation.
    closed.ours.run("distill", "--today", str(TODAY - (TODAY.weekday() + 1) * DAY))
    old = Subject(scratch / "old", DOMAINS[0])
    if generated:
        shutil.copytree(generated, old.vault)
    else:
        subprocess.run([sys.executable, five_years.__file__, old.vault], check=True)
    return [shipped, closed, old]


def reset(subjects: Sequence[Subject]) -> None:
    for subject in subjects:
        subject.restore()
    settle()


def report(command: str, cache: str, times: Sequence[float], limit: str = "") -> None:
    shipped, closed, old = times
    work = "context --domain" if command == "context" else command
    ratios = f"{old / shipped:.1f}×", f"{old / closed:.1f}×"
    print_row(f"`{work}`, {cache}", *map(duration, times), *ratios, limit)


def compare_ages(generated: Path | None, scratch: Path, only: list[str] | None, runs: int) -> None:
    subjects, commands = subjects_in(scratch, generated), only or list(COMMANDS)
    for subject in subjects:
        subject.keep("vault")
    vaults = "Northwind", "Northwind, last week closed", "Five years"
    print_head("Work", *vaults, "Ratio", "Ratio to the second", "Limit")
    for command in commands:
        reset(subjects)
        for subject in subjects:
            subject.ours.forget()
        report(command, "empty cache", [subject.run(command) for subject in subjects])
    # Each run starts from the cache that yesterday left, which cannot hold that run's own results.
    for subject in subjects:
        subject.ours.forget()
    for command in commands:
        reset(subjects)
        for subject in subjects:
            subject.run(command, TODAY - DAY)
    reset(subjects)
    for subject in subjects:
        validate(subject.ours)
        subject.keep("home")
    for command in commands:
        rounds = []
        for _ in range(runs):
            reset(subjects)
            rounds.append([subject.run(command) for subject in subjects])
        report(command, "in daily use", [median(t) for t in zip(*rounds, strict=True)], "2×")
