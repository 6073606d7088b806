"""A comparison in plain words. A gap counts only if its interval leaves out zero."""

from collections.abc import Mapping
from typing import Any

from wellspoken.evaluation import Comparison, Scores

# For each metric: whether more is better, and what to call a gain and a loss.
_WORDS = {
    "dist_2": (True, "more varied", "less varied"),
    "similarity": (True, "nearer people's in meaning", "further from people's in meaning"),
    "chrf": (True, "nearer people's in wording", "further from people's in wording"),
    "repeats": (False, "less repetitive", "more repetitive"),
    "echo": (False, "less given to echoing the context", "more given to echoing the context"),
    "in_character": (True, "more often in character", "less often in character"),
}
_FEW_PROMPTS = 100
_NEAR_HUMAN = 0.3


def direction(metric: str, gap: Comparison) -> int:
    """1 for a gain, -1 for a loss; 0 within noise, or where neither way is better."""
    return _shift(gap) * (1 if _WORDS[metric][0] else -1) if metric in _WORDS else 0


def verdict(gaps: Mapping[str, Comparison], human: Scores) -> dict[str, Any]:
    ways = {metric: direction(metric, gaps[metric]) for metric in _WORDS if metric in gaps}
    gains = [_WORDS[metric][1] for metric, way in ways.items() if way > 0]
    losses = [_WORDS[metric][2] for metric, way in ways.items() if way < 0]
    warnings = _bought_with(gaps, human) if ways["dist_2"] > 0 else []
    if gains and not (losses or warnings):
        outcome, text = "better", f"Better. Its replies are {_listed(gains)}."
    elif gains:
        but = f", but {_listed(losses)}" if losses else ""
        outcome, text = "mixed", f"Mixed. Its replies are {_listed(gains)}{but}."
    elif losses:
        outcome, text = "worse", f"Worse. Its replies are {_listed(losses)}."
    else:
        outcome, text = "same", "No clear difference in variety, agreement or repetition."
    if (human["replies"] or 0) < _FEW_PROMPTS:
        text += f" With only {human['replies']} prompts, just large gaps show."
    return {"outcome": outcome, "text": text, "warnings": warnings}


def _bought_with(gaps: Mapping[str, Comparison], human: Scores) -> list[str]:
    """The cheap ways to variety."""

    def overshoots(metric: str, way: int = 1) -> bool:
        """Whether it moved this way, and well past the human replies."""
        if metric not in gaps or (level := human[metric]) is None:
            return False
        past = way * (gaps[metric].system - level) > _NEAR_HUMAN * level
        return past and _shift(gaps[metric]) == way

    strays = _shift(gaps["similarity"]) < 0
    unlikely = overshoots("perplexity") or overshoots("informativeness")
    signs = {
        "nonsense: the replies moved away from people's in meaning": strays,
        "nonsense: the wording is far less likely than people's": unlikely,
        "parroting: the replies copy their context more than people do": overshoots("echo"),
        "length: the replies run much longer than people's": overshoots("length"),
        "length: the replies are much shorter than people's": overshoots("length", -1),
    }
    return [f"The variety may be bought with {sign}." for sign, shows in signs.items() if shows]


def _shift(gap: Comparison) -> int:
    return (gap.difference.low > 0) - (gap.difference.high < 0)


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
