import re

import pytest
from support import DATA, TODAY, question


class Reader:
    """Answers the filing question. An operation cites its passage by some of its words."""

    def __init__(self, folder):
        self.folder = folder

    def ask(self, *given, today=TODAY):
        self.run = self.folder.ritual("filing", *given, today=today)
        self.step = next(q["step"] for q in self.run["pending"] if q["step"].startswith("filing"))
        self.context = question(self.run, self.step)["context"]
        return self.context

    def number(self, words):
        shown = self.context.partition("=== The vault")[0]
        passages = re.findall(r"(?ms)^(\d+)\. (.*?)(?=^\d+\. |\Z)", shown)
        return next(int(number) for number, text in passages if words in text)

    def answer(self, *operations, today=TODAY, **more):
        cited = [{"passage": self.number(words), **operation} for words, operation in operations]
        return self.folder.answer(self.run, self.step, {"operations": cited, **more}, today=today)

    def file(self, text, *operations, day=10):
        """Writes one passage, and files it. Returns what the owner is told."""
        self.folder.journal(day, f"{text}\n")
        self.ask()
        result = self.answer(*((text.split("\n")[0].lstrip("->[] "), one) for one in operations))
        return result["error"]["message"] if "error" in result else result["text"]


@pytest.fixture
def reader(folder):
    folder.domain("green-buying", "## Key Facts\n\n- Origin: Peru\n")
    folder.write(f"{DATA}/People/Ines Roth.md", "---\naliases:\n  - Nessie\n---\n")
    folder.write(f"{DATA}/People/Tobias Lenz.md", "Finance.\n")
    return Reader(folder)
