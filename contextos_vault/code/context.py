"""Build the context for a task in a repository, with a trace of how it was chosen."""

from collections import Counter
from collections.abc import Iterator, Sequence

from contextos_vault.code.candidates import (
    HISTORY,
    SHARES,
    SUMMARIES,
    BodyKey,
    CodeCandidates,
    SummaryKey,
    WholeClassKey,
    build_candidates,
    summary_line,
)
from contextos_vault.code.codebase import Codebase
from contextos_vault.code.explaining import CodeContext, listed_symbols
from contextos_vault.code.history import HistoryLine, project_history
from contextos_vault.code.meaning import meaning_scores
from contextos_vault.code.options import selected_chunks
from contextos_vault.code.ranking import RankedChunk, rank, require_task
from contextos_vault.code.render import RenderedCode, plan_and_render
from contextos_vault.code.sizing import drop_weak_items
from contextos_vault.config import RepoLink
from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted
from contextos_vault.search.context.plan import OVER_BUDGET, PlanDecision
from contextos_vault.search.context.results import (
    Candidate,
    Included,
    Omitted,
    OmittedForBudget,
    Trace,
)
from contextos_vault.vault.content.domains import project_named
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

_MAX_RECENT_FILES = 5
_MAX_EXCERPT = 400  # characters of a chunk in the trace


def code_context(
    codebase: Codebase,
    link: RepoLink,
    snapshot: Snapshot | None,
    task: str,
    file: str | None,
    budget: int,
    token_limit: int,
    lines: str | None = None,
    *,
    fill: bool = True,
) -> CodeContext:
    """Return the project's history and the code that matters most, in `token_limit` tokens.

    `budget` is only reported: it is what was asked for, before the safety margin was taken off.
    `lines` is the range that is selected in `file`. Without `fill`, weak matches stay out even if
    there is room.
    """
    require_task(task)
    trace = Trace()
    with trace.timing("parse"):
        named_file = codebase.source(file) if file else None
        _ = codebase.chunks  # parsed here, so that ranking is timed alone
    with trace.timing("rank"):
        selected = selected_chunks(named_file, lines)
        meaning = meaning_scores(codebase, task)
        recent_edits = frozenset(codebase.recent_edits)
        # The budget is not in the key, so a change of budget only plans again.
        ranked = codebase.remembered(
            ("rank", task, named_file, link.depth, lines, recent_edits, meaning.model),
            lambda: rank(codebase, task, named_file, link.depth, meaning.scores, selected),
        )
    notices = list(meaning.notices)
    try:
        history = _linked_history(link, snapshot)
    except InputError as error:
        history = []
        notices.append(Message("The project's goal and decisions are left out. ", error.with_hints))
    if recent := codebase.recent_edits[:_MAX_RECENT_FILES]:
        history.append(HistoryLine("", 0, f"Edited recently: {', '.join(recent)}"))
    with trace.timing("plan"):
        title = f"=== The project {link.project}".rstrip()
        shares = SHARES | dict(link.shares)
        candidates = build_candidates(
            ranked, named_file, history, token_limit, title, shares, selected
        )
        if not fill:
            history_tokens = int(token_limit * shares[HISTORY])
            candidates = drop_weak_items(
                candidates, ranked, named_file, history_tokens, has_meaning=bool(meaning.scores)
            )
        rendered = plan_and_render(
            candidates, token_limit, shares, title, _warning(codebase, ranked)
        )
    rows = zip(_trace_rows(candidates, rendered), rendered.decisions.values(), strict=True)
    best_first = sorted(rows, key=lambda pair: -pair[0].score)
    trace.candidates = [row for row, _ in best_first]
    trace.shares = dict(rendered.tokens_by_category(candidates.main_file))
    unreadable = (Omitted(path, reason) for path, reason in codebase.skipped.items())
    symbols, more_symbols = listed_symbols(candidates, rendered)
    return CodeContext(
        text=rendered.text,
        tokens=count_tokens(rendered.text),
        budget=budget,
        included=tuple(_included(rendered)),
        omitted=(*unreadable, *_over_budget(best_first)),
        notices=tuple(notices),
        trace=trace,
        root=str(codebase.root),
        symbols=symbols,
        more_symbols=more_symbols,
    )


def _linked_history(link: RepoLink, snapshot: Snapshot | None) -> list[HistoryLine]:
    """Return the history of the linked project, if any, or raise if it cannot be read."""
    if not link.project:
        return []
    if snapshot is None:
        raise InputError(
            "no-vault",
            Message(
                "Name the vault ",
                Hint.TERMINAL_ONLY.of("with --vault, or "),
                "as `vault` in the link.",
            ),
        )
    project = project_named(snapshot, link.project)
    note = snapshot.note(project.home)
    if not note:
        raise InputError("private", "Its note is private or unreadable.")
    return project_history(snapshot, project, note)


def _warning(codebase: Codebase, ranked: Sequence[RankedChunk]) -> str:
    """Say whether nothing matched, and how many files could not be read."""
    sentences = []
    if not any(match.is_literal for match in ranked):
        sentences.append("No code has the task's words.")
    if codebase.skipped:
        sentences.append(f"Unreadable: {counted(len(codebase.skipped), 'file')}.")
    return " ".join(sentences)


def _included(rendered: RenderedCode) -> Iterator[Included]:
    """Yield each note and each file that the context draws on, with its tokens."""
    note_tokens: Counter[str] = Counter()
    for item, decision in rendered.decisions.items():
        if decision.included and isinstance(item.key, HistoryLine) and item.key.path:
            note_tokens[item.key.path] += item.cost
    yield from (Included(path, tokens) for path, tokens in note_tokens.items())
    yield from (Included(path, count_tokens(text)) for path, text in rendered.file_texts.items())


def _over_budget(rows: list[tuple[Candidate, PlanDecision]]) -> Iterator[Omitted]:
    """Yield each file with the names of its symbols that did not fit."""
    names_by_path: dict[str, list[str]] = {}
    for row, decision in rows:
        is_over_budget = decision.reason == OVER_BUDGET and not row.included
        if is_over_budget and row.category != SUMMARIES and row.path:
            names_by_path.setdefault(row.path, []).append(row.symbol or f"line {row.line}")
    for path, names in names_by_path.items():
        yield OmittedForBudget(path, f"{OVER_BUDGET}: {', '.join(dict.fromkeys(names))}")


def _trace_rows(candidates: CodeCandidates, rendered: RenderedCode) -> Iterator[Candidate]:
    """Yield one row of the trace for each item that the planner decided on."""
    for item, decision in rendered.decisions.items():
        origin = candidates.items[item]
        included, reason = decision.included, decision.reason
        symbol = ""
        keyword_score = fused_score = None
        if isinstance(origin, HistoryLine):
            path, line, text = origin
        else:
            chunk = origin.chunk
            path, line = chunk.source.path, chunk.symbol.start
            text = chunk.text[:_MAX_EXCERPT]
            symbol = chunk.symbol.name
            keyword_score = round(origin.keyword_score, 3)
            fused_score = round(origin.score, 3)
            if isinstance(item.key, SummaryKey):
                text = summary_line(chunk)
                symbol += " (signature)"
            elif isinstance(item.key, WholeClassKey):
                symbol += " (all of it)"
            elif isinstance(item.key, BodyKey) and chunk in rendered.whole and not included:
                included = True
                reason = "its whole class is in"
            reason = f"{reason}; {origin.reason}"
        yield Candidate(
            path=path,
            line=line,
            text=text,
            heading="",
            symbol=symbol,
            date=None,
            category=item.category,
            keyword=keyword_score,
            vector=None,
            fused=fused_score,
            rerank=None,
            score=round(item.score, 3),
            tokens=decision.cost if isinstance(item.key, WholeClassKey) and included else item.cost,
            included=included,
            reason=reason,
            turn=decision.turn,
            paid=decision.cost,
        )
