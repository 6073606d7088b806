"""The margins: the person's token must beat each blander one by a margin.

While training, every token that is blander than the person's gets a head start in the logits, and
every token that is less bland a handicap. The weights learn to make up for both, so once those are
gone they lean the other way, in any server. The handicap is limited, so that a token which people
choose nine times in ten still wins, however bland.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from wellspoken.errors import InputError
from wellspoken.generation.repeats import continuations, marked, reply_so_far
from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.cross_entropy import token_loss
from wellspoken.rendering.batch import Batch
from wellspoken.rendering.examples import number_tokens, reply_tokens_of, tokens_met
from wellspoken.research.habits import Habits
from wellspoken.research.settings import AfterLikelihood, WeightedSettings
from wellspoken.text.words import is_content_word, words
from wellspoken.training.objective import NLL, Objective, Outcome, Progress, Setup, Stage

_LONGEST_HISTORY = 512
# Below these shares, rarer is no better: it would only reward slips of the tongue.
_RARE_CONTINUATION, _RARE_TOKEN = 5e-3, 1e-4


class MarginSettings(AfterLikelihood, WeightedSettings):
    likelihood_share: float = Field(0.0, ge=0, lt=1)
    strength: NonNegativeFloat = 1.0
    dropout: bool = False  # With it, the weights are sharper in use than the margins allowed for.

    # The margins, in nats.
    habit: NonNegativeFloat = 0.65
    frequency: NonNegativeFloat = 0.1
    repeat: NonNegativeFloat = 7.5
    echo: NonNegativeFloat = 4.0
    topic: NonNegativeFloat = 2.0
    stop: NonNegativeFloat = 0.6
    largest_handicap: NonNegativeFloat = 2.0

    def stages(self) -> list[Stage]:
        stage = Stage("wellspoken", partial(Margins, self), selects_by="margin_loss")
        return self.after_likelihood(stage)

    @classmethod
    def defaults(cls, from_scratch: bool) -> dict[str, Any]:
        # Under margins from its first update, a model is slow to learn to read its context.
        return {"likelihood_share": 0.8} if from_scratch else {}


class Margins(Objective):
    is_content: Tensor
    is_number: Tensor
    anywhere: Tensor

    def __init__(self, settings: MarginSettings, setup: Setup) -> None:
        super().__init__()
        self.settings, self.stop_token = settings, setup.renderer.stop_token
        setup.backbone.dropout = settings.dropout
        size, weights = setup.backbone.vocabulary_size, settings.weights
        self.habits = Habits(reply_tokens_of(setup.examples), size)
        met = tokens_met(setup.examples, setup.renderer)
        is_content, is_number = torch.zeros(2, size, dtype=torch.bool)
        is_number[number_tokens(met)] = True
        is_content[_whole_content_words(met, setup)] = True
        is_content &= ~is_number
        anywhere = torch.zeros(size)
        if weights.character and setup.character and len(setup.character.cast) > 1:
            raise InputError("The margins imitate one speaker. For a cast, use --objective ranked.")
        if setup.character is not None:
            texts = list(met.values())
            odds = setup.character.log_odds(texts) * [bool(words(text)) for text in texts]
            anywhere[list(met)] = -weights.character * torch.tensor(odds.clip(-2, 2)).float()
        anywhere[self.stop_token] = weights.informativeness * settings.stop
        self.register_buffer("is_content", is_content, persistent=False)
        self.register_buffer("is_number", is_number, persistent=False)
        self.register_buffer("anywhere", anywhere, persistent=False)

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        loss = token_loss(backbone, backbone(batch).tokens, batch.targets, margins=self.of(batch))
        sums = {"margin_loss": loss.cross_entropy, NLL: loss.without_margins}
        count = len(batch.targets)
        return Outcome(loss.total, {k: (v, count) for k, v in sums.items() if v is not None})

    def of(self, batch: Batch) -> Callable[[slice], Tensor]:
        """What to add to the logits, for any run of the batch's reply tokens: [run, vocabulary]."""
        history = batch.history(min(max(batch.tokens.shape[1], 2), _LONGEST_HISTORY))
        said = batch.said
        # A tool call must repeat itself and its context exactly, so it trains by likelihood.
        strength = self.settings.strength * ~batch.calls[batch.reply, None]

        def margins(rows: slice) -> Tensor:
            blandness = self.blandness(history[rows], said[rows])
            blandness -= blandness.gather(1, batch.targets[rows, None])
            return blandness.mul_(strength[rows]).clamp_(min=-self.settings.largest_handicap)

        return margins

    def blandness(self, history: Tensor, said: Tensor) -> Tensor:
        """How bland each token would be next, in nats, as [rows, vocabulary].

        `history` is [rows, length], and each row ends with `said` tokens of the reply.
        """
        settings, weights, size = self.settings, self.settings.weights, len(self.is_content)
        reply = reply_so_far(history, said)

        blandness = (
            self.habits(reply[:, -2:]).div_(_RARE_CONTINUATION).log1p_().mul_(settings.habit)
        )
        blandness += settings.frequency * (self.habits.unigram / _RARE_TOKEN).log1p()
        blandness *= weights.specificity

        repeats = marked(reply, size) & self.is_content
        # A number has to be copied exactly.
        echoes = marked(continuations(history, 3), size) & ~self.is_number
        echoes[:, self.stop_token] = False  # Ending as an earlier turn did repeats nothing.
        blandness.add_(repeats, alpha=weights.repetitiveness * settings.repeat)
        blandness.add_(echoes, alpha=weights.repetitiveness * settings.echo)

        on_topic = marked(history, size) & self.is_content & ~repeats
        blandness -= on_topic * (weights.relatedness * settings.topic)
        return blandness.add_(self.anywhere)


def _whole_content_words(texts: dict[int, str], setup: Setup) -> list[int]:
    """The tokens that are such a word on their own. A piece like "ing" may well come twice."""
    renderer = setup.renderer
    said = {
        word for each in setup.examples for word in words(renderer.text_of(each.tokens.tolist()))
    }
    return [
        token
        for token, text in texts.items()
        if text.lower() in said and is_content_word(text) and renderer.word(text)[-1:] == [token]
    ]
