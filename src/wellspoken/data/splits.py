"""The names of splits, and validation data for those who bring none."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from wellspoken.data.characters import part_of
from wellspoken.data.conversation import Conversation
from wellspoken.data.reading import Item
from wellspoken.errors import InputError
from wellspoken.terminal import note

SPLITS = ("train", "validation", "test")

_OTHER_NAMES = {
    "training": "train",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
}
_SHARE = 0.05
_MOST = 1000


def split_called(word: str) -> str | None:
    word = word.lower()
    return word if word in SPLITS else _OTHER_NAMES.get(word)


def split_named_in(name: str) -> str | None:
    """The split that a name such as `dialogues_valid.txt` or `train_sft` belongs to."""
    return next(filter(None, map(split_called, re.findall("[A-Za-z]+", name))), None)


def pick_split(source: str, split: str, splits: Mapping[str, Item]) -> Item:
    if split not in splits:
        raise InputError(
            f"{source} has no {split} split, only {', '.join(splits)}. Use one of those, or name "
            "a file of the conversations that you mean."
        )
    return splits[split]


def hold_out(
    conversations: Sequence[Conversation], seed: int
) -> tuple[list[Conversation], list[Conversation]]:
    """Split into training and validation conversations, each in their first order.

    About 5% of the distinct conversations are held out, at least 1 and at most 1,000. Copies of
    those are in neither part. With only one distinct conversation, nothing is held out.
    """
    wordings = [_scene(conversation) for conversation in conversations]
    distinct = list(dict.fromkeys(wordings))
    if len(distinct) < 2:
        return list(conversations), []
    count = min(max(round(_SHARE * len(distinct)), 1), _MOST)
    held = set(random.Random(seed).sample(distinct, count))
    train: list[Conversation] = []
    valid: dict[tuple[str, ...], Conversation] = {}
    for conversation, wording in zip(conversations, wordings, strict=True):
        if wording in held:
            valid.setdefault(_wording(conversation), conversation)
        else:
            train.append(conversation)
    if copies := len(conversations) - len(train) - len(valid):
        note(f"Copies of held-out conversations, left out of training: {copies:,}")
    return train, list(valid.values())


def merge_corpora(corpora: Iterable[Sequence[Conversation]]) -> list[Conversation]:
    """What the corpora hold between them. One that shares conversations does not count them twice.

    Copies within one corpus stay, so that a corpus merged with itself is unchanged.
    """
    merged: list[Conversation] = []
    for corpus in corpora:
        unmatched = Counter(map(_identity, merged))
        for conversation in corpus:
            if unmatched and unmatched[key := _identity(conversation)]:
                unmatched[key] -= 1
            else:
                merged.append(conversation)
    return merged


def _identity(conversation: Conversation) -> tuple[object, ...]:
    # The same chats may have trained under another system text.
    said = [(turn.role, turn.content) for turn in conversation.turns if turn.is_spoken]
    return conversation.both_sides, *said


def _wording(conversation: Conversation) -> tuple[str, ...]:
    return tuple(turn.content for turn in conversation.turns)


def _scene(conversation: Conversation) -> tuple[str, ...]:
    """The same for each character's copy of a scene, so that they stay on one side."""
    return _wording(conversation)[bool(part_of(conversation)) :]
