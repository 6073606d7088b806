"""`votes`: what people's votes add up to, and how well the local judge agrees with them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from scipy.stats import binomtest

from wellspoken.comparison.measuring import known_conversations
from wellspoken.comparison.votes.study import CRITERIA, Study, Vote
from wellspoken.data import ReadOptions, Source, write_json_lines
from wellspoken.data.files.outputs import check_writable
from wellspoken.data.files.text import write_csv
from wellspoken.data.preferences import Preference
from wellspoken.errors import InputError
from wellspoken.judges.base import Judge
from wellspoken.judges.local import LocalJudge
from wellspoken.keywords import accepts_fields
from wellspoken.terminal import note

# Why there is no kappa.
ALL_AGREE, ONE_JUDGE = "all agree", "one judge"


class Results(TypedDict):
    system: str
    baseline: str
    pairs: int  # Those that are shown to judges.
    identical: int  # The others.
    judges: dict[str, int]  # How many pairs each voted on.
    # The system's `win`, `loss` and `tie` in per cent of the votes, with `kappa` and `p`.
    criteria: dict[str, dict[str, Any]]
    no_kappa: dict[str, str]
    local_judge: dict[str, Any] | None  # From `_judge_agreement`.


@accepts_fields
def votes(
    file: str | Path,
    *,
    pairs: str | Path | None = None,
    csv: str | Path | None = None,
    train: Source | None = None,
    read_options: ReadOptions | None = None,
) -> Results:
    """Count the votes in a file of `playground --judge`, and say how well the judges agree.

    Args:
        pairs: A JSON Lines file to write, of the chosen and rejected replies.
        csv: A table to write, of every vote.
        train: Conversations or a run, for the local judge to learn from.
        read_options: How to read `train`. With `redact=True`, the exports are redacted too.
    """
    study = Study(file)
    _check_outputs({"--pairs": pairs, "--csv": csv}, study.path, train)
    known = known_conversations([], train, read_options)
    if read_options and read_options.redact:
        study.redact(read_options)
    if pairs:
        decided = [each.as_record() for each in _preference_pairs(study)]
        write_json_lines(decided, pairs)
        note(f"Wrote the {len(decided):,} of {len(study.asked):,} pairs that one reply won.")
    if csv:
        _write_table(study, Path(csv))
    found = results(study)
    if found["judges"]:
        found["local_judge"] = _judge_agreement(study, LocalJudge(known))
    return found


def results(study: Study) -> Results:
    votes, criteria, no_kappa = study.votes(), {}, {}
    for criterion in CRITERIA if votes else ():
        given = [vote for vote in votes if vote.criterion == criterion]
        counts = _counts(given, len(study.pairs))
        # Ties that nobody was asked for would pass for agreement.
        cast = _counts([vote for vote in given if vote.time], len(study.pairs))
        loss, tie, win = (100 * counts.sum(0) / counts.sum()).tolist()
        criteria[criterion] = {"win": win, "loss": loss, "tie": tie}
        criteria[criterion] |= {"kappa": fleiss_kappa(cast), "p": sign_test(counts)}
        if criteria[criterion]["kappa"] is None:
            no_kappa[criterion] = ALL_AGREE if (cast.sum(1) > 1).any() else ONE_JUDGE
    judges = dict.fromkeys(vote.judge for vote in votes)
    return {
        "system": study.system,
        "baseline": study.baseline,
        "pairs": len(study.asked),
        "identical": len(study.pairs) - len(study.asked),
        "judges": {judge: len(study.judged(judge).intersection(study.asked)) for judge in judges},
        "criteria": criteria,
        "no_kappa": no_kappa,
        "local_judge": None,
    }


def _margins(votes: Iterable[Vote]) -> Counter[int]:
    """Each pair's wins, less its losses."""
    margins: Counter[int] = Counter()
    for vote in votes:
        margins[vote.pair] += vote.outcome
    return margins


def _counts(votes: Iterable[Vote], pairs: int) -> np.ndarray:
    """Each pair's losses, ties and wins."""
    counts = np.zeros((pairs, 3), int)
    for vote in votes:
        counts[vote.pair, vote.outcome + 1] += 1
    return counts


def fleiss_kappa(counts: np.ndarray) -> float | None:
    """From [pairs, outcomes], over the pairs with two votes or more, however many each has."""
    counts = counts[counts.sum(1) > 1]
    if np.count_nonzero(counts.sum(0)) < 2:
        return None
    judges = counts.sum(1)
    agreement = ((counts * (counts - 1)).sum(1) / (judges * (judges - 1))).mean()
    chance = np.square((counts / judges[:, None]).mean(0)).sum()
    return float((agreement - chance) / (1 - chance))


def sign_test(counts: np.ndarray) -> float | None:
    """Two-sided. A pair counts once, for the side with more votes, as its votes go together."""
    margins = counts[:, -1] - counts[:, 0]
    decided = int(np.count_nonzero(margins))
    return float(binomtest(int((margins > 0).sum()), decided).pvalue) if decided else None


def _judge_agreement(study: Study, judge: Judge) -> dict[str, Any]:
    """Over all criteria together, and under `criteria` for each."""
    votes = [vote for vote in study.votes() if vote.pair in study.asked]
    numbers = sorted({vote.pair for vote in votes})
    pairs = [study.pairs[number] for number in numbers]
    outcomes = judge.prefer([pair.baseline for pair in pairs], [pair.system for pair in pairs])
    preferred = {number: outcome or 0 for number, outcome in zip(numbers, outcomes, strict=True)}
    criteria = {
        name: _agreement((vote for vote in votes if vote.criterion == name), preferred)
        for name in CRITERIA
    }
    return {**_agreement(votes, preferred), "criteria": criteria, "basis": judge.basis}


def _agreement(votes: Iterable[Vote], preferred: Mapping[int, int]) -> dict[str, Any]:
    """Over the pairs in which one reply won more votes. Shares are in per cent."""
    products = [margin * preferred[pair] for pair, margin in _margins(votes).items() if margin]
    agreed, disagreed = sum(each > 0 for each in products), sum(each < 0 for each in products)
    found = {"agreed": agreed, "disagreed": disagreed, "undecided": products.count(0)}
    if not agreed + disagreed:
        return found | {"agreement": None, "interval": None}
    test = binomtest(agreed, agreed + disagreed)
    interval = [100 * float(end) for end in test.proportion_ci()]
    return found | {"agreement": 100 * float(test.statistic), "interval": interval}


def _check_outputs(outputs: dict[str, str | Path | None], *inputs: object) -> None:
    """Refuse an output that would overwrite an input or another output, under any spelling."""
    taken = {Path(each): "being read" for each in inputs if isinstance(each, str | Path)}
    for flag, path in ((flag, Path(name)) for flag, name in outputs.items() if name):
        for other, use in taken.items():
            both_exist = path.exists() and other.exists()
            if path.samefile(other) if both_exist else path.resolve() == other.resolve():
                raise InputError(f"{path} is the file {use}. Give {flag} another name.")
        check_writable(path, kind="preferences" if flag == "--pairs" else "votes")
        taken[path] = f"that {flag} writes"


def _preference_pairs(study: Study) -> Iterator[Preference]:
    """The pairs in which one reply won more votes, over all judges and criteria."""
    margins = _margins(study.votes())
    for number, pair in enumerate(study.pairs):
        if margins[number] and not pair.is_identical:
            rejected, chosen = pair if margins[number] > 0 else reversed(pair)
            better, worse = chosen.completion.message, rejected.completion.message
            yield Preference(chosen.query.prompt, better, worse)


def _write_table(study: Study, path: Path) -> None:
    rows = [["judge", "pair", "criterion", "winner", "context", study.baseline, study.system]]
    # As on the page, which does not show identical pairs. Those come last.
    order = dict.fromkeys([*study.asked, *range(len(study.pairs))])
    places = {number: str(place) for place, number in enumerate(order, 1)}
    for judge, number, criterion, outcome, _ in study.votes():
        pair, winner = study.pairs[number], ("tie", study.system, study.baseline)[outcome]
        context = "\n".join(pair.baseline.context)
        rows.append([judge, places[number], criterion, winner, context, *pair.texts])
    write_csv(rows, path)
