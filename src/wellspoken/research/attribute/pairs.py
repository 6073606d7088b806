"""Tan et al.'s contrast, on text: DPO on pairs of the model's own samples.

The paper shifts hidden states along an attribute, which leaves the text as it was. Here the two
sides are real replies to one prompt, which differ most in the attribute that its draft lacks most.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from wellspoken.data.conversation import Exchange
from wellspoken.data.preferences import Preference
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Query, Reply
from wellspoken.judges.local import learnt_rules
from wellspoken.metrics.attributes.bins import ATTRIBUTES, Scorers
from wellspoken.models.loading import position_limit
from wellspoken.research.settings import AfterLikelihood
from wellspoken.training.default.pair_mining import usual_length
from wellspoken.training.dpo import DEFAULT_BETA, Dpo, pair_examples
from wellspoken.training.mle import Mle
from wellspoken.training.objective import Setup, Stage
from wellspoken.training.run import Run

_STAGE, _HELD_OUT_ONE_IN = "attribute-pairs", 20


class AttributePairsSettings(AfterLikelihood):
    has_reference: ClassVar[bool] = True

    attributes: list[str] = Field(default_factory=lambda: list(ATTRIBUTES), min_length=1)
    samples: int = Field(6, ge=2)
    temperature: PositiveFloat = 0.7
    prompts: PositiveInt = 5000
    pace: PositiveFloat = 0.3
    beta: PositiveFloat = DEFAULT_BETA
    likelihood: NonNegativeFloat = 0.01

    def train(self, run: Run) -> Path:
        share = self.likelihood_share
        plain = run.train(Stage("likelihood", lambda _: Mle(), share)) if share else None
        pairs = run.find_pairs(_STAGE, plain, self.mine, 1 - share, self.prompts)
        if len(pairs) < 2:
            raise InputError(
                "The model's samples have faults, or do not differ in these attributes. Give more "
                "data, or raise `samples`."
            )
        border = -(-len(pairs) // _HELD_OUT_ONE_IN)
        valid, train = pairs[:border], pairs[border:]
        stage = Stage(
            _STAGE,
            partial(Dpo, beta=self.beta, nll_weight=self.likelihood),
            learning_rate=self.pace,
            make_examples=lambda split: pair_examples(train if split.trains else valid, split),
            selects_after=1,
        )
        return run.train(stage, start=plain, epochs=1)

    def mine(self, setup: Setup, queries: Sequence[Query]) -> list[Preference]:
        """At most one pair for each query."""
        scorers = Scorers.fit(setup.conversations, self.attributes, setup.vectors)
        written = drafts_and_samples(setup, queries, self.samples, self.temperature)
        people = scorers.score([Exchange(draft.context, draft.reference) for draft, *_ in written])
        scores = scorers.score([Exchange(r.context, r.reply) for own in written for r in own])
        signs = [1 if each.higher_is_better else -1 for each in scorers.scorers.values()]
        standard = signs * (scores - people.mean(0)) / people.std(0).clip(min=1e-6)
        pairs, ends = [], np.cumsum(list(map(len, written)))
        for (draft, *samples), own in zip(written, np.split(standard, ends[:-1]), strict=True):
            if places := best_and_worst(own[0], own[1:]):
                chosen, rejected = (samples[place].completion.message for place in places)
                pairs.append(Preference(draft.query.prompt, chosen, rejected))
        return pairs


def drafts_and_samples(
    setup: Setup, queries: Sequence[Query], samples: int, temperature: float
) -> list[list[Reply]]:
    """For each query, the greedy draft, and then those of its samples that have no fault."""
    rules, sampler = learnt_rules(setup.conversations), setup.sampler
    limit = min(usual_length(setup.examples), position_limit(sampler.model.config) // 2)
    seed = int(torch.randint(2**31, ()))

    def replies(asked: Sequence[Query], temperature: float) -> list[Reply]:
        decoding = Decoding(max_new_tokens=limit, temperature=temperature, seed=seed)
        written = sampler.complete([query.prompt for query in asked], decoding, show=True)
        return list(map(Reply.of, asked, written))

    written = [[draft] for draft in replies(queries, 0)]
    sampled = replies([query for query in queries for _ in range(samples)], temperature)
    for place, sample in enumerate(sampled):
        if sample.reply.strip() and not any(rules.faults(sample)):
            written[place // samples].append(sample)
    return written


def best_and_worst(draft: np.ndarray, samples: np.ndarray) -> tuple[int, int] | None:
    """The router: of the attributes in which the samples differ, the draft's lowest.

    `draft` is [attributes] and `samples` is [samples, attributes], in standard scores.
    """
    differ = (samples != samples[:1]).any(0)
    if not differ.any():
        return None
    scores = samples[:, np.where(differ, draft, np.inf).argmin()]
    return int(scores.argmax()), int(scores.argmin())
