"""The context for a task in a repository, with the trace of how it came about."""

from collections.abc import Iterator, Sequence

from contextos_vault.code.candidates import (
    SHARES,
    Body,
    Offers,
    Summary,
    WholeClass,
    offers_for,
    summary_of,
)
from contextos_vault.code.codebase import Codebase
from contextos_vault.code.history import Remark, project_history
from contextos_vault.code.ranking import Ranked, rank
from contextos_vault.code.render import Packed, pack
from contextos_vault.config import RepoLink
from contextos_vault.errors import InputError
from contextos_vault.markdown.text import counted
from contextos_vault.search.context.plan import OVER_BUDGET
from contextos_vault.search.context.results import Candidate, Context, Included, Omitted, Trace
from contextos_vault.vault.content.domains import project_named
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

_RECENT_NAMED = 5
_EXCERPT = 400


def code_context(
    codebase: Codebase,
    link: RepoLink,
    snapshot: Snapshot | None,
    task: str,
    file: str | None,
    budget: int,
    token_limit: int,
) -> Context:
    trace, notices = Trace(), []
    with trace.timing("parse"):
        named = codebase.source(file) if file else None
        _ = codebase.pieces
    with trace.timing("rank"):
        ranked = rank(codebase, task, named, link.depth)
    try:
        history = _history(link, snapshot)
    except InputError as error:
        history, notices = [], [f"The project's goal and decisions are left out. {error.message}"]
    if recent := codebase.recent_edits:
        history.append(Remark("", 0, f"Edited recently: {', '.join(recent[:_RECENT_NAMED])}"))
    with trace.timing("plan"):
        title = f"=== The project {link.project}".rstrip()
        shares = SHARES | dict(link.shares)
        offers = offers_for(ranked, named, history, token_limit, title, shares)
        packed = pack(offers, token_limit, shares, title, _warning(codebase, ranked))
    trace.candidates = sorted(_candidates(offers, packed), key=lambda one: -one.score)
    trace.shares = dict(packed.shares)
    return Context(
        text=packed.text,
        tokens=count_tokens(packed.text),
        budget=budget,
        included=tuple(_included(packed)),
        omitted=(*(Omitted(*pair) for pair in codebase.skipped.items()), *_omitted(trace)),
        notices=tuple(notices),
        trace=trace,
    )


def _history(link: RepoLink, snapshot: Snapshot | None) -> list[Remark]:
    if not link.project:
        return []
    if snapshot is None:
        raise InputError("no-vault", "Name the vault with --vault, or as `vault` in the link.")
    project = project_named(snapshot, link.project)
    if not snapshot.note(project.home):
        raise InputError("private", "Its note is private or unreadable.")
    return project_history(snapshot, project)


def _warning(codebase: Codebase, ranked: Sequence[Ranked]) -> str:
    unread = f"Unreadable: {counted(len(codebase.skipped), 'file')}." * bool(codebase.skipped)
    return (
        "No code has the task's words. " * (not any(one.worth for one in ranked)) + unread
    ).strip()


def _included(packed: Packed) -> Iterator[Included]:
    notes: dict[str, int] = {}
    for bid, verdict in packed.verdicts.items():
        if verdict.included and isinstance(bid.key, Remark) and bid.key.path:
            notes[bid.key.path] = notes.get(bid.key.path, 0) + bid.cost
    yield from (Included(*pair) for pair in notes.items())
    yield from (Included(path, count_tokens(text)) for path, text in packed.parts.items())


def _omitted(trace: Trace) -> Iterator[Omitted]:
    missing: dict[str, list[str]] = {}
    for one in (
        c
        for c in trace.candidates
        if c.reason.startswith(OVER_BUDGET) and c.category != "summaries" and c.path
    ):
        missing.setdefault(one.path, []).append(one.symbol or f"line {one.line}")
    for path, names in missing.items():
        yield Omitted(path, f"{OVER_BUDGET}: {', '.join(dict.fromkeys(names))}")


def _candidates(offers: Offers, packed: Packed) -> Iterator[Candidate]:
    for bid, verdict in packed.verdicts.items():
        one, key = offers.bids[bid], bid.key
        included, reason = verdict.included, verdict.reason
        if isinstance(one, Remark):
            path, line, text, heading, keyword, fused = one.path, one.line, one.text, "", None, None
        else:
            piece, keyword, fused = one.piece, round(one.keyword, 3), round(one.worth, 3)
            path, line, heading = piece.source.path, piece.symbol.start, piece.symbol.name
            text = summary_of(piece) if isinstance(key, Summary) else piece.text[:_EXCERPT]
            heading += " (all of it)" * isinstance(key, WholeClass) + " (signature)" * isinstance(
                key, Summary
            )
            if isinstance(key, Body) and piece in packed.whole and not included:
                included, reason = True, "its whole class is in"
            reason = f"{reason}; {one.why}"
        yield Candidate(
            path=path,
            line=line,
            text=text,
            heading="",
            symbol=heading,
            date=None,
            category=bid.category,
            keyword=keyword,
            vector=None,
            fused=fused,
            rerank=None,
            score=round(bid.score, 3),
            tokens=verdict.cost if isinstance(key, WholeClass) and included else bid.cost,
            included=included,
            reason=reason,
            turn=verdict.turn,
            paid=verdict.cost,
        )
