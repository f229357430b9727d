"""Measure how many of a task's needed symbols come whole, beside whole files and grep.

    npm ci --prefix benchmarks/code
    python benchmarks/code_context.py benchmarks/code/tasks-held-out.json [--budget N] [--misses]

Where a symbol begins and ends is told by Python's `ast` and by TypeScript's compiler, not by us.
"""

import argparse
import ast
import json
import math
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from contextos_vault import Vault
from contextos_vault.config import load_config
from contextos_vault.models.embeddings.loading import has_embedder
from contextos_vault.vault.tokens import count_tokens

DATA = Path(__file__).parent / "code"
QUERY_CORE = DATA / "node_modules/@tanstack/query-core"
# These are measured as whole projects, with their docs and tests: (client, version) by name.
ARCHIVES = {
    "jinja2": ("pip", "3.1.6"),
    "marshmallow": ("pip", "4.4.0"),
    "fastify": ("npm", "5.12.10"),
    "werkzeug": ("pip", "3.1.9"),
    "httpx": ("pip", "0.29.0"),
    "arrow": ("pip", "1.4.0"),
    "undici": ("npm", "7.30.5"),
}
CONTEXT_LINES = 20  # lines on each side of a match
TYPESCRIPT_EXTENTS = """
const ts = require("typescript"), path = process.argv[1], found = {};
const file = ts.createSourceFile(path, require("fs").readFileSync(path, "utf8"), 99, true);
for (const statement of file.statements)
  for (const node of statement.declarationList?.declarations ?? [statement]) {
    const target = node.expression?.left?.getText();
    if (target?.includes(".prototype.")) found[target.replace(".prototype", "")] = node.getText();
    if (!node.name) continue;
    for (const inner of node.body?.statements?.filter(ts.isFunctionDeclaration) ?? [])
      found[`${node.name.getText()}.${inner.name.getText()}`] = inner.getText();
    found[node.name.getText()] = statement.getText();
    for (const member of ts.isClassDeclaration(node) ? node.members : [])
      found[`${node.name.getText()}.${member.name?.getText() ?? "constructor"}`] = member.getText();
  }
console.log(JSON.stringify(found));
"""


def unpacked_archive(package):
    """Return the folder with a package's pinned source archive, which the first call fetches."""
    client, pinned = ARCHIVES[package]
    root = DATA / "archives" / f"{package}-{pinned}"
    if root.exists():
        return root
    if client == "npm":
        command = ["npm", "pack", "--silent", "--ignore-scripts", f"{package}@{pinned}"]
    else:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        command += ["--no-binary", package, f"{package}=={pinned}"]
    root.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent) as folder:
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        (archive,) = Path(folder).glob("*gz")
        with tarfile.open(archive) as tar:
            tar.extractall(Path(folder, "unpacked"), filter="data")
        (top,) = Path(folder, "unpacked").iterdir()
        top.rename(root)
    return root


def root_of(package):
    """Return the folder with a benchmark package's source."""
    if package in ARCHIVES:
        return unpacked_archive(package)
    return QUERY_CORE / "src" if package == "query-core" else Path(find_spec(package).origin).parent


@cache
def files_of(package):
    """Return the text of each source file of a package, by path."""
    root = root_of(package)
    found = sorted(file for file in root.rglob("*") if file.suffix in (".py", ".ts", ".tsx"))
    if package in ARCHIVES:
        # The baselines are spared the tests, examples and docs, which hold no needed symbol.
        patterns = ("src/**/*.py", f"{package}/**/*.py", "lib/**/*.js", f"{package}.js")
        found = sorted(file for pattern in patterns for file in root.glob(pattern))
    return {file.relative_to(root).as_posix(): file.read_text("utf-8") for file in found}


@cache
def symbols_in(package, path):
    """Return the source of each symbol in a file, by name. Of overloads, the last has the body."""
    if not path.endswith(".py"):
        command = ["node", "-e", TYPESCRIPT_EXTENTS, str((root_of(package) / path).resolve())]
        return json.loads(subprocess.run(command, cwd=DATA, capture_output=True, check=True).stdout)
    text = files_of(package)[path]
    found = {}

    def walk(parent, owner):
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                found[owner + node.name] = ast.get_source_segment(text, node)
            if isinstance(node, ast.ClassDef | ast.If | ast.Try):
                walk(node, f"{owner}{node.name}." if isinstance(node, ast.ClassDef) else owner)

    walk(ast.parse(text), "")
    return found


def matching_lines(task):
    """Return `((path, line), score)` for each line with words of the task, best first."""
    lines = {
        (path, number): line.lower()
        for path, text in files_of(task["package"]).items()
        for number, line in enumerate(text.split("\n"))
    }
    scores = defaultdict(float)
    for word in sorted(set(re.findall(r"\w{4,}", task["task"].lower()))):
        matching = [place for place, line in lines.items() if word in line]
        for place in matching:
            scores[place] += math.log(len(lines) / len(matching)) * (
                2 if place[0] == task["file"] else 1
            )
    return sorted(scores.items(), key=lambda pair: -pair[1])


def whole_files(task, budget):
    """Return the named file and the best matching ones that fit, and then the start of another."""
    files = files_of(task["package"])
    best = defaultdict(list)
    for (path, _), score in matching_lines(task):
        best[path].append(score)
    order = sorted(best, key=lambda path: -sum(best[path][:5]))
    taken, too_long = [], []
    named = [task["file"]] if task["file"] else []
    for path in dict.fromkeys([*named, *order[:10]]):
        if count_tokens("\n".join([*taken, files[path]])) <= budget:
            taken.append(files[path])
        else:
            too_long.append(files[path])
    left = budget - count_tokens("\n".join(taken))
    for line in "".join(too_long[:1]).split("\n"):
        left -= count_tokens(f"{line}\n")
        if left > 0:
            taken.append(line)
    return "\n".join(taken)


def grep(task, budget):
    """Return the lines around the matches, best match first, which is kinder than grep's order."""
    files = {path: text.split("\n") for path, text in files_of(task["package"]).items()}
    taken = set()
    for (path, number), _ in matching_lines(task)[:200]:
        around = range(
            max(number - CONTEXT_LINES, 0), min(number + CONTEXT_LINES + 1, len(files[path]))
        )
        new = sorted({(path, n) for n in around} - taken)
        if (cost := count_tokens("".join(f"{files[p][n]}\n" for p, n in new))) <= budget:
            taken.update(new)
            budget -= cost
    return "\n".join(files[path][number] for path, number in sorted(taken))


def ours(task, budget):
    """Return the context that `vault code context` gives."""
    service = Vault.code_alone(str(root_of(task["package"])))
    return service.context(task["task"], task["file"], budget).text


def ours_with_no_budget(task, _budget):
    """Return the context that `vault code context` gives when it chooses the size itself."""
    return ours(task, None)


def measure(method, task, budget):
    """Run one method on one task, and add what it missed and what it cost to the task."""
    started = time.perf_counter()
    text = method(task, budget)
    seconds = time.perf_counter() - started
    package = task["package"]
    missed = [
        need["symbol"]
        for need in task["needs"]
        if symbols_in(package, need["path"])[need["symbol"]] not in text
    ]
    files = sum(
        count_tokens(files_of(package)[path]) for path in {need["path"] for need in task["needs"]}
    )
    return task | {
        "missed": missed,
        "tokens": count_tokens(text),
        "files": files,
        "seconds": seconds,
    }


def format_recall(rows):
    """Return how many of the needed symbols came whole, as in "9/10 = 90%"."""
    needed = sum(len(row["needs"]) for row in rows)
    whole = needed - sum(len(row["missed"]) for row in rows)
    return f"{whole}/{needed} = {whole / needed:.0%}"


def print_totals(name, rows):
    """Print a method's recall and median size, in all and for each package and kind of task."""

    def summary(rows):
        return f"{format_recall(rows)}, {median(row['tokens'] for row in rows):.0f} tokens"

    print(f"{name}: {summary(rows)}, {median(row['seconds'] for row in rows):.2f} s")
    for key in ("package", "kind"):
        for value in dict.fromkeys(row[key] for row in rows):
            print(f"  {value}: {summary([row for row in rows if row[key] == value])}")
    ratios = [row["tokens"] / row["files"] for row in rows if row["tokens"] > row["files"]]
    print(
        f"  Dearer than the files that hold the needed symbols: {len(ratios)} of {len(rows)}, "
        f"by a median factor of {median(ratios or [1]):.1f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, nargs="+")
    parser.add_argument("--budget", type=int, default=4000)
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--no-baselines", action="store_true")
    options = parser.parse_args()
    sets = [json.loads(file.read_text("utf-8")) for file in options.tasks]
    tasks = [task for task_set in sets for task in task_set["tasks"]]
    for name in ("click", "markdown-it-py"):
        if name in sets[0]["versions"] and version(name) != sets[0]["versions"][name]:
            print(f"The tasks were written for {name} {sets[0]['versions'][name]}.")
    print(f"Search by meaning is {'on' if has_embedder(load_config()) else 'off'}.")
    baselines = () if options.no_baselines else (whole_files, grep)
    for method in (*baselines, ours, ours_with_no_budget):
        rows = [measure(method, task, options.budget) for task in tasks]
        print_totals(method.__name__, rows)
    for row in rows:
        if options.misses and row["missed"]:
            print(f"Missed {row['missed']} ({row['file']}): {row['task']}")


if __name__ == "__main__":
    main()
