"""One interface for every kind of model: a batch in; context states, reply states, head out."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.modeling_layers import GradientCheckpointingLayer

from wellspoken.models.hardware import aligned, product_dtype
from wellspoken.models.kernels.attention import packs, try_packing
from wellspoken.models.kernels.fused_layers import fused_states, has_fused_layers
from wellspoken.models.kernels.packing import Packing, spread
from wellspoken.rendering.batch import Batch

_SMALLEST_GROUP, _MOST_GROUPS = 16, 4


@dataclass
class States:
    """A model's last hidden states for a batch."""

    batch: Batch
    sequence: Tensor  # [examples, length, context width]: what the context is read into
    tokens: Tensor  # [reply tokens, width]: the output head's input for each reply token

    @cached_property
    def context(self) -> Tensor:
        """The mean state before each reply, as [replies, context width]."""
        return self._mean_between(torch.zeros_like(self.batch.start), self.batch.start)

    @cached_property
    def last_turn(self) -> Tensor:
        """The same over the message that each reply answers, where its place is known."""
        first, end = self.batch.last_turn.unbind(1)
        return self._mean_between(first * (end > first), end.where(end > first, self.batch.start))

    @cached_property
    def reply(self) -> Tensor:
        """The mean of the states that predict each reply, as [replies, width]."""
        return self.mean_per_reply(self.tokens.float())

    def mean_per_reply(self, values: Tensor) -> Tensor:
        """[reply tokens, width] to [replies, width]."""
        sums = values.new_zeros(len(self.batch.row), values.shape[1])
        return sums.index_add(0, self.batch.reply, values) / self.batch.length[:, None]

    def _mean_between(self, first: Tensor, end: Tensor) -> Tensor:
        row = self.batch.row
        column = torch.arange(self.sequence.shape[1], device=row.device)
        # A row's replies are consecutive, so each gets a slot in one product per row.
        slot = torch.arange(len(row), device=row.device) - torch.searchsorted(row, row)
        slots = int(self.batch.on_host.row.bincount().max())
        weights = self.sequence.new_zeros(len(self.sequence), slots, len(column))
        weights[row, slot] = ((column >= first[:, None]) & (column < end[:, None])).to(weights)
        return (weights @ self.sequence)[row, slot].float() / (end - first)[:, None]


class Backbone(nn.Module):
    """A Hugging Face language model, stopped short of its logits.

    With `fused`, it may read the layers' weights without calling them, which sharding cannot allow.
    """

    def __init__(self, model: Any, fused: bool = False) -> None:
        super().__init__()
        self.model = model
        self.encoder_decoder = bool(model.config.is_encoder_decoder)
        self.vocabulary_size, self.width = model.get_output_embeddings().weight.shape
        self._body_output: Any = None
        self.context_width = self._context_width()
        self.head_is_linear = self._probe_head()
        try_packing(model)
        self.packs = packs(model)
        self.fused = fused
        self.dropout = True

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if mode and not self.dropout:
            _switch_off_dropout(self.model)
        return self

    @property
    def device(self) -> torch.device:
        return self.model.device

    def forward(self, batch: Batch) -> States:
        if self.encoder_decoder:
            return self._in_groups(batch)
        hidden = self._read(batch)
        return States(batch, hidden, hidden[batch.row[batch.reply], batch.position - 1])

    def logits(self, states: Tensor) -> Tensor:
        """[tokens, width] to [tokens, vocabulary], with any scaling or capping of the model's."""
        if not self.head_is_linear:
            return self._own_logits(states)
        dtype = product_dtype(states.device)
        weight, bias = self.linear_head()
        head = aligned(weight, dtype), None if bias is None else aligned(bias, dtype)
        return functional.linear(states.to(dtype), *head)[:, : len(weight)]

    def linear_head(self) -> tuple[Tensor, Tensor | None]:
        """The output layer's weight, [vocabulary, width], and any bias, [vocabulary]."""
        layer = self.model.get_output_embeddings()
        # BART's relatives keep their bias beside the layer.
        beside = getattr(self.model, "final_logits_bias", None)
        return layer.weight, getattr(layer, "bias", None) if beside is None else beside[0]

    def frozen_copy(self) -> "Backbone":
        """The model as it is now. Weights that do not train are shared, not copied."""
        shared = {id(weight): weight for weight in self.parameters() if not weight.requires_grad}
        return deepcopy(self, shared).requires_grad_(False).eval()

    def _read(self, batch: Batch) -> Tensor:
        if not self.packs:
            # Padding is on the right, where causal attention never looks, so no mask is needed.
            return self._run(input_ids=batch.tokens.clamp(min=0))[0]
        packing = Packing.of(batch.on_host.tokens).to(batch.tokens.device)
        if self.fused and has_fused_layers(self.model):
            return spread(fused_states(self.model, packing), packing.place)
        return spread(self._run(**packing.inputs())[0][0], packing.place)

    def _in_groups(self, batch: Batch) -> States:
        """Replies of like length apart. A CPU pays for padding, where a GPU pays for each call."""
        count = min(len(batch.row) // _SMALLEST_GROUP, _MOST_GROUPS) if batch.row.is_cpu else 1
        if count <= 1:
            return self.encode_and_decode(batch)
        group = batch.length.argsort(stable=True).argsort() * count // len(batch.row)
        parts = [self.encode_and_decode(batch.only(group == each)) for each in range(count)]
        missing = [int(batch.start.max()) - part.sequence.shape[1] for part in parts]
        contexts = torch.cat(
            [functional.pad(p.sequence, (0, 0, 0, n)) for p, n in zip(parts, missing, strict=True)]
        )
        tokens = torch.cat([part.tokens for part in parts])
        return States(batch, _ungrouped(contexts, group), _ungrouped(tokens, group[batch.reply]))

    def encode_and_decode(self, batch: Batch) -> States:
        source = batch.tokens[:, : int(batch.on_host.start.max())]
        is_context = torch.arange(source.shape[1], device=source.device) < batch.start[:, None]
        fed = source.new_zeros(len(source), int(batch.on_host.length.max()) + 1)
        fed[:, 0] = decoder_start(self.model)
        fed[batch.reply, batch.said + 1] = batch.targets
        hidden, output = self._run(
            input_ids=source * is_context,
            attention_mask=is_context.long(),
            decoder_input_ids=fed[:, :-1],
        )
        return States(batch, output.encoder_last_hidden_state, hidden[batch.reply, batch.said])

    def _run(self, **inputs: Any) -> tuple[Tensor, Any]:
        with self._head_given(None) as received:
            output = self.model(**inputs, use_cache=False)
        return received[0], output

    def _own_logits(self, states: Tensor) -> Tensor:
        with self._head_given(states[None]), self._body_skipped():
            return self.model(**self._one_token(), use_cache=False).logits[0]

    @contextmanager
    def _body_skipped(self) -> Iterator[None]:
        """The layers run for the first token ever. After that, a stand-in replays their output.

        Running them for each chunk of logits would be slow, and put sharded processes out of step.
        """
        body = self.model.get_decoder()
        if self.model.get_output_embeddings() in body.modules():
            yield
        elif self._body_output is None:
            with body.register_forward_hook(lambda *call: setattr(self, "_body_output", call[2])):
                yield
        else:
            name = next(name for name, part in self.model.named_modules() if part is body)
            self.model.set_submodule(name, _Replay(body, self._body_output))
            try:
                yield
            finally:
                self.model.set_submodule(name, body)

    @contextmanager
    def _head_given(self, substitute: Tensor | None) -> Iterator[list[Tensor]]:
        """Record what reaches the output layer, and hand it `substitute` or nothing instead."""
        received = []

        def swap(_: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
            received.append(arguments[0])
            return arguments[0][:, :0] if substitute is None else substitute

        with self.model.get_output_embeddings().register_forward_pre_hook(swap):
            yield received

    def _one_token(self) -> dict[str, Tensor]:
        token = torch.zeros(1, 1, dtype=torch.long, device=self.device)
        extra = {"decoder_input_ids": token} if self.encoder_decoder else {}
        return {"input_ids": token, "attention_mask": token + 1, **extra}

    @torch.no_grad()
    def _context_width(self) -> int:
        if not self.encoder_decoder:
            return self.width
        return self._run(**self._one_token())[1].encoder_last_hidden_state.shape[-1]

    @torch.no_grad()
    def _probe_head(self) -> bool:
        """Whether the logits are the output layer's weights and bias, and nothing more."""
        weight, bias = self.linear_head()
        # Large states, so that a soft cap shows.
        states = torch.linspace(-100, 100, 2 * self.width).view(2, -1).to(weight)
        layer = self.model.get_output_embeddings()
        # With trainable markers, `weight` is the table with their rows put in.
        plain = type(layer) is nn.Linear or hasattr(layer, "token_adapter")
        expected = functional.linear(states, weight, bias).float()
        tolerance = 8 * torch.finfo(weight.dtype).eps * float(expected.abs().max())
        return torch.allclose(self._own_logits(states).float(), expected, 0, tolerance) and plain


class _Replay(nn.Module):
    """Has the attributes of `body`, and gives `output` whatever it is called with."""

    def __init__(self, body: nn.Module, output: Any) -> None:
        super().__init__()
        self.body, self.output = body, output

    def forward(self, *_: Any, **__: Any) -> Any:
        return self.output

    def __getattr__(self, name: str) -> Any:
        body = super().__getattr__("body")
        return body if name == "body" else getattr(body, name)


def _switch_off_dropout(model: nn.Module) -> None:
    """Evaluation mode, except where cuDNN's backward pass and gradient checkpointing need more."""
    model.eval()
    for module in model.modules():
        if isinstance(module, nn.RNNBase):
            module.training = True
        elif isinstance(module, GradientCheckpointingLayer) and module.gradient_checkpointing:
            module.training = True
            # BART's relatives apply dropout by that same flag, at rates that the layer holds.
            for name, value in vars(module).items():
                if "drop" in name and isinstance(value, float):
                    setattr(module, name, 0.0)


def _ungrouped(values: Tensor, group: Tensor) -> Tensor:
    """Rows that were sorted by `group`, back in their first order."""
    return values.index_select(0, group.argsort(stable=True).argsort())


def decoder_start(model: Any) -> int:
    start = model.generation_config.decoder_start_token_id
    return model.config.decoder_start_token_id if start is None else start
