"""What the word counts say of a comparison. A gap counts only if its interval leaves out zero."""

from collections.abc import Mapping

from wellspoken.metrics.bootstrap import Comparison
from wellspoken.metrics.evaluator import Scores
from wellspoken.terminal import listed

# For each metric: whether more is better, and what to call a gain and a loss.
_WORDS = {
    "dist_2": (True, "more varied", "less varied"),
    "similarity": (True, "nearer people's in meaning", "further from people's in meaning"),
    "chrf": (True, "nearer people's in wording", "further from people's in wording"),
    "repeats": (False, "less repetitive", "more repetitive"),
    "echo": (False, "less given to echoing the context", "more given to echoing the context"),
    "in_character": (True, "more often in character", "less often in character"),
}
TOOL_USE = {"tool_name": True, "tool_arguments": True, "needless_calls": False}
_NEAR_HUMAN = 0.3


def direction(metric: str, gap: Comparison) -> int:
    """1 for a gain, -1 for a loss; 0 within noise, or where neither way is better."""
    more_is_better = _WORDS[metric][0] if metric in _WORDS else TOOL_USE.get(metric)
    return 0 if more_is_better is None else shift(gap) * (1 if more_is_better else -1)


def summary(gaps: Mapping[str, Comparison]) -> str:
    ways = {metric: direction(metric, gaps[metric]) for metric in _WORDS if metric in gaps}
    gains = [_WORDS[metric][1] for metric, way in ways.items() if way > 0]
    losses = [_WORDS[metric][2] for metric, way in ways.items() if way < 0]
    if not (gains or losses):
        return "The word counts show no clear difference in variety, agreement or repetition."
    sides = ", but ".join(listed(side) for side in (gains, losses) if side)
    return f"By the word counts, its replies are {sides}."


def cheap_variety(gaps: Mapping[str, Comparison], human: Scores) -> list[str]:
    """A warning for each cheap way in which Dist-2 may have risen."""
    if shift(gaps["dist_2"]) <= 0:
        return []

    def overshoots(metric: str, way: int = 1) -> bool:
        """Whether it moved this way, and well past the human replies."""
        if metric not in gaps or (level := human[metric]) is None:
            return False
        past = way * (gaps[metric].system - level) > _NEAR_HUMAN * level
        return past and shift(gaps[metric]) == way

    strays = shift(gaps["similarity"]) < 0
    unlikely = overshoots("perplexity") or overshoots("informativeness")
    signs = {
        "nonsense: the replies moved away from people's in meaning": strays,
        "nonsense: the wording is far less likely than people's": unlikely,
        "parroting: the replies copy their context more than people do": overshoots("echo"),
        "length: the replies run much longer than people's": overshoots("length"),
        "length: the replies are much shorter than people's": overshoots("length", -1),
    }
    return [f"The variety may be bought with {sign}." for sign, shows in signs.items() if shows]


def shift(gap: Comparison) -> int:
    """1 if the score clearly rose, -1 if it clearly fell, and else 0."""
    return (gap.difference.low > 0) - (gap.difference.high < 0)
