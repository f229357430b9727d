"""Check an answer's quotations and names against who said what in a transcript."""

import json
import re
from collections.abc import Sequence
from itertools import groupby

from contextos_vault.editing.meetings import TranscriptTurn
from contextos_vault.markdown.text import escape, words
from contextos_vault.rituals.judgements.base import Answer, refusal
from contextos_vault.sources.transcript.speakers import is_anonymous
from contextos_vault.vault.content.routing import UNSPACED_SCRIPT

_MIN_QUOTE_WORDS = 3
_UNNAMED_OWNER = "vault-owner"  # stands for a user who has not set their name
_NAMED_LABEL = re.compile(
    r"[Ss]peaker \d+ ?(?:[(\[=]|, |,? (?:who )?is |,? (?:aka|probably|likely) ) ?[A-Z]\w+"
    r"|[A-Z]\w+ [(\[][Ss]peaker \d+"
)
_QUOTED_LISTS = ("decisions", "facts", "resolved", "tasks", "actions_of_others")


class TranscriptCheck:
    """Checks an answer against a transcript, and finds the turn that each statement quotes."""

    def __init__(self, turns: Sequence[TranscriptTurn], owner: str) -> None:
        self._owner = owner
        # Each entry is a speaker's run of turns: the first of them, and the words of them all.
        self._turns = [
            (first, f" {words(' '.join(turn.text for turn in (first, *rest)))} ")
            for _, (first, *rest) in groupby(turns, lambda turn: (turn.speaker, turn.time))
        ]
        self._all_words = " ".join(f" {words(turn.speaker)}{text}" for turn, text in self._turns)

    def check(self, answer: Answer) -> None:
        """Refuse an answer that misquotes, assigns an action wrongly, or guesses a name."""
        for name in _QUOTED_LISTS:
            for number, statement in enumerate(answer.get(name, ()), 1):
                self._check_statement(
                    f"{name}.{number}",
                    statement,
                    (self._owner or _UNNAMED_OWNER) if name == "tasks" else "",
                )
        for match in _NAMED_LABEL.finditer(json.dumps(answer, ensure_ascii=False)):
            if not self._occurs(match[0]):
                raise refusal(
                    f'"{match[0]}" gives a name to a label. Nobody is guessed: leave it out.'
                )
        for number, person in enumerate(answer.get("people", ()), 1):
            if is_anonymous(person["name"]) or not self._occurs(person["name"]):
                message = "is no name in the transcript. Leave that person out."
                raise refusal(f"`people.{number}.name` {message}")

    def cite(self, statement: Answer) -> str:
        """Return who said the statement's quote and when, or "" if no turn has it."""
        turns = self._turns_with(statement.get("quote", ""))
        if not turns:
            return ""
        turn, _ = turns[0]
        who = escape(turn.speaker).replace("(", "").replace(")", "") or "the transcript"
        return f"{who} at {turn.time}" if turn.time else who

    def _check_statement(self, location: str, statement: Answer, default_who: str) -> None:
        """Refuse a statement whose quote is in no turn, or in none that fits who is to act."""
        turns = self._turns_with(statement["quote"])
        if not turns:
            raise refusal(
                f"`{location}.quote` is not in the transcript. Copy three or more words of one "
                "turn, or leave the item out."
            )
        who = statement.get("who", default_who)
        if not who or any(self._may_mean(who, turn, text) for turn, text in turns):
            return
        label = turns[0][0].speaker or "Unknown speaker"
        raise refusal(
            f"`{location}` is given to {who}, but the turn quoted is by {label} and does not name "
            f"them. Nobody is guessed: quote the turn that shows it, or list it under "
            f'`actions_of_others` with `who` set to "{label}".'
        )

    def _may_mean(self, who: str, turn: TranscriptTurn, text: str) -> bool:
        """Return whether a turn can give an action to `who`.

        It can if they said it or are named in it, or if a named speaker said it and they are
        present.
        """
        first_name = words(who).partition(" ")[0] if who != _UNNAMED_OWNER else "-"
        if is_anonymous(who):
            return words(who) == words(turn.speaker) or not turn.speaker or self._occurs(who)
        is_named = f" {first_name} " in f" {words(turn.speaker)}{text}"
        is_known_speaker = bool(turn.speaker) and not is_anonymous(turn.speaker)
        return is_named or (
            is_known_speaker and (who in (self._owner, _UNNAMED_OWNER) or self._occurs(first_name))
        )

    def _turns_with(self, quote: str) -> list[tuple[TranscriptTurn, str]]:
        """Return the turns that have a quote, each with its normalized text.

        The quote must be the whole turn or several whole words of it. It may open with its
        speaker's label.
        """
        quote_words = words(quote)
        is_spaced = not UNSPACED_SCRIPT.search(quote_words)
        found = []
        for turn, text in self._turns:
            phrase = quote_words.removeprefix(f"{words(turn.speaker)} ")
            if is_spaced:
                is_excerpt = len(phrase.split()) >= _MIN_QUOTE_WORDS and f" {phrase} " in text
            else:
                is_excerpt = len(phrase) >= _MIN_QUOTE_WORDS * 2 and phrase in text
            if is_excerpt or (phrase and phrase == text.strip()):
                found.append((turn, text))
        return found

    def _occurs(self, name: str) -> bool:
        """Return whether these words are anywhere in the transcript, speakers' labels included."""
        return f" {words(name)} " in self._all_words
