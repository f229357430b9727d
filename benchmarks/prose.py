"""Seeded filler text, in which a few words are common and most are rare, as in real notes."""

from itertools import accumulate
from random import Random

_NOUNS = """order price team plan budget supplier contract delivery invoice report customer offer
    schedule quote forecast stock route trial machine permit deposit margin audit launch survey
    backlog renewal shipment training warranty discount handover checklist estimate inspection
    licence payroll pilot refund roadmap rota sample storage tariff tender upgrade vacancy
    warehouse workshop brochure courier dashboard depot freight insurance lease ledger manual
    outage pallet premium rebate retainer shortage signage subsidy surplus template voucher"""
_VERBS = """change check move delay raise cut approve replace review split extend cancel renew
    publish compare simplify postpone merge test measure"""
_TRAITS = """new late monthly second larger shared early cheaper northern spare weekly urgent
    seasonal standard revised smaller annual regional temporary final"""


class Prose:
    def __init__(self, chance: Random) -> None:
        self._chance = chance
        self._nouns, self._verbs, self._traits = _NOUNS.split(), _VERBS.split(), _TRAITS.split()
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self._nouns) + 1)))

    def thing(self) -> str:
        noun = self._chance.choices(self._nouns, cum_weights=self._weights)[0]
        return f"the {self._chance.choice(self._traits)} {noun}"

    def action(self) -> str:
        verb, number = self._chance.choice(self._verbs), self._chance.randrange(100, 10_000)
        return f"{verb.capitalize()} {self.thing()} for site {number}"

    def reason(self) -> str:
        return f"{self.thing()} costs {self._chance.randrange(2, 60)}% more than {self.thing()}"

    def remark(self, who: str = "The team") -> str:
        return f"{who} wants to {self.action().lower()}, and says that {self.reason()}."
