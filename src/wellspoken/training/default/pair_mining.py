"""Pairs of a chosen and a rejected reply, found by letting the model answer training prompts.

The person's reply is the chosen one, as in SPIN (Chen et al. 2024). The rejected one is the
model's draft if that has a fault, and otherwise mostly a real message from another point.
"""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch

from wellspoken.data import Message, Pair
from wellspoken.data.preferences import Preference
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Query, Reply
from wellspoken.judges.faults.rules import Rules
from wellspoken.judges.local import learnt_rules
from wellspoken.models.loading import position_limit
from wellspoken.rendering.examples import Example, reply_tokens_of
from wellspoken.text.overlap import wording
from wellspoken.text.words import words
from wellspoken.training.objective import Setup

# A reply's habits show early, and its end would only cost time.
_USUAL_SHARE, _FEWEST_TOKENS = 0.8, 32
# Of the drafts without a fault. With more, the model trades one stock phrase for another.
_DRAFTS_REJECTED = 0.15
_SAME_WORDS = 0.6  # The share of words in common at which two replies say the same.
# Shares of the negative samples. The rest are from any conversation.
_PARROTED, _SAID_BEFORE = 0.15, 0.35
_RECENT_REPLIES, _DRAWS = 4, 6


def mine_pairs(setup: Setup, queries: Sequence[Query]) -> list[Preference]:
    """At most one pair for each query, with the model's greedy draft."""
    rules, sampler = learnt_rules(setup.conversations), setup.sampler
    limit = min(usual_length(setup.examples), position_limit(sampler.model.config) // 2)
    prompts = [query.prompt for query in queries]
    written = sampler.complete(prompts, Decoding(max_new_tokens=limit), show=True)
    random = Random(int(torch.randint(2**31, ())))
    pairs = (_pair(draft, rules, setup.pairs, random) for draft in map(Reply.of, queries, written))
    return list(filter(None, pairs))


def usual_length(examples: Sequence[Example]) -> int:
    """How many tokens of a reply a round writes and learns from."""
    lengths = [len(reply) for reply in reply_tokens_of(examples)]
    return max(int(np.quantile(lengths, _USUAL_SHARE)), _FEWEST_TOKENS)


def _pair(draft: Reply, rules: Rules, others: Sequence[Pair], random: Random) -> Preference | None:
    (prompt, chosen, _), text = draft.query, draft.reply or None
    if _is_faulty(draft.as_reference(), rules):
        return None  # Nothing is pushed toward a detail that the context lacks.
    if _is_faulty(draft, rules) or (random.random() < _DRAFTS_REJECTED and _differs(draft)):
        return Preference(prompt, chosen, draft.completion.message, bool(draft.cut_off), text)
    other = negative_sample(draft, others, random)
    return Preference(prompt, chosen, Message("assistant", other), draft=text) if other else None


def _is_faulty(reply: Reply, rules: Rules) -> bool:
    """Being cut off is no fault here, as the limit is ours."""
    return not reply.reply.strip() or any(f.name != "cut_off" for f in rules.faults(reply))


def _differs(reply: Reply) -> bool:
    own, theirs = set(words(reply.reply)), set(words(reply.reference))
    return len(own & theirs) < _SAME_WORDS * len(own | theirs)


def negative_sample(reply: Reply, pairs: Sequence[Pair], random: Random) -> str | None:
    """Words that people really said, but at another point than `reply.reference`.

    Each reply is so the chosen one in its own place and the rejected one elsewhere. Only reading
    the context tells them apart: no length and no stock phrase does.

    None if the same ones are drawn: drawing again would favour what people say often.
    """
    spoken = [message for message in reply.messages if message.is_spoken]
    heard = [message.content for message in spoken if message.role == "user"]
    said = [message.content for message in spoken if message.role == "assistant"]
    kind = random.random()
    if heard and kind < _PARROTED:
        other = heard[-1]
    elif said and kind < _PARROTED + _SAID_BEFORE:
        other = random.choice(said[-_RECENT_REPLIES:])
    else:
        drawn = (pair.reply for pair in random.choices(pairs, k=_DRAWS))
        other = min(drawn, key=lambda text: abs(len(text) - len(reply.reference)))
    return other if other and wording(other) != wording(reply.reference) else None
