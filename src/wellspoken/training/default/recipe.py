"""The default, `--objective ranked`, from top to bottom.

1. Supervised fine-tuning gives the plain model.
2. Where the data suits a memory, it is tried on validation chats. With documents, a short stage
   first trains with recalled text in the prompt. If the memory helps, the run ends here.
3. The plain model drafts a reply to each training prompt, and pairs are mined from the drafts.
4. It trains on the pairs by DPO, and on its drafts by distillation from a guide.
5. With a persona model, one more stage distils each character's voice.
6. Model selection keeps the result only if its replies are better than the plain model's.

In a run's logs and files, step 1 is called `likelihood`, step 2 `recall` and step 4 `contrast`.
"""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from wellspoken.training.default.guide import GuidedDpo, GuideSettings, guided_examples
from wellspoken.training.default.pair_mining import mine_pairs
from wellspoken.training.default.recall import recall_stage
from wellspoken.training.default.voice import VoiceSettings
from wellspoken.training.dpo import DEFAULT_BETA
from wellspoken.training.mle import Mle
from wellspoken.training.objective import Settings, Stage
from wellspoken.training.run import Run
from wellspoken.training.selection import Candidate


class RankedSettings(Settings, use_attribute_docstrings=True):
    # In small talk, readers prefer the replies of a model that has kept more of what it knew.
    learning_rate_factor: ClassVar[float] = 0.4
    can_remember: ClassVar[bool] = True
    has_reference: ClassVar[bool] = True
    with_persona: ClassVar[dict[str, Any] | None] = {"voice": {}}

    rounds: PositiveInt = 1
    """How many times the model drafts replies, and then learns from them."""
    round_share: PositiveFloat = 1.0
    """The share of the run's epochs or updates whose prompts a round answers, none twice."""
    prompts: PositiveInt = 5000
    """The most prompts in a round."""
    pace: PositiveFloat = 0.75
    """A round's learning rate, as a multiple of the run's. 0.25 for a model from scratch."""
    beta: PositiveFloat = DEFAULT_BETA
    """DPO's beta."""
    likelihood: NonNegativeFloat = 0.01
    """The weight of the chosen reply's negative log-likelihood, beside DPO's loss."""
    guide: GuideSettings = GuideSettings()
    strengths: list[PositiveFloat] = Field([0.5, 1.0], min_length=1)
    """How far from the plain weights toward the last round's each candidate lies."""
    voice: VoiceSettings | None = None

    def train(self, run: Run) -> Path:
        plain = weights = run.train(Stage("likelihood", lambda _: Mle()))

        if memory := run.remember():
            # Past replies are candidates anyway, and training on them alone has gained nothing.
            noted = run.train(recall_stage(memory), plain, epochs=1) if memory.passages else None
            if kept := run.try_memory(memory, plain, noted):
                return kept

        candidates = []
        for number in range(1, self.rounds + 1):
            name = f"contrast-{number}"
            pairs = run.find_pairs(name, weights, mine_pairs, self.round_share, self.prompts)
            if not pairs:
                continue
            dpo = Stage(
                name,
                partial(GuidedDpo, beta=self.beta, nll_weight=self.likelihood, guide=self.guide),
                learning_rate=self.pace,
                make_examples=partial(guided_examples, pairs),
                selects_after=1,  # Likelihood is best before DPO has acted, so keep the last.
            )
            weights = run.train(dpo, start=weights, epochs=1)
            strengths = self.strengths if number == self.rounds else [1.0]
            candidates += [Candidate(name, plain, weights, each) for each in strengths]

        if self.voice:
            voiced = run.train(self.voice.stage(), start=weights)
            candidates += [Candidate("voice", weights, voiced, s) for s in self.voice.strengths]

        return run.select(plain, candidates)

    @classmethod
    def defaults(cls, from_scratch: bool) -> dict[str, Any]:
        return {"pace": 0.25} if from_scratch else {}

    @property
    def needs_persona(self) -> bool:
        return self.voice is not None
