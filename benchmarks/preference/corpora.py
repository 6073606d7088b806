"""The corpora on which readers compare recipes, each cut into four parts that share no chat.

A run sees `train` and `valid`. Settings are chosen by reading replies to `dev`, and results are
reported on `test`.
"""

import random
from dataclasses import replace
from pathlib import Path

from wellspoken.data import Conversation, ReadOptions, pairs_of, read_corpus
from wellspoken.text.overlap import wording

NAMES = ("dailydialog", "abcd", "friends")
TRAINING_CHATS = {"dailydialog": 70, "abcd": 70, "friends": 110}
VALIDATION_CHATS = 12
_SCENE_TURNS = 10  # A whole scene of Friends can be many times as long as the other chats.


def load(data: Path, name: str, prompts: int = 100) -> dict[str, list[Conversation]]:
    """`dev` and `test` chats each end at one reply, the only one that counts."""
    training, validation, test = {"dailydialog": _daily, "abcd": _abcd, "friends": _friends}[name](
        data
    )
    draw = random.Random(0)
    train, validation = draw.sample(training, TRAINING_CHATS[name]), _shuffled(validation, draw)
    seen = set(map(_key, pairs_of(train)))
    return {
        "train": train,
        "valid": validation[:VALIDATION_CHATS],
        "dev": _prompts(validation[VALIDATION_CHATS:], seen, draw)[:prompts],
        "test": _prompts(_shuffled(test, draw), seen, draw)[:prompts],
    }


def _daily(data):
    parts = ("train", "validation", "test")
    return (read_corpus(data / f"dailydialog/dialogues_{p}.txt").conversations for p in parts)


def _abcd(data):
    validation, test = (
        read_corpus(data / f"abcd/{part}.jsonl.gz").conversations for part in ("validation", "test")
    )
    return validation[:800], validation[800:], test


def _friends(data):
    """Joey's scenes in the order of the show: the first 70%, the next 12%, and the rest."""
    options = ReadOptions(
        reply_as="Joey Tribbiani",
        skip_speakers=("Scene Directions",),
        conversation_columns=("season", "episode", "scene"),
    )
    scenes = read_corpus(data / "personas/friends.csv.gz", options).conversations
    scenes = [replace(scene, turns=scene.turns[:_SCENE_TURNS]) for scene in scenes]
    first, second = int(0.7 * len(scenes)), int(0.82 * len(scenes))
    return scenes[:first], scenes[first:second], scenes[second:]


def _shuffled(chats, draw):
    return draw.sample(chats, len(chats))


def _key(pair):
    return wording(pair.exchange.last_turn), wording(pair.reply)


def _prompts(chats, seen, draw):
    prompts = []
    for chat in chats:
        unseen = [p for p in chat.pairs() if p.exchange.context and _key(p) not in seen]
        if unseen:
            pair = draw.choice(unseen)
            earlier = (replace(m, context_only=m.role == "assistant") for m in pair.context)
            prompts.append(Conversation((*earlier, replace(pair.message, role="assistant"))))
    return prompts
