"""Context, explore, show and map."""

import codecs
import os
import subprocess
import sys
import time
from pathlib import Path

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st
from platforms import symlink

from contextos_vault import Vault
from contextos_vault.code.codebase import Codebase, SourceFile
from contextos_vault.vault.tokens import count_tokens

TOKEN = "ghp_" + "a1B2" * 9
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
SCRIPT = """\
import { a } from "./a.js";
export * from "@/lib";
const b = require("./b");

/** Shows one row. */
export default function Row({ id }: Props) {
  return <li>{id}</li>;
}
export interface Props { id: string }
export const load = async (id: string): Promise<void> => {
  await import("./late");
};
export abstract class Store<T> {
  size = 0;
  @logged
  #grow(by: number) {
    this.size += by;
  }
  onChange = () => this.#grow(1);
}
Store.prototype.clear = function () {};
const x = 1; const y = 2;
"""


def names(source):
    return {
        p.symbol.name: (p.symbol.start, p.symbol.full_end) for p in source.chunks if p.symbol.name
    }


def test_scripts_are_cut_into_symbols_and_their_imports_found(repo):
    repo.write("src/ui/row.tsx", SCRIPT)
    for path in ("src/ui/a.ts", "src/ui/b/index.js", "src/lib/index.ts", "src/ui/late.jsx"):
        repo.write(path, "")
    codebase = Codebase(repo.root)
    assert names(codebase.sources["src/ui/row.tsx"]) == {
        **{"Row": (5, 8), "Props": (9, 9), "load": (10, 12), "Store": (13, 20)},
        **{"Store.#grow": (15, 18), "Store.onChange": (19, 19), "Store.clear": (21, 21)},
    }
    assert codebase.imports["src/ui/row.tsx"] == [
        "src/ui/a.ts",
        "src/lib/index.ts",
        "src/ui/b/index.js",
        "src/ui/late.jsx",
    ]
    modules = {module["path"]: module["imports"] for module in repo.said("map")["modules"]}
    assert (modules["shop/cart.py"], modules["shop/prices.py"]) == (
        ["shop/prices.py"],
        ["shop/taxes.py"],
    )


@given(st.data(), st.sampled_from(["a.py", "a.ts", "a.js", "a.txt"]))
def test_pieces_hold_every_line_once_however_broken_the_file(data, path):
    pool = [
        *SCRIPT.split("\n"),
        *Path(click.__file__).with_name("globals.py").read_text().split("\n"),
    ]
    start = data.draw(st.integers(0, len(pool)))
    lines = pool[start : start + data.draw(st.integers(0, 60))] + data.draw(
        st.lists(st.sampled_from(pool), max_size=4)
    )
    source = SourceFile(path, "\n".join(lines).encode(), ())
    held = [n for p in source.chunks for n in range(p.symbol.start, p.symbol.end + 1)]
    assert held == sorted(set(held))
    assert {n for n, line in enumerate(lines, 1) if line.strip()} <= set(held)


def test_what_the_task_is_about_is_whole_and_the_rest_steps_down(repo):
    said = repo.said("context", "`total` is off by a cent", "--file", "shop/cart.py", "--explain")
    assert "    # Rounded to cents.\n    def total(self):\n" in said["text"]
    assert "return item.net * (1 + taxes.rate(item))" in said["text"]
    assert "def empty_cart(): … 23-25 A cart for a new visitor." in said["text"]
    assert "return Cart()" not in said["text"]
    assert [part["path"] for part in said["included"]][:2] == ["shop/cart.py", "shop/prices.py"]
    reasons = {c["symbol"]: c["reason"] for c in said["trace"]["candidates"]}
    assert reasons["Cart.total"].endswith("named in the task")
    assert reasons["price_of"].endswith("used by Cart.total")


@pytest.mark.parametrize("budget", [100, 137, 500, 4000])
def test_the_budget_holds_on_a_real_package(budget):
    workshop = Vault.code_alone(str(Path(click.__file__).parent))
    for task in ("Context.invoke loses defaults", "how is help text wrapped?", "zzzz"):
        result = workshop.context(task, "core.py", budget)
        assert 0 < result.tokens == count_tokens(result.text) <= budget
    assert count_tokens(workshop.show("core.py", budget).text) <= budget


def test_what_does_not_fit_steps_down():
    workshop = Vault.code_alone(str(Path(click.__file__).parent))
    result = workshop.context("fix progressbar() and Parameter.__init__", None, 1000)
    assert "def progressbar(" in result.text
    assert sum(result.trace.shares.values()) <= result.tokens


def test_an_old_entry_never_displaces_the_goal(shop, repo):
    path = "Projects/shop/_index.md"
    shop.write(path, shop.read(path).replace("Sell beans online.", "Sell beans online. " * 35))
    text = shop.run("code", "context", "total", "--budget", "200").stdout
    assert "Keep prices net" not in text
    assert "Left out of the project's notes: 3." in text


@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        ("a.ts", "namespace A {\n  export function f() {}\n}", ["A", "A.f"]),
        (
            "a.js",
            "module.exports = {\n  f() {},\n  g: () => 1,\n};",
            ["exports", "exports.f", "exports.g"],
        ),
        ("a.ts", "export default {\n  f() {},\n} satisfies X", ["default", "default.f"]),
        ("a.js", "(function () {\n  function f() {}\n}).call(this);", ["f"]),
        ("a.tsx", 'const A = () => <a href="/x?a=1&b=2">Salt & oil</a>;', ["A"]),
        ("a.ts", 'export type * from "./b";\nconst a = 1; // one', ["a"]),
        ("a.js", "function f() {};\n/** Doc. */ var b = [];", ["f", "b"]),
        ("a.js", "const a = {\n  b: 1\n}\n\n// Next.\n;[1].map(run)", ["a"]),
        ("a.js", "const k = 1; run();\nclass A {\n  m() {} size = 3;\n}", ["A"]),
        ("a.py", 'if windows: SEP = "x"\nimport sys; LIMIT = 5\nLEAST = 1  # one', ["LEAST"]),
    ],
)
def test_a_symbol_is_what_has_its_lines_to_itself(path, text, found):
    source = SourceFile(path, text.encode(), ())
    assert (list(names(source)), source.has_syntax_error) == (found, False)
    assert all("\a" not in chunk.symbol.signature for chunk in source.chunks)


def test_copies_of_secret_files_are_withheld_and_code_about_secrets_is_not(repo):
    for name in (
        *(".env~", "#.env#", ".env copy", ".env (1)", "prod.env.bak", ".flaskenv", ".secrets"),
        *("app.secrets.json", "my-secrets.yaml", "server.key~", "server - Copy.key", "kubeconfig"),
        *("terraform.tfvars.json", ".vault-token", "secrets 2.yaml", "secrets.py", "env.ts"),
    ):
        repo.write(f"more/{name}", "zebra = 1\n")
    found = [path for path in Codebase(repo.root).sources if path.startswith("more/")]
    assert found == ["more/env.ts", "more/secrets.py"]


def test_a_literal_is_masked_and_an_expression_is_not(repo):
    plain = "password = sha256(p).hexdigest()\napi_key = base64.b64decode(p)\n"
    plain += "STORAGE_KEY = 'app_settings_v2'\nTOKEN_URL = 'api/v1/oauth/token'"
    repo.write("a.yaml", "password: Summer(2024)x\n")
    assert "Summer" not in repo.code("show", "a.yaml").stdout
    repo.write("a.py", f'{plain}\nJWT_SECRET = "9f8e7d6c5b4a"\npassword: str = "hunter22abc"\n')
    assert repo.code("show", "a.py").stdout.partition("\n")[2] == (
        f'{plain}\nJWT_SECRET = "[secret]"\npassword: str = "[secret]"\n'
    )


def test_gits_own_excludes_hold_in_a_worktree(repo, tmp_path):
    git = ["git", "-C", repo.root, "-c", "user.name=Example", "-c", "user.email=a@example.com"]
    (tmp_path / "mine").write_text("prices.py\n")
    for step in (
        *(["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]),
        ["config", "core.excludesFile", tmp_path / "mine"],
        ["worktree", "add", "-q", tmp_path / "tree"],
    ):
        subprocess.run([*git, *step], check=True)
    repo.write(".git/info/exclude", "taxes.py\n")
    assert list(Codebase(tmp_path / "tree").sources) == ["shop/__init__.py", "shop/cart.py"]


def test_the_doctor_tells_of_a_link_that_leads_nowhere(shop, repo):
    assert "shop is linked to" in shop.run("doctor").stdout
    repo.root.rename(repo.root.with_name("moved"))
    assert "is linked, but is no folder" in shop.run("doctor").stdout


def test_a_traceback_names_its_symbols(repo):
    task = f'File "{repo.root}/shop/taxes.py", line 2, in f\nZeroDivisionError'
    assert "return 0.19" in repo.code("context", "-", typed=task).stdout


def test_a_recent_edit_breaks_a_tie(repo):
    for name in ("a", "b"):
        repo.write(f"{name}.py", "def ship_parcel():\n    pass\n")
    for file in repo.root.rglob("*.py"):
        os.utime(file, (0, time.time() - (0 if file.name == "b.py" else 9000)))
    places = repo.said("explore", "parcel")["places"]
    assert [(p["path"], "edited recently" in p["why"]) for p in places] == [
        ("b.py", True),
        ("a.py", False),
    ]


def test_what_is_ignored_secret_or_private_is_never_read_out(repo, tmp_path):
    repo.write(".gitignore", codecs.BOM_UTF8 + b"build/\r\n*.gen.py\r\n!keep.gen.py\r\n")
    repo.write("shop/.ignore", "/old.py\n")
    hidden = [
        ".env",
        ".env.local",
        "prod.env",
        "id_rsa",
        "tls/server.KEY",
        "secrets.yaml",
        "build/a.py",
        "a.gen.py",
    ]
    hidden += [
        "shop/old.py",
        "node_modules/a/index.js",
        ".git/config",
        "notes/z_contextos/contextos.yaml",
        "notes/Diary.md",
    ]
    for path in hidden:
        repo.write(path, "zebra = 'giraffe'\n")
    repo.write("Plan.md", "---\nprivate: true\n---\nzebra giraffe\n")
    (tmp_path / "outside.py").write_text("zebra = 'giraffe'\n")
    symlink(repo.root / "link.py", tmp_path / "outside.py")
    symlink(repo.root / "linked", tmp_path)
    key = f'KEY = ("-----BEGIN PRIVATE KEY-----\\n"\n  "{KEY_LINE}\\n"\n'
    key += '  "c2hvcnQ=\\n-----END PRIVATE KEY-----")\n'
    repo.write("keep.gen.py", f'def zebra(token="{TOKEN}"):\n    return KEY\n{key}')
    text = repo.code("context", "zebra KEY", "--json", "--explain").stdout
    assert "def zebra" in text
    assert [leak for leak in ("giraffe", "a1B2", KEY_LINE[:20], "c2hvcnQ") if leak in text] == []
    for path in [
        *hidden,
        "Plan.md",
        "link.py",
        "linked/outside.py",
        "../outside.py",
        str(tmp_path / "outside.py"),
    ]:
        for result in (
            repo.code("show", f"{path}:1"),
            repo.code("context", "zebra", "--file", path),
        ):
            assert (result.exit_code != 0, "giraffe" in result.output) == (True, False)


def test_a_broken_file_comes_as_lines_and_an_unreadable_one_is_named(repo):
    repo.write("broken.py", "def parcel(:\n    return 1\n")
    repo.write("old.py", "parcel = 'café'".encode("cp1252"))
    said = repo.said("context", "parcel")
    assert (
        "=== broken.py (not all of it could be parsed)\n@@ 1-2\ndef parcel(:\n    return 1\n"
        in said["text"]
    )
    assert "Unreadable: 1 file." in said["text"]
    assert [gap["path"] for gap in said["omitted"]] == ["old.py"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(repo, encoding):
    clean = repo.said("context", "Cart.total")["text"]
    repo.write("shop/cart.py", repo.read("shop/cart.py").replace("\n", "\r\n").encode(encoding))
    assert repo.said("context", "Cart.total")["text"] == clean


def test_the_cache_goes_by_content(repo):
    file = repo.root / "shop/taxes.py"
    assert "def rate" in repo.code("show", "rate").stdout
    before = file.stat()
    file.write_text(file.read_text().replace("rate", "levy"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert repo.said("show", "rate")["error"]["code"] == "unknown-symbol"
    assert "def levy" in repo.code("show", "levy").stdout


def test_show_takes_names_places_and_numbers(repo):
    assert repo.code("explore", "sum to pay").stdout.startswith("1. shop/cart.py:17-20 Cart.total")
    for target in (
        "1",
        "total",
        "Cart.total()",
        "cart.Cart.total",
        "cart.py::Cart::total",
        "shop/cart.py:17-20",
    ):
        assert (
            repo.code("show", target).stdout.split("\n")[1:5]
            == repo.read("shop/cart.py").split("\n")[16:20]
        )
    assert 'Did you mean "Cart.total"' in repo.code("show", "Cart.totl").stderr
    repo.write("other.py", "class Bill:\n    def total(self): ...\n")
    assert "other.py:2-2 (Bill.total), shop/cart.py:17-20" in repo.code("show", "total").stderr
    repo.append("shop/cart.py", "\n")
    assert "explore` again" in repo.code("show", "1").stderr


def test_the_projects_goal_and_decisions_come_along_unless_it_is_private(shop, repo):
    shop.journal(
        12, "Decision: Round once, at the end. #project/shop\n\nDecision: Paint the van.\n"
    )
    text = shop.run("code", "context", "total").stdout
    assert (
        text.index("Sell beans online") < text.index("Round once") < text.index("Keep prices net")
    )
    assert "Paint" not in text
    path = "Projects/shop/_index.md"
    shop.write(path, shop.read(path).replace("status", "private: true\nstatus"))
    result = shop.run("code", "context", "total")
    assert ("beans" in result.output, "Round once" in result.output) == (False, False)
    assert "left out" in result.stderr


def test_the_context_is_handed_to_a_program_or_the_model(repo, tmp_path):
    echo = tmp_path / "echo.py"
    echo.write_text("import sys; print(sys.stdin.read().upper())")
    repo.link(more=f"model: {{provider: command, command: [{sys.executable}, {echo}]}}\n")
    answer = repo.said("context", "fix total", "--ask")["answer"]
    assert answer.index("DEF TOTAL") < answer.index("THE TASK: FIX TOTAL")
    command = [
        sys.executable,
        "-m",
        "contextos_vault",
        "code",
        "context",
        "fix total; touch x",
        "--budget",
        "200",
    ]
    piped = subprocess.run(
        [*command, "--pipe", f"{sys.executable} {echo}"],
        capture_output=True,
        text=True,
        check=True,
        cwd=repo.root,
    )
    assert piped.stdout.rstrip().endswith("THE TASK: FIX TOTAL; TOUCH X")
    assert not (repo.root / "x").exists()


def test_those_who_do_not_use_it_load_none_of_it(folder):
    script = (
        "import sys, contextos_vault.frontends.mcp.server; from contextos_vault import Vault;"
        "v = Vault.open(sys.argv[1]); v.context('price');"
        "v.desk().orientation(); v.board().about();"
        "extra = ('contextos_vault.code', 'tree_sitter', 'pathspec');"
        "print([m for m in sys.modules if m.startswith(extra)])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder.root], text=True) == "[]\n"


def test_a_missing_extra_and_a_bad_link_say_what_to_do(repo, monkeypatch):
    repo.link("    commands: {test: pytest | tee log}\n")
    assert "`repos.shop.commands.test` cannot be used: no shell" in repo.code("map").stderr
    monkeypatch.setitem(sys.modules, "tree_sitter", None)
    assert 'pip install ".[code]"' in repo.code("map").stderr


def test_with_no_budget_the_context_ends_with_the_good_matches():
    service = Vault.code_alone(str(Path(click.__file__).parent))
    task = "Let Context.close report errors of the callbacks"
    sized, full = service.context(task), service.context(task, None, 4000)
    assert "    def close(self) -> None:\n" in sized.text
    assert sized.tokens < 2500 < 3500 < full.tokens
    assert sized.text.endswith("Weaker matches are left out; give a budget to get more.\n")
    assert not sized.omitted
    assert service.prompt(task, None, None)[0].text == sized.text
    assert service.context("the output looks odd when the text is long").tokens > 3500


def test_with_no_budget_a_file_with_no_clear_match_gets_more_room():
    service = Vault.code_alone(str(Path(click.__file__).parent))
    vague = service.context("a value is wrong", "core.py")
    clear = service.context("Let Context.close report errors of the callbacks", "core.py")
    assert clear.tokens < 2500 < 3500 < vague.tokens


def test_a_named_symbol_that_comes_whole_does_not_pay_for_its_signature(repo):
    names = [f"step_{letter}" for letter in "abcdefgh"]
    doc = "Weigh the sacks, count the beans, and write both numbers into the day's ledger."
    repo.write("a.py", "".join(f'def {n}():\n    """{doc}"""\n    return 1\n\n\n' for n in names))
    text = Vault.code_alone(str(repo.root)).context(" ".join(names), None, 450).text
    assert text.count("return 1") == len(names)


def test_with_no_budget_a_small_file_costs_little_more_than_reading_it():
    file = Path(click.__file__).with_name("globals.py")
    context = Vault.code_alone(str(file.parent)).context("the color is lost", file.name)
    assert "return ctx.color" in context.text
    assert context.tokens < 1.4 * count_tokens(file.read_text())


def test_the_words_of_a_constant_count_for_what_uses_it(repo):
    repo.write("a.py", 'KINDS = "png webp"\n\n\n')
    repo.write("b.py", "from a import KINDS\n\ndef check(x):\n    return x in KINDS\n")
    places = repo.said("explore", "webp")["places"]
    assert {place["symbol"]: place["why"] for place in places}["check"].startswith("has the task's")


def test_an_everyday_word_counts_less_than_a_rare_one(repo):
    repo.write("a.py", "def f():\n    return 'people'\n")
    repo.write("b.py", "def g():\n    return 'ellipsis'\n")
    assert repo.said("explore", "people get an ellipsis")["places"][0]["symbol"] == "g"


def test_with_no_budget_decisions_do_not_take_the_room_that_the_code_left(shop, repo):
    path = "Projects/shop/_index.md"
    entries = (f"\n**2026-03-04** — Decision: Keep {n} sacks in the shed.\n" for n in range(150))
    shop.write(path, shop.read(path).replace("## Log\n", f"## Log\n{''.join(entries)}"))
    text = shop.run("code", "context", "total").stdout
    assert "Sell beans online." in text
    assert "Left out of the project's notes" in text
    assert count_tokens(text) < 1000
