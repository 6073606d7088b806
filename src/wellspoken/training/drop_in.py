"""An objective for people who keep their own Trainer or loop."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.data import ReadOptions, Source, read_corpus
from wellspoken.errors import InputError
from wellspoken.models.backbone import Backbone
from wellspoken.models.loading import example_length
from wellspoken.rendering.batch import Batch, collate
from wellspoken.rendering.chat_template import ensure_template
from wellspoken.rendering.examples import Example
from wellspoken.rendering.renderer import Renderer
from wellspoken.rendering.template_patches import extend_template
from wellspoken.training.objective import Progress, Setup
from wellspoken.training.preparation import prepare
from wellspoken.training.recipes import make_config


class WithObjective(nn.Module):
    """`model` with an objective's loss and heads. Training this trains `model` in place.

    Draw batches from `.examples` with `.collate`; calling the module on one gives `{"loss": ...}`,
    a mean over reply tokens. `total_batches` is how many this process will train on, and places
    the end of the warm-up. Of an objective with several stages this is the last, which expects
    a model that is already fine-tuned. The data is redacted as `train` redacts it.
    """

    batches_seen: Tensor

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        data: Source,
        *,
        total_batches: int,
        objective: str,
        settings: Mapping[str, Any] | None = None,
        max_length: int | None = None,
        vectors: str = DEFAULT_VECTORS,
        read_options: ReadOptions | None = None,
    ) -> None:
        super().__init__()
        options = {"model": "given", "objective": objective, "settings": settings}
        chosen = make_config(None, options).objective_settings
        corpus = read_corpus(data, (read_options or ReadOptions()).over({"redact": "auto"}))
        corpus.announce()
        conversations = corpus.conversations
        ensure_template(tokenizer)
        extend_template(tokenizer, conversations)
        renderer = Renderer(tokenizer, model.config.is_encoder_decoder)
        longest = example_length(max_length, model.config)
        if chosen.needs_encoder or any(stage.side_model for stage in chosen.stages()):
            raise InputError(f"{objective} trains more than the model. Use wellspoken.train.")
        if not chosen.stages():
            raise InputError(f"{objective} replies between its stages. Use wellspoken.train.")
        prepared = prepare(conversations, [], renderer, chosen, longest, vectors)
        stage = chosen.stages()[-1]
        self.examples = list(stage.examples(prepared.train, seed=0))
        self.backbone = Backbone(model)
        setup = Setup(self.backbone, renderer, prepared.train.examples, prepared.pairs, vectors)
        self.objective = stage.build(setup)
        self.total_batches = total_batches
        self.register_buffer("batches_seen", torch.tensor(0))
        self.register_state_dict_post_hook(_untie)
        self.to(self.backbone.device)

    @staticmethod
    def collate(examples: list[Example]) -> dict[str, Batch]:
        return {"batch": collate(examples)}

    def forward(self, batch: Batch, return_loss: bool = True) -> dict[str, Tensor]:
        """`return_loss` tells a Trainer that there is a loss although there are no labels."""
        progress = Progress(int(self.batches_seen), self.total_batches)
        outcome = self.objective(self.backbone, batch.to(self.backbone.device), progress)
        self.batches_seen += self.training
        return {"loss": outcome.loss / len(batch.targets)}


def _untie(_: nn.Module, state: dict[str, Tensor], *__: Any) -> None:
    """A Trainer saves with safetensors, which refuses weights that share memory."""
    seen = set()
    for name, tensor in state.items():
        if tensor.data_ptr() in seen:
            state[name] = tensor.clone()
        seen.add(tensor.data_ptr())
