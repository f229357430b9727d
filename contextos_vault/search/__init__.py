"""Search the vault, and build a context that fits a token budget.

`index/` cuts notes into passages and stores their terms and vectors. `context/` answers a query.
A passage goes through these stages, and each adds what the next one needs:

1. `index/passages.py` cuts a note's Markdown `Block`s into `Passage`s, which hold the text.
2. `index/indexed_note.py` adds the stored terms: an `IndexedPassage` is scored without a parse.
3. `context/retrieve.py` scores those against the `Query`, and gives a `PassageMatch` for each.
4. `context/rank.py` gives each match a final score from its `RankingFeatures`, such as its age.
   `vault search` ends here, with a `SearchHit` for each of the best.
5. `context/candidates.py` adds the domains' contexts, and makes a `PlanItem` of each passage:
   its score and its cost in tokens.
6. `context/plan.py` makes a `PlanDecision` for each item, and `context/render.py` writes the text.
7. `context/build.py` returns the `Context`. Its trace shows each decision as a `Candidate`.
"""
