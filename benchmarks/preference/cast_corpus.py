"""Stretches of Friends' scenes for one model of the six leads, split by season."""

import random
from collections import defaultdict
from dataclasses import replace

from wellspoken.data import Conversation, ReadOptions, read_corpus, read_script

LEADS = ["Rachel Green", "Ross Geller", "Chandler Bing"]
LEADS += ["Monica Geller", "Joey Tribbiani", "Phoebe Buffay"]
TRAINING_SCENES, VALIDATION_SCENES, TURNS = 200, 30, 6
PROMPTS_A_LEAD = {"dev": 40, "test": 80}
_HEARD = 3  # The turns that a prompt shows.


def load(folder):
    """Seasons 1 to 8 give `train`, 9 gives `valid` and `dev`, and 10 gives `test`."""
    draw = random.Random(0)
    train, validation, test = (_scenes(folder, s, draw) for s in ("train", "validation", "test"))
    return {
        "train": _parts([_stretch(each, draw) for each in train[:TRAINING_SCENES]]),
        "valid": _parts([_stretch(each, draw) for each in validation[:VALIDATION_SCENES]]),
        "dev": _prompts(validation[VALIDATION_SCENES:], PROMPTS_A_LEAD["dev"], draw),
        "test": _prompts(test, PROMPTS_A_LEAD["test"], draw),
    }


def _scenes(folder, split, draw):
    options = ReadOptions(skip_speakers=("Scene Directions",))
    scenes = read_script(folder / f"{split}.csv", options).conversations
    scenes = [scene for scene in scenes if len(scene.turns) >= TURNS]
    return draw.sample(scenes, len(scenes))


def _stretch(scene, draw):
    """From anywhere in the scene: openings alone would be mostly greetings."""
    start = draw.randrange(len(scene.turns) - TURNS + 1)
    turns = scene.turns[start : start + TURNS]
    return replace(scene, turns=(replace(turns[0], context_only=True), *turns[1:]))


def _parts(scenes):
    return read_corpus(scenes, ReadOptions(reply_as=LEADS)).conversations


def _prompts(scenes, count, draw):
    """Each ends at the one reply that counts. The leads take turns."""
    answered = defaultdict(list)
    for part in _parts(scenes):
        for pair in part.pairs():
            if pair.exchange.context:
                system, *earlier = pair.context
                heard = (replace(turn, context_only=True) for turn in earlier[-_HEARD:])
                answered[pair.message.name].append(Conversation((system, *heard, pair.message)))
    chosen = (draw.sample(answered[lead], count) for lead in LEADS)
    return [chat for six in zip(*chosen, strict=True) for chat in six]
