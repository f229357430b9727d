"""One passage as a person files it, in the terminal or the dashboard."""

from typing import Any

from contextos_vault.markdown.text import clipped, without_prefix
from contextos_vault.rituals.filing.related import TASK, Related
from contextos_vault.vault.content.source_passages import SourcePassage, passage_text
from contextos_vault.vault.content.statements import StatementKind
from contextos_vault.vault.snapshot import Snapshot

_MAX_TEXT = 390  # characters of the passage that are offered as a default


def operation_forms(
    snapshot: Snapshot, related: Related, passage: SourcePassage
) -> list[dict[str, Any]]:
    """Return a form for each operation that can apply, with the key that chooses it.

    A part with `options` takes one of them, the likeliest first. Its `hints` are only offered.
    """
    written = passage_text(snapshot, passage)
    said = clipped(" ".join(map(without_prefix, written.split("\n"))), _MAX_TEXT)
    ranked = list(dict.fromkeys([*related.ranked([written]), *related.lines]))

    def known(*kinds: str) -> list[str]:
        return [line.text for line in ranked if line.kind in kinds]

    names = [domain.name for domain in related.domains]
    domain = _part(
        "domain", "Domain", options=names, default="".join(related.suggested(passage)[:1])
    )
    task = _part("old", "Which task", options=known(TASK))
    forms = {
        ("f", "fact", "Fact"): [
            domain,
            _part("key", "Its name", hints=list(dict.fromkeys(x.key for x in ranked if x.key))),
            _part("text", "Its value now"),
        ],
        ("d", "decision", "Decision"): [
            domain,
            _part("text", "What was decided, and why", default=said),
            _part("old", "It replaces", options=known(StatementKind.DECISION), required=False),
        ],
        ("t", "promise", "Task or promise"): [
            _part("text", "What is to be done", default=said),
            _part("who", "Who owes it, if not you", required=False),
            _part("due", "Due, as YYYY-MM-DD", required=False),
            domain | {"required": False},
        ],
        ("x", "done", "Task done"): [task],
        ("o", "cancel", "Task called off"): [task],
        ("e", "event", "Event for the log"): [domain, _part("text", "What happened", default=said)],
        ("q", "question", "Open question"): [domain, _part("text", "The question", default=said)],
        ("a", "resolve", "Answer to a question"): [
            _part("old", "Which question", options=known(StatementKind.QUESTION)),
            _part("text", "Its answer", default=said),
        ],
        ("c", "correct", "Correction"): [
            _part(
                "old", "Which line", options=known(*set(StatementKind) - {StatementKind.QUESTION})
            ),
            _part("text", "What it should say; nothing retires it", required=False),
        ],
        ("n", "name", "Nickname"): [
            _part("key", "The nickname or acronym"),
            _part(
                "text", "What it stands for", hints=[n.name for n in related.names if n.is_person]
            ),
        ],
    }
    return [
        {
            "key": key,
            "op": op,
            "label": label,
            "parts": [p for p in parts if p.get("options") != []],
        }
        for (key, op, label), parts in forms.items()
        if all(part.get("options") != [] for part in parts if part["required"])
    ]


def _part(name: str, label: str, *, required: bool = True, **more: Any) -> dict[str, Any]:
    return {"name": name, "label": label, "required": required, **more}
