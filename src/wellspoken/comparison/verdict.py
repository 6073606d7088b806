"""A comparison in plain words: who won, and which faults came or went."""

from collections.abc import Sequence
from typing import Any

from wellspoken.comparison.preference import FaultChange, Preference
from wellspoken.comparison.word_counts import listed
from wellspoken.evaluation.judge import SERIOUS_FAULTS

WRONG_CALL = "wrong_call"

_HEADLINES = {"better": "Better", "mixed": "Mixed", "worse": "Worse", "same": "Cannot tell"}
_FEW_DECIDED = 50
# How far the local judge overrated the side with rarer words, against a blind reading of validation
# replies: benchmarks/judge/support_trial.py.
_RARE_WORDS_BIAS = 0.18
_OVERRATED = (
    "The side that won more uses rarer words, which this judge likes more than a reader does, and "
    "its lead is too small to outweigh that."
)

# For each fault: what a reply with it does, and what to try.
_WORDS = {
    "invented": (
        "invent a detail",
        "Lower --strength or train with --objective mle, and keep the facts that a reply needs in "
        "system text or tool results.",
    ),
    "leaked": (
        "leak another conversation's detail",
        "Remove personal details from the training data, and train for fewer epochs.",
    ),
    "loops": ("loop", "Train on more data, or reply with --no-repeat-ngram 3."),
    "parrots": ("parrot the conversation", "Train on more data, or at a lower --learning-rate."),
    "wrong_speaker": (
        "speak as the other person",
        "Check with `wellspoken inspect` that only one side trains, and choose it with --reply-as.",
    ),
    "ignores": ("ignore the last message", "Train on more data, or start from a larger model."),
    "empty": (
        "are empty",
        "Check what trains with `wellspoken inspect DATA --model M`, and a server's own log.",
    ),
    "cut_off": ("are cut off", "Raise --max-new-tokens."),
    WRONG_CALL: ("call the wrong tool, or call it wrongly", "Train on more chats with tool calls."),
}


def verdict(
    preference: Preference, changes: Sequence[FaultChange], favoured: int = 0
) -> dict[str, Any]:
    """`outcome` is better, mixed, worse or, where it cannot tell, same.

    `favoured` is 1 if the judge is biased toward the system by its rarer words, -1 if toward the
    baseline.
    """
    lead = preference.direction()
    way = preference.direction(_RARE_WORDS_BIAS) if lead == favoured else lead
    rose, fell = ([each for each in changes if each.direction == sign] for sign in (1, -1))
    serious = [each for each in rose if each.name in (*SERIOUS_FAULTS, WRONG_CALL)]
    if not serious:
        outcome = ("same", "better", "worse")[way]
    else:
        has_merit = way > 0 or (way == 0 and bool(fell))
        outcome = "mixed" if has_merit else "worse"
    sentences = [f"{_HEADLINES[outcome]}.", *_tally(preference)]
    if way != lead:
        sentences.append(_OVERRATED)
    if serious:
        sentences.append(f"More of its replies {listed([_counted(each) for each in serious])}.")
    advice = [_WORDS[each.name][1] for each in rose if each.name in _WORDS]
    if way != lead:
        advice.append(
            "Read the replies, or get a second view: --judge-model, or playground --judge."
        )
    elif outcome == "same" and 0 < preference.wins + preference.losses < _FEW_DECIDED:
        advice.append("So few decided pairs show only a large gap. Compare on more conversations.")
    return {
        "outcome": outcome,
        "text": " ".join(sentences),
        "better": {each.name: f"Fewer replies {_counted(each)}." for each in fell},
        "worse": {each.name: f"More replies {_counted(each)}." for each in rose},
        "advice": advice,
    }


def _tally(preference: Preference) -> list[str]:
    counts = f"It won {preference.wins:,}, lost {preference.losses:,} and tied {preference.ties:,}"
    if preference.win_rate is not None:
        interval = f"95% interval {preference.low:.0%} to {preference.high:.0%}"
        counts += f": {preference.win_rate:.0%} of the decided pairs ({interval})"
    unread = f"The judge's answers to {preference.unreadable:,} pairs could not be read."
    return [f"{counts}.", *([unread] if preference.unreadable else [])]


def _counted(change: FaultChange) -> str:
    what = _WORDS[change.name][0] if change.name in _WORDS else f"have the fault {change.name}"
    return f"{what} ({change.system:,} of {change.total:,}, against {change.baseline:,})"
