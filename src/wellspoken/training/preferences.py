"""`--preferences`: a last stage of DPO, on pairs that people ranked."""

import json
import random
from collections.abc import Sequence
from functools import partial
from hashlib import blake2b

from wellspoken.data import Conversation, ReadOptions, Source
from wellspoken.data.preferences import Preference, read_preferences
from wellspoken.data.system_text import opened_by
from wellspoken.errors import InputError
from wellspoken.terminal import note
from wellspoken.training.config import TrainConfig
from wellspoken.training.dpo import DEFAULT_BETA, DPO_LOSS, Dpo, pair_examples
from wellspoken.training.objective import Stage

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.1, 5, 500
_LEARNING_RATE, _NLL_WEIGHT = 0.2, 0.02


def preference_stage(preferences: Sequence[Preference], config: TrainConfig) -> Stage:
    train, valid = _held_out(preferences, config.seed)
    return Stage(
        "preferences",
        partial(Dpo, beta=config.preference_beta or DEFAULT_BETA, nll_weight=_NLL_WEIGHT),
        learning_rate=_LEARNING_RATE,
        make_examples=lambda split: pair_examples(train if split.trains else valid, split),
        selects_by=DPO_LOSS,
    )


def given_preferences(
    source: Source | None, config: TrainConfig, options: ReadOptions | None
) -> list[Preference]:
    """What `--preferences` names, with the run's system text."""
    if source is None:
        if config.preference_beta is not None:
            raise InputError("preference_beta applies to --preferences. Give those too.")
        return []
    if not config.objective_settings.stands_alone:
        raise InputError(
            f"A run of {config.objective} replies with more than its weights, which --preferences "
            "would leave behind. Choose another --objective."
        )
    preferences = read_preferences(source, options)
    if not config.system:
        return preferences
    opened = (opened_by(config.system, each.prompt.messages) for each in preferences)
    return [
        each._replace(prompt=each.prompt._replace(messages=messages))
        for each, messages in zip(preferences, opened, strict=True)
    ]


def describe_preferences(preferences: Sequence[Preference]) -> str | None:
    """A line that differs whenever the pairs do."""
    if not preferences:
        return None
    text = json.dumps([each.as_record() for each in preferences])
    checksum = blake2b(text.encode(), digest_size=8).hexdigest()
    return f"{len(preferences):,} pairs with checksum {checksum}"


def chosen_chat(preference: Preference) -> Conversation:
    messages, tools = preference.prompt
    return Conversation((*messages, preference.chosen), tools=tools)


def _held_out(
    preferences: Sequence[Preference], seed: int
) -> tuple[list[Preference], list[Preference]]:
    """The pairs of a tenth of the prompts are for validation."""
    prompts = list(dict.fromkeys(repr(each.prompt) for each in preferences))
    count = min(int(_HELD_OUT_SHARE * len(prompts)), _MOST_HELD_OUT)
    if count < _FEWEST_HELD_OUT:
        note("The preferences are too few to hold any out, so they also serve for validation.")
        return list(preferences), list(preferences)
    held_out = set(random.Random(seed).sample(prompts, count))
    valid = [each for each in preferences if repr(each.prompt) in held_out]
    note(f"Holding out {len(valid):,} of the preference pairs for validation.")
    return [each for each in preferences if repr(each.prompt) not in held_out], valid
