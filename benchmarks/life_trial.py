"""Lets a model live through someone's notes with nothing but the server's tools.

python benchmarks/life_trial.py DIR start LIFE   makes the vault; LIFE has vault/ and key.json
python benchmarks/life_trial.py DIR tools        prints what a client is given
python benchmarks/life_trial.py DIR next         lets time pass, and prints what the owner says
python benchmarks/life_trial.py DIR call TOOL    calls a tool, with JSON on standard input
python benchmarks/life_trial.py DIR report       prints the calls and their tokens
python benchmarks/life_trial.py DIR state        prints the contexts, people and tasks, for a judge

The first week comes a day at a time, and the rest a week at a time. The model is given only the
three commands in the middle.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import sys
from datetime import date, timedelta
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from contextos_vault import Vault
from contextos_vault.frontends.mcp.tools.registry import fixed_text
from contextos_vault.setup.init import InitAnswers
from contextos_vault.vault.tokens import count_tokens

DATA = "z_contextos/_data"


def start(folder, life):
    key = json.loads((life / "key.json").read_text("utf-8"))
    first, last = date.fromisoformat(key["start"]), date.fromisoformat(key["today"])
    stops = [(first + timedelta(days=n), "morning") for n in range(1, 5)]
    fridays = range(4, (last - first).days, 7)
    stops += [(first + timedelta(days=n), "end of week") for n in fridays]
    stops.append((last, "morning"))
    state = {"life": str(life.resolve()), "today": str(first), "stops": stops}
    folder.mkdir(parents=True)
    (folder / "trial.json").write_text(json.dumps(state, default=str))
    add_notes(folder, life, "")
    answers = InitAnswers(name=key["owner"], domains=key["areas"], timezone="UTC")
    Vault.at(folder / "vault", first).init(answers)


def add_notes(folder, life, up_to):
    """A dated note arrives on its day, after the morning's briefing."""
    added = folder / "added.json"
    done = json.loads(added.read_text()) if added.exists() else []
    for file in sorted(path for path in (life / "vault").rglob("*") if path.is_file()):
        name, dated = str(file.relative_to(life / "vault")), re.match(r"\d{4}-\d\d-\d\d", file.name)
        if name in done or (dated and dated[0] > up_to):
            continue
        target = folder / "vault" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():  # the briefing began this journal
            body = re.sub(r"(?s)\A---\n.*?\n---\n", "", file.read_text("utf-8"))
            notes = body.strip().removeprefix("## Notes").strip()
            text = target.read_text("utf-8").replace("## Notes\n", f"## Notes\n\n{notes}\n", 1)
            target.write_text(text, "utf-8")
        else:
            shutil.copyfile(file, target)
        done.append(name)
    added.write_text(json.dumps(done))


def pass_time(folder, state):
    if not state["stops"]:
        return "The trial is over."
    state["today"], phrase = state["stops"].pop(0)
    today = date.fromisoformat(state["today"])
    written = today - timedelta(days=1) if phrase == "morning" else today
    add_notes(folder, Path(state["life"]), str(written))
    (folder / "trial.json").write_text(json.dumps(state))
    return f'It is {today:%A} {today}. A new conversation. The owner says: "{phrase}"'


async def call(folder, today, tool, arguments):
    serve = ["-m", "contextos_vault", "serve", "--vault", str(folder / "vault"), "--today", today]
    server = StdioServerParameters(command=sys.executable, args=serve, env=dict(os.environ))
    async with Client(server) as session:
        result = await session.call_tool(tool, arguments)
    text = result.content[0].text
    row = {"today": today, "tool": tool, "arguments": arguments, "failed": result.is_error}
    with (folder / "calls.jsonl").open("a", encoding="utf-8") as calls:
        calls.write(json.dumps(row | {"text": text}) + "\n")
    return text


def report(folder, state):
    """A filing costs its question, its answer and its list of changes."""
    rows = list(map(json.loads, (folder / "calls.jsonl").read_text("utf-8").splitlines()))
    days, total, refused = {}, 0, 0
    for row in rows:
        sent = count_tokens(json.dumps(row["arguments"], ensure_ascii=False, separators=(",", ":")))
        total += sent + count_tokens(row["text"])
        said, mark, question = row["text"].partition("=== Question")
        day = days.setdefault(row["today"], {"calls": 0, "tokens": 0})
        if 'step="filing' in question.partition("\n")[0]:
            day["tokens"] += count_tokens(mark + question)
        if row["arguments"].get("step", "").startswith("filing") and "answer" in row["arguments"]:
            day["calls"] += 1
            day["tokens"] += sent + count_tokens(said)
            refused += row["failed"]
    vault = Vault.open(folder / "vault", state["today"])
    mornings = [day["tokens"] for day in list(days.values())[:3]]
    figures = {
        "calls": len(rows),
        "tokens": total,
        "filing_calls": sum(day["calls"] for day in days.values()),
        "filing_refused": refused,
        "filing_tokens": sum(day["tokens"] for day in days.values()),
        "median_morning": statistics.median(mornings),
        "by_day": days,
        "unread": vault.filing().unread()["count"],
        "to_confirm": len(vault.unconfirmed()),
    }
    return json.dumps(figures, indent=1)


def state_of(folder):
    root = folder / "vault"
    patterns = (f"{DATA}/Domains/*/_context.md", "**/People/*.md", f"{DATA}/Glossary.md")
    files = [
        file for pattern in (*patterns, "Daily/Tasks.md") for file in sorted(root.glob(pattern))
    ]
    return "\n".join(f"===== {f.relative_to(root)}\n{f.read_text('utf-8')}" for f in files)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("action", choices=["start", "tools", "next", "call", "report", "state"])
    parser.add_argument("what", nargs="?")
    options = parser.parse_args()
    folder = options.folder.resolve()
    for name in ("state", "cache", "config"):
        os.environ[f"CONTEXTOS_{name.upper()}_DIR"] = str(folder / name)
    if options.action == "start":
        start(folder, Path(options.what))
        return
    state = json.loads((folder / "trial.json").read_text())
    actions = {
        "tools": fixed_text,
        "next": lambda: pass_time(folder, state),
        "call": lambda: anyio.run(call, folder, state["today"], options.what, json.load(sys.stdin)),
        "report": lambda: report(folder, state),
        "state": lambda: state_of(folder),
    }
    print(actions[options.action]())


if __name__ == "__main__":
    main()
