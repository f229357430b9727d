"""Define the commands that find things: context, search, index and eval."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import (
    BUDGET_OPTION,
    Invocation,
    command,
    print_notice,
    table,
)
from contextos_vault.frontends.cli.paths import typed_path

if TYPE_CHECKING:
    from contextos_vault.search.context.evaluate import Evaluation
    from contextos_vault.search.context.results import Candidate, Context


F = TypeVar("F", bound=Callable[..., Any])

_MAX_EXPLAINED = 40  # candidates; --json has them all
_EXCERPT_CHARACTERS = 300
# The columns of `vault eval`: each title, with its field of `StrategyScores` and its decimals.
_BUDGET_COLUMNS = {
    "Candidates": ("candidate_recall", 3),
    "Packed": ("packed_recall", 3),
    "MRR": ("mrr", 3),
    "NDCG": ("ndcg", 3),
    "Tokens": ("tokens", 0),
    "ms": ("milliseconds", 0),
    "Misled": ("misled", 3),
}
_NO_BUDGET_COLUMNS = {
    "Recall": ("recall_no_budget", 3),
    "Tokens": ("tokens_no_budget", 0),
    "Weak": ("weak_when_answerable", 3),
    "Tokens if no answer": ("tokens_when_absent", 0),
    "Weak if no answer": ("weak_when_absent", 3),
}


def _filter_options(function: F) -> F:
    """Add the options that `context` and `search` share."""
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
            type=typed_path,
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
@_filter_options
@BUDGET_OPTION
@click.option("--as-of", metavar="YYYY-MM-DD", help="The key facts and log as they stood that day.")
@click.option("--session", metavar="ID", help="Add this conversation's turns.")
@click.option("--explain", is_flag=True, help="Say why each passage is in or out.")
def context(
    cli: Invocation, query: tuple[str, ...], explain: bool, within: str | None, **options: Any
) -> None:
    """Print what a task needs to know, within a token budget.

    The query or --domain picks the domains. With neither, it prints the map of domains.
    """
    show_context(cli, cli.vault.context(" ".join(query), folder=within, **options), explain)


@command(takes_text=True)
@click.argument("query", nargs=-1, required=True)
@_filter_options
@click.option("--limit", type=int, default=10, metavar="N", help="How many. Default: 10.")
def search(cli: Invocation, query: tuple[str, ...], within: str | None, **options: Any) -> None:
    """List the passages that fit a question best."""
    found = cli.vault.search(" ".join(query), folder=within, **options)
    lines = []
    for hit in found.results:
        text = " ".join(hit.text.split())
        if len(text) > _EXCERPT_CHARACTERS:
            text = f"{text[:_EXCERPT_CHARACTERS]}…"
        about = " · ".join(part for part in (hit.date, hit.heading) if part)
        lines += [f"{hit.path}:{hit.line}  {about}".rstrip(), f"  {text}"]
    cli.show(found.as_json(), lines or ["Nothing matches."])
    for notice in found.notices:
        print_notice(notice)


@command()
def index(cli: Invocation) -> int:
    """Build the search index now, with its vectors if a model is installed.

    A search or a server catches up by itself, a part at a time. Only this downloads a model.
    """
    with click.progressbar(
        length=100, label="Vectors", file=sys.stderr, hidden=cli.as_json or not sys.stderr.isatty()
    ) as bar:
        built = cli.vault.index(lambda done, total: bar.update(done * 100 // total - bar.pos))
    notes = f"Notes: {built.notes:,} ({built.added:,} new or changed)."
    lines = [f"{notes} Passages: {built.passages:,}. Index: {built.backend}."]
    if built.model:
        lines.append(f"Vectors by {built.model}: {built.embedded:,} made now, and none missing.")
    else:
        lines.append("No vectors: they need the `semantic` extra, and `embeddings` not set to off.")
    if built.reranker:
        lines.append(f"Reranker: {built.reranker}.")
    cli.show(asdict(built), [*lines, *built.notices])
    return 1 if built.notices else 0


@command()
@click.argument(
    "questions", metavar="QUESTIONS.json", type=typed_path, shell_complete=completion.files
)
@click.option(
    "--budget",
    type=int,
    metavar="N",
    help="Tokens for each context. Default: the `budget` setting.",
)
def evaluate(cli: Invocation, questions: str, budget: int | None) -> None:
    """Measure how much known evidence each strategy finds."""
    result = cli.vault.evaluate(questions, budget)
    heading = f"Questions: {result.questions:,}. Budget: {result.budget:,} tokens."
    if result.stale or result.absent:
        heading += f" With stale text: {result.stale:,}. With no answer: {result.absent:,}."
    lines = [heading, *_score_table(result, _BUDGET_COLUMNS)]
    lines += ["", "With no budget:", *_score_table(result, _NO_BUDGET_COLUMNS)]
    cli.show(asdict(result), [*lines, *result.notices])


evaluate.name = "eval"


def _score_table(result: "Evaluation", columns: dict[str, tuple[str, int]]) -> list[str]:
    """Return a table with a row for each strategy. A measure that does not apply is a dash."""
    rows = [["Strategy", *columns]]
    for scores in result.strategies:
        cells = [scores.strategy]
        for field, decimals in columns.values():
            value = getattr(scores, field)
            cells.append("-" if value is None else f"{value:.{decimals}f}")
        rows.append(cells)
    return table(rows)


def show_context(cli: Invocation, result: "Context", explain: bool) -> None:
    """Print a context's exact text or its JSON, and then what `print_trace` does."""
    if cli.as_json:
        cli.show(result.as_json(explain=explain), [])
    else:
        click.echo(result.text, nl=False, color=True)  # `color` keeps click from altering the text
    print_trace(result, explain)


def print_trace(result: "Context", explain: bool) -> None:
    """Print a context's notices to standard error, and with `explain` how it was chosen."""
    lines = list(result.notices)
    if explain:
        lines += _explanation(result)
    for line in lines:
        print_notice(line)


def _explanation(result: "Context") -> list[str]:
    """Return the lines of --explain: each candidate's scores, and where tokens and time went."""
    from contextos_vault.search.context.results import OmittedForBudget

    trace = result.trace
    heading = f"{result.tokens} of {result.budget} tokens"
    if result.domains:
        heading += f"; domains: {', '.join(result.domains)}"
    lines = [heading]
    if trace.days:
        lines.append(f"Days: {', '.join(trace.days)}")

    shown = [c for rank, c in enumerate(trace.candidates) if rank < _MAX_EXPLAINED or c.included]
    if shown:
        titles = ["", "Passage", "Keyword", "Vector", "Fused", "Rerank", "Score", "Tokens", "Why"]
        lines += table([titles, *map(_candidate_row, shown)])
    if more := len(trace.candidates) - len(shown):
        lines.append(f"and {more} more that are out; --json lists them")
    unavailable = [gap for gap in result.omitted if not isinstance(gap, OmittedForBudget)]
    lines += [f"  out  {gap.path}: {gap.reason}" for gap in unavailable]

    if trace.shares:
        shares = (f"{category} {tokens}" for category, tokens in trace.shares.items())
        lines.append(f"Tokens: {', '.join(shares)}")
    if trace.seconds:
        times = (f"{stage} {seconds * 1000:.0f} ms" for stage, seconds in trace.seconds.items())
        lines.append(f"Time: {', '.join(times)}")
    return lines


def _candidate_row(candidate: "Candidate") -> list[str]:
    if candidate.path:
        location = f"{candidate.path}:{candidate.line} {candidate.symbol}".rstrip()
    else:
        location = candidate.text[:40]
    scores = (
        candidate.keyword,
        candidate.vector,
        candidate.fused,
        candidate.rerank,
        candidate.score,
    )
    return [
        "in" if candidate.included else "out",
        location,
        *("-" if score is None else f"{score:.2f}" for score in scores),
        str(candidate.tokens),
        candidate.reason,
    ]
