"""The commands that find things: a context, a search, their index and their measure."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Shell, command, say, table, tame

if TYPE_CHECKING:
    from contextos_vault.search.context.results import Context

F = TypeVar("F", bound=Callable[..., Any])

_EXPLAINED = 40  # candidates; --json has them all
_SHOWN = 300  # characters of a result


def _narrowing(function: F) -> F:
    options = (
        click.option(
            "--domain",
            "domains",
            multiple=True,
            metavar="NAME",
            help="This domain. Repeat for more.",
            shell_complete=completion.domains,
        ),
        click.option(
            "--folder",
            "within",
            metavar="PATH",
            help="Only notes in this folder.",
            shell_complete=completion.vault_folders,
        ),
        click.option("--tag", help="Only notes with this tag."),
        click.option("--since", metavar="YYYY-MM-DD", help="Only passages from this day on."),
        click.option("--until", metavar="YYYY-MM-DD", help="Only passages up to this day."),
        click.option(
            "--fusion",
            type=click.Choice(["sum", "rrf"]),
            default="sum",
            help="How keyword and vector scores are joined. Default: sum.",
        ),
    )
    for option in reversed(options):
        function = option(function)
    return function


@command(takes_text=True)
@click.argument("query", nargs=-1)
@_narrowing
@click.option(
    "--budget",
    type=int,
    metavar="N",
    help="The most tokens to print. Default: the `budget` setting, 4000.",
)
@click.option("--as-of", metavar="YYYY-MM-DD", help="The key facts and log as they stood that day.")
@click.option("--explain", is_flag=True, help="Say why each passage is in or out.")
def context(
    shell: Shell, query: tuple[str, ...], explain: bool, within: str | None, **options: Any
) -> None:
    """Print what a task needs to know, within a token budget.

    The query or --domain picks the domains. With neither, it prints the map of domains.
    """
    show_context(shell, shell.vault.context(" ".join(query), folder=within, **options), explain)


def show_context(shell: Shell, result: "Context", explain: bool, *, with_text: bool = True) -> None:
    if with_text and shell.as_json:
        shell.show(result.as_json(explain=explain), [])
    elif with_text:
        click.echo(result.text, nl=False, color=True)  # `color` keeps click from altering the text
    for line in (*result.notices, *(_explanation(result) if explain else ())):
        say(tame(line))


@command(takes_text=True)
@click.argument("query", nargs=-1, required=True)
@_narrowing
@click.option("--limit", type=int, default=10, metavar="N", help="How many. Default: 10.")
def search(shell: Shell, query: tuple[str, ...], within: str | None, **options: Any) -> None:
    """List the passages that fit a question best."""
    found = shell.vault.search(" ".join(query), folder=within, **options)
    lines = []
    for hit in found.results:
        text = " ".join(hit.text.split())
        about = " · ".join(filter(None, [hit.date, hit.heading]))
        lines += [
            f"{hit.path}:{hit.line}  {about}".rstrip(),
            f"  {text[:_SHOWN]}{'…' * (len(text) > _SHOWN)}",
        ]
    shell.show(found.as_json(), lines or ["Nothing matches."])
    for notice in found.notices:
        say(tame(notice))


@command()
def index(shell: Shell) -> int:
    """Build the search index now, with its vectors if a model is installed.

    A search keeps the index current by itself. Only this downloads a model.
    """
    with click.progressbar(
        length=100, label="Vectors", file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:
        built = shell.vault.index(lambda done, total: bar.update(done * 100 // total - bar.pos))
    held = f"Notes: {built.notes:,} ({built.added:,} new or changed). Passages: {built.passages:,}."
    lines = [f"{held} Index: {built.backend}."]
    if built.model:
        lines.append(f"Vectors by {built.model}: {built.embedded:,} made now, and none missing.")
    else:
        lines.append("No vectors: they need the `semantic` extra, and `embeddings` not set to off.")
    lines += [f"Reranker: {built.reranker}."] if built.reranker else []
    shell.show(asdict(built), [*lines, *built.notices])
    return 1 if built.notices else 0


@command()
@click.argument("questions", metavar="QUESTIONS.json", shell_complete=completion.files)
@click.option(
    "--budget",
    type=int,
    metavar="N",
    help="Tokens for each context. Default: the `budget` setting.",
)
def evaluate(shell: Shell, questions: str, budget: int | None) -> None:
    """Measure how much known evidence each strategy finds."""
    result = shell.vault.evaluate(questions, budget)
    rows = [("Strategy", "Candidates", "Packed", "MRR", "NDCG", "Tokens", "ms")]
    for one in result.strategies:
        found, kept, mrr, ndcg = (
            f"{x:.3f}" for x in (one.candidate_recall, one.packed_recall, one.mrr, one.ndcg)
        )
        rows.append(
            (one.strategy, found, kept, mrr, ndcg, f"{one.tokens:.0f}", f"{one.milliseconds:.0f}")
        )
    head = f"Questions: {result.questions:,}. Budget: {result.budget:,} tokens."
    shell.show(asdict(result), [head, *table(rows), *result.notices])


evaluate.name = "eval"


def _explanation(result: "Context") -> list[str]:
    trace = result.trace
    rows = [("", "Passage", "Keyword", "Vector", "Fused", "Rerank", "Score", "Tokens", "Why")]
    shown = [one for n, one in enumerate(trace.candidates) if n < _EXPLAINED or one.included]
    for one in shown:
        scores = (one.keyword, one.vector, one.fused, one.rerank, one.score)
        keyword, vector, fused, rerank, score = ("-" if s is None else f"{s:.2f}" for s in scores)
        place = f"{one.path}:{one.line} {one.symbol}".rstrip() if one.path else one.text[:40]
        rows.append(
            (
                "in" if one.included else "out",
                place,
                keyword,
                vector,
                fused,
                rerank,
                score,
                str(one.tokens),
                one.reason,
            )
        )
    more = len(trace.candidates) - len(shown)
    domains = f"; domains: {', '.join(result.domains)}" * bool(result.domains)
    return [
        f"{result.tokens} of {result.budget} tokens{domains}",
        *[f"Days: {', '.join(trace.days)}"] * bool(trace.days),
        *(table(rows) if shown else ()),
        *[f"and {more} more that are out; --json lists them"] * bool(more),
        *(f"  out  {gap.path}: {gap.reason}" for gap in result.omitted if not gap.is_for_budget),
        *[f"Tokens: {', '.join(f'{name} {n}' for name, n in trace.shares.items())}"]
        * bool(trace.shares),
        *[f"Time: {', '.join(f'{name} {s * 1000:.0f} ms' for name, s in trace.seconds.items())}"]
        * bool(trace.seconds),
    ]
