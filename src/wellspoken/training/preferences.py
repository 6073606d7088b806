"""The better and worse replies that a run trains on: the user's, and those that it finds."""

import json
import random
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b

import torch
from accelerate import PartialState

from wellspoken.atomic import private_folder
from wellspoken.data import Conversation, ReadOptions, Source, write_json_lines
from wellspoken.data.preferences import Preference, read_preferences
from wellspoken.data.system_text import opened_by
from wellspoken.errors import InputError
from wellspoken.models.hardware import computing_in, dtype_of
from wellspoken.objectives.base import Setup, Stage
from wellspoken.runs.folder import RunFolder
from wellspoken.terminal import note
from wellspoken.training import planning
from wellspoken.training.preparation import PreparedData
from wellspoken.training.recipe import Recipe

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.1, 5, 500


def given_preferences(
    source: Source | None, recipe: Recipe, options: ReadOptions | None
) -> list[Preference]:
    """What `--preferences` names, with the run's system text."""
    if source is None:
        if recipe.preference_beta is not None:
            raise InputError("preference_beta applies to --preferences. Give those too.")
        return []
    if not recipe.objective_settings.stands_alone:
        raise InputError(
            f"A run of {recipe.objective} replies with more than its weights, which --preferences "
            "would leave behind. Choose another --objective."
        )
    preferences = read_preferences(source, options)
    if not recipe.system:
        return preferences
    opened = (opened_by(recipe.system, each.prompt.messages) for each in preferences)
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


def with_preferences(
    data: PreparedData, preferences: Sequence[Preference], seed: int
) -> PreparedData:
    """The data with the pairs. Those of a tenth of the prompts are for validation."""
    if not preferences:
        return data
    prompts = list(dict.fromkeys(repr(each.prompt) for each in preferences))
    count = min(int(_HELD_OUT_SHARE * len(prompts)), _MOST_HELD_OUT)
    if count < _FEWEST_HELD_OUT:
        note("The preferences are too few to hold any out, so they also serve for validation.")
        train = valid = list(preferences)
    else:
        held_out = set(random.Random(seed).sample(prompts, count))
        train = [each for each in preferences if repr(each.prompt) not in held_out]
        valid = [each for each in preferences if repr(each.prompt) in held_out]
        note(f"Holding out {len(valid):,} of the preference pairs for validation.")
    return replace(
        data,
        train=data.train._replace(preferences=train),
        valid=data.valid._replace(preferences=valid),
    )


def own_preferences(
    stage: Stage, number: int, setup: Setup, recipe: Recipe, folder: RunFolder
) -> list[Preference]:
    """What the stage finds. They are stored, so that a resumed run trains on the same ones."""
    assert stage.find_preferences is not None
    world, file = PartialState(), folder.preferences / f"{stage.name}.jsonl"
    is_stored = file.exists()
    world.wait_for_everyone()
    if not is_stored:
        places = planning.replies_within(
            setup.examples, recipe, stage.share, world.num_processes, number
        )
        setup.backbone.to(world.device)
        torch.manual_seed(recipe.seed + number)
        with computing_in(dtype_of(recipe.precision), world.device):
            found = stage.find_preferences(setup, [setup.pairs[place] for place in places])
        if world.is_main_process:
            private_folder(folder.preferences)
            write_json_lines((each.as_record() for each in found), file)
        world.wait_for_everyone()
    return read_preferences(file) if file.stat().st_size else []
