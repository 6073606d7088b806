"""Better and worse replies as the examples of a contrast."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from wellspoken.data import Message
from wellspoken.data.preferences import Preference
from wellspoken.models.examples import Example, Side, Span
from wellspoken.objectives.parts.examples import Split
from wellspoken.objectives.parts.guide import without_last_message
from wellspoken.objectives.parts.habits import said_in

_PAIRS_TOGETHER = 12
# A reply's habits show early, and its end would only cost time.
_USUAL_SHARE, _FEWEST_TOKENS = 0.8, 32

_Rows = list[Example]  # The better reply first.


def usual_length(examples: Sequence[Example]) -> int:
    """How many tokens of a reply the default recipe writes and learns from."""
    lengths = [len(reply) for reply in said_in(examples)]
    return max(int(np.quantile(lengths, _USUAL_SHARE)), _FEWEST_TOKENS)


def contrast_examples(split: Split, with_drafts: bool = False) -> list[Example]:
    """The split's preferences; without any, its plain examples.

    Where the model reads a shared opening once, the pairs of a conversation go together.
    """
    if not split.preferences:
        return list(split.examples)
    longest = split.max_length - min(split.max_length // 4, 64)
    if with_drafts:
        longest = min(longest, usual_length(split.examples))
    pairs = [
        _rendered(each if with_drafts else each._replace(draft=None), number, split, longest)
        for number, each in enumerate(split.preferences)
    ]
    pairs.sort(key=lambda rows: rows[0].tokens[: rows[0].spans[0].start].tobytes())
    return [
        replace(last[0], rivals=(*last[1:], *(row for rows in earlier for row in rows)))
        for *earlier, last in _in_conversations(pairs, split.shares_openings)
    ]


def _rendered(preference: Preference, number: int, split: Split, longest: int) -> _Rows:
    renderer, (messages, tools) = split.renderer, preference.prompt

    def tokens(reply: Message | str, is_cut: bool = False) -> list[int]:
        whole = renderer.reply(reply)
        return (whole[:-1] or whole if is_cut else whole)[:longest]

    replies = {
        Side.BETTER: tokens(preference.chosen),
        Side.WORSE: tokens(preference.rejected, preference.rejected_is_cut),
    }
    if preference.draft is not None:
        replies[Side.DRAFT] = replies[Side.BLIND] = tokens(preference.draft)
    room = split.max_length - (0 if renderer.encoder_decoder else max(map(len, replies.values())))
    prompts = dict.fromkeys(replies, renderer.prompt(messages, room, tools).tokens)
    if Side.BLIND in replies:
        prompts[Side.BLIND] = renderer.prompt(without_last_message(messages), room, tools).tokens
    return [
        Example.of(prompts[side], reply, Span(0, 0, pair=number, side=side))
        for side, reply in replies.items()
    ]


def _in_conversations(pairs: list[_Rows], shares_openings: bool) -> Iterator[list[_Rows]]:
    """Runs of pairs in which each prompt opens the next."""
    group, most = pairs[:1], _PAIRS_TOGETHER if shares_openings else 1
    for pair in pairs[1:]:
        shared = group[-1][0].spans[0].start
        goes_on = np.array_equal(group[-1][0].tokens[:shared], pair[0].tokens[:shared])
        if len(group) == most or not goes_on:
            yield group
            group = []
        group.append(pair)
    yield group
