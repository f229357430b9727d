"""`vault eval` over several vaults, as one mean of all their questions.

python benchmarks/retrieval.py --budget 1000 locomo/41 locomo/42    # each beside its N.json
"""

import argparse
from collections import defaultdict
from statistics import fmean

from contextos_vault import Vault

COLUMNS = ("candidate_recall", "packed_recall", "mrr", "ndcg", "tokens", "milliseconds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vaults", nargs="+")
    parser.add_argument("--budget", type=int, default=2000)
    options = parser.parse_args()
    scores, counts = defaultdict(list), []
    for folder in options.vaults:
        vault = Vault.open(folder)
        vault.index()
        result = vault.evaluate(f"{vault.root}.json", options.budget)
        counts.append(result.questions)
        for one in result.strategies:
            scores[one.strategy].append(one)
    print(f"{sum(counts)} questions:", *COLUMNS)
    for name, rows in scores.items():
        means = (fmean([getattr(row, column) for row in rows], counts) for column in COLUMNS)
        print(f"{name:12}", *(f"{mean:.3f}" for mean in means))


if __name__ == "__main__":
    main()
