"""Checking an answer against who really said what in a transcript."""

import json
import re
from collections.abc import Sequence
from itertools import groupby

from contextos_vault.editing.meetings import Turn
from contextos_vault.markdown.text import escape, words
from contextos_vault.rituals.judgements.base import Answer, refusal
from contextos_vault.vault.content.routing import UNSPACED_SCRIPT

_LEAST_WORDS = 3
_OWNER = "vault-owner"  # one who has not given their name
_UNMASKED = re.compile(
    r"[Ss]peaker \d+ ?(?:[(\[=]|, |,? (?:who )?is |,? (?:aka|probably|likely) ) ?[A-Z]\w+"
    r"|[A-Z]\w+ [(\[][Ss]peaker \d+"
)
_QUOTED_LISTS = ("decisions", "facts", "resolved", "tasks", "actions_of_others")


class Speakers:
    def __init__(self, turns: Sequence[Turn], owner: str) -> None:
        from contextos_vault.sources.transcript.speakers import is_anonymous

        self._is_anonymous = is_anonymous
        self._owner = owner
        self._turns = [
            (first, f" {words(' '.join(turn.text for turn in (first, *rest)))} ")
            for _, (first, *rest) in groupby(turns, lambda turn: (turn.speaker, turn.time))
        ]
        self._all = " ".join(f" {words(turn.speaker)}{said}" for turn, said in self._turns)

    def check(self, answer: Answer) -> None:
        for name in _QUOTED_LISTS:
            for number, said in enumerate(answer.get(name, ()), 1):
                self._check_one(
                    f"{name}.{number}", said, (self._owner or _OWNER) if name == "tasks" else ""
                )
        for match in _UNMASKED.finditer(json.dumps(answer, ensure_ascii=False)):
            if not self._occurs(match[0]):
                raise refusal(
                    f'"{match[0]}" gives a name to a label. Nobody is guessed: leave it out.'
                )
        for number, person in enumerate(answer.get("people", ()), 1):
            if self._is_anonymous(person["name"]) or not self._occurs(person["name"]):
                message = "is no name in the transcript. Leave that person out."
                raise refusal(f"`people.{number}.name` {message}")

    def cite(self, said: Answer) -> str:
        for turn, _ in self._saying(said.get("quote", ""))[:1]:
            who = escape(turn.speaker).replace("(", "").replace(")", "") or "the transcript"
            return f"{who} at {turn.time}" if turn.time else who
        return ""

    def _check_one(self, place: str, said: Answer, owner: str) -> None:
        saying = self._saying(said["quote"])
        if not saying:
            raise refusal(
                f"`{place}.quote` is not in the transcript. Copy three or more words of one turn, "
                "or leave the item out."
            )
        who = said.get("who", owner)
        if not who or any(self._may_mean(who, turn, text) for turn, text in saying):
            return
        label = saying[0][0].speaker or "Unknown speaker"
        raise refusal(
            f"`{place}` is given to {who}, but the turn quoted is by {label} and does not name "
            f"them. Nobody is guessed: quote the turn that shows it, or list it under "
            f'`actions_of_others` with `who` set to "{label}".'
        )

    def _may_mean(self, who: str, turn: Turn, text: str) -> bool:
        """They said it, or are named in it, or a named speaker told it to someone present."""
        first_name = words(who).partition(" ")[0] if who != _OWNER else "-"
        if self._is_anonymous(who):
            return words(who) == words(turn.speaker) or not turn.speaker or self._occurs(who)
        is_named = f" {first_name} " in f" {words(turn.speaker)}{text}"
        is_known_speaker = bool(turn.speaker) and not self._is_anonymous(turn.speaker)
        return is_named or (
            is_known_speaker and (who in (self._owner, _OWNER) or self._occurs(first_name))
        )

    def _saying(self, quote: str) -> list[tuple[Turn, str]]:
        """Whole words, and enough to mean something. It may open with its speaker's label."""
        wanted, found = words(quote), []
        is_spaced = not UNSPACED_SCRIPT.search(wanted)
        for turn, text in self._turns:
            said = wanted.removeprefix(f"{words(turn.speaker)} ")
            is_enough = (
                len(said.split()) >= _LEAST_WORDS if is_spaced else len(said) >= _LEAST_WORDS * 2
            )
            if said and (
                said == text.strip() or (is_enough and (f" {said} " if is_spaced else said) in text)
            ):
                found.append((turn, text))
        return found

    def _occurs(self, name: str) -> bool:
        return f" {words(name)} " in self._all
