"""Which symbols a symbol uses."""

import pytest

from contextos_vault.code.codebase import Codebase
from contextos_vault.code.references import ReferenceGraph

PYTHON = "def rate(): ...\ndef open(): ...\nclass Tax:\n    def due(self): ...\n"
SCRIPT = "export function rate() {}\nexport class Tax {\n  due() {}\n}\n"


def used_by_f(repo, path, text):
    repo.write("lib.py", PYTHON)
    repo.write("lib.ts", SCRIPT)
    repo.write(path, text)
    codebase = Codebase(repo.root)
    graph = ReferenceGraph(codebase.chunks, codebase.imports)
    user = next(chunk for chunk in codebase.sources[path].chunks if chunk.symbol.name == "f")
    assert all(user in graph.dependents(chunk) for chunk in graph.dependencies(user))
    return [chunk.symbol.name for chunk in graph.dependencies(user)]


@pytest.mark.parametrize(
    ("code", "used"),
    [
        ('():\n    "The rate."\n    return "rate"  # rate', []),
        ("(rate, *Tax):\n    return rate, Tax", []),
        ("(a):\n    rate, (Tax, b) = a\n    return lambda: rate + Tax", []),
        ("(a):\n    with a as rate:\n        return [Tax for Tax in rate]", []),
        ("(a):\n    return open(a.rate, rate=1)", []),
        ("(a):\n    def rate(): ...\n    return rate()", []),
        ('():\n    return f"{rate()}"', ["rate"]),
        ("(a: Tax = rate):\n    return a.due()", ["Tax.due", "Tax", "rate"]),
        ("(a):\n    [rate for rate in a]\n    a[rate] = 1", ["rate"]),
        ("():\n    return lib.rate()", ["rate"]),
        ("():\n    from lib import open as start\n    start()", ["open"]),
    ],
)
def test_python_uses_are_references_in_code(repo, code, used):
    assert used_by_f(repo, "a.py", f"import lib\nfrom lib import rate, Tax\ndef f{code}\n") == used


@pytest.mark.parametrize("path", ["a.js", "a.ts", "a.tsx"])
@pytest.mark.parametrize(
    ("code", "used"),
    [
        ("() { /* rate */ return ['rate', `Tax`, /rate/] }", []),
        ("({ rate, a: Tax = 1 }) { return rate + Tax }", []),
        ("(a) { for (const rate of a) try { rate() } catch (Tax) { Tax() } }", []),
        ("(a) { const [Tax] = a; return { rate: a.rate, Tax, b: rate => rate } }", []),
        ("() { { const rate = 1 } return `${rate()}` }", ["rate"]),
        ("(a = rate) { return new Tax().due() }", ["Tax.due", "Tax", "rate"]),
        ("() { return { rate } }", ["rate"]),
        ("() { return lib.rate() }", ["rate"]),
        ("() { return Duty }", ["Tax"]),
    ],
)
def test_script_uses_are_references_in_code(repo, path, code, used):
    imports = 'import * as lib from "./lib"\nimport { rate, Tax, Tax as Duty } from "./lib"\n'
    assert used_by_f(repo, path, f"{imports}function f{code}\n") == used


@pytest.mark.parametrize(
    ("path", "text", "used"),
    [
        ("a.js", "const { rate: r } = require('./lib')\nconst f = () => r()", ["rate"]),
        ("a.js", "(function () {\n  function g() {}\n  function f() { g() }\n})()", ["g"]),
        ("a.tsx", "import { Tax } from './lib'\nconst f = () => <Tax rate='1'>rate</Tax>", ["Tax"]),
        ("a.ts", "import { Tax, rate } from './lib'\ntype f = (rate: Tax) => void", ["Tax"]),
        ("a.py", "from lib import *\ndef f():\n    rate()", ["rate"]),
        ("a.py", "n = 0\ndef f():\n    global n\n    n = n + 1", ["n"]),
    ],
)
def test_other_ways_to_reach_a_symbol(repo, path, text, used):
    assert used_by_f(repo, path, text) == used
