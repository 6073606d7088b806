"""How well the local judge agrees with people's votes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from scipy.stats import binomtest

from wellspoken.evaluation.judge import LocalJudge
from wellspoken.studies.study import CRITERIA, Study, Vote


def judge_agreement(study: Study, judge: LocalJudge) -> dict[str, Any]:
    """Over all criteria together, and under `criteria` for each."""
    votes = [vote for vote in study.votes() if vote.pair in study.asked]
    numbers = sorted({vote.pair for vote in votes})
    marks = judge.assess([reply for number in numbers for reply in study.pairs[number]])
    preferred = dict(zip(numbers, map(judge.prefer, marks[::2], marks[1::2]), strict=True))
    criteria = {
        name: _agreement((vote for vote in votes if vote.criterion == name), preferred)
        for name in CRITERIA
    }
    return {**_agreement(votes, preferred), "criteria": criteria, "basis": judge.basis}


def _agreement(votes: Iterable[Vote], preferred: Mapping[int, int]) -> dict[str, Any]:
    """Over the pairs in which one reply won more votes. Shares are in per cent."""
    margins: Counter[int] = Counter()
    for vote in votes:
        margins[vote.pair] += vote.outcome
    products = [margin * preferred[pair] for pair, margin in margins.items() if margin]
    agreed, disagreed = sum(each > 0 for each in products), sum(each < 0 for each in products)
    found = {"agreed": agreed, "disagreed": disagreed, "undecided": products.count(0)}
    if not agreed + disagreed:
        return found | {"agreement": None, "interval": None}
    test = binomtest(agreed, agreed + disagreed)
    interval = [100 * float(end) for end in test.proportion_ci()]
    return found | {"agreement": 100 * float(test.statistic), "interval": interval}
