"""`vault eval` over several vaults, as one mean of all their questions.

python benchmarks/retrieval.py --budget 1000 locomo/41 locomo/42    # each beside its N.json

A median, such as `tokens_no_budget`, is taken in each vault, and those are averaged.
"""

import argparse
from collections import defaultdict
from statistics import fmean

from contextos_vault import Vault

# Each measure, with the questions that it is taken over. Their number is a vault's weight.
MEASURES = {
    "candidate_recall": "answerable",
    "packed_recall": "answerable",
    "mrr": "answerable",
    "ndcg": "answerable",
    "tokens": "answerable",
    "milliseconds": "all",
    "misled": "stale",
    "recall_no_budget": "answerable",
    "tokens_no_budget": "answerable",
    "tokens_when_absent": "absent",
    "weak_when_absent": "absent",
    "weak_when_answerable": "answerable",
}


def mean_of(measure: str, rows: list) -> str:
    """Return a measure's weighted mean over the vaults that have it, or a dash if none has."""
    values, weights = [], []
    for scores, counts in rows:
        if getattr(scores, measure) is not None:
            values.append(getattr(scores, measure))
            weights.append(counts[MEASURES[measure]])
    return f"{fmean(values, weights):.3f}" if values else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vaults", nargs="+")
    parser.add_argument("--budget", type=int, default=2000)
    parser.add_argument("--today", metavar="YYYY-MM-DD", help="the day on which to ask")
    options = parser.parse_args()
    rows, total = defaultdict(list), 0
    for folder in options.vaults:
        vault = Vault.open(folder, options.today)
        vault.index()
        result = vault.evaluate(f"{vault.root}.json", options.budget)
        total += result.questions
        counts = {
            "all": result.questions,
            "answerable": result.questions - result.absent,
            "stale": result.stale,
            "absent": result.absent,
        }
        for scores in result.strategies:
            rows[scores.strategy].append((scores, counts))
    print(f"{total} questions".ljust(20), *(f"{name:>10}" for name in rows))
    for measure in MEASURES:
        print(f"{measure:20}", *(f"{mean_of(measure, row):>10}" for row in rows.values()))


if __name__ == "__main__":
    main()
