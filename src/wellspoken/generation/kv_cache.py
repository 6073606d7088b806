"""A model part-way through a batch of replies: its KV cache, in three layouts."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from wellspoken.models.backbone import decoder_start
from wellspoken.models.kernels.packing import Packing
from wellspoken.models.loading import rope_switch
from wellspoken.rendering.batch import NO_TOKEN, padded

Prompts = Sequence[Sequence[int]]

_CACHE_NAMES = ("cache", "past_key_values", "cache_params")  # Releases of `transformers` differ.
_LIVE_SHARE_OF_CACHE = 0.75


class KVCache:
    """Made by reading the prompts, and then advanced by a token in each row."""

    shares_openings = False  # What prompts have in common is read once...
    copies_openings = False  # ...but each row keeps a copy.
    logits: Tensor  # [rows, vocabulary]: for each row's next token
    reused: Sequence[
        int
    ] = ()  # For each prompt that came last, its tokens that were known already.

    def __init__(self, model: Any, prompts: Prompts) -> None:
        self.model = model
        self.cache: Any = None
        base = model.get_base_model() if hasattr(model, "get_base_model") else model
        self.accepted = signature(base.forward).parameters
        self.cache_name = next((name for name in _CACHE_NAMES if name in self.accepted), "cache")

    def advance(self, kept_rows: Tensor, chosen: Tensor) -> None:
        """Drop all other rows, and read one more token in each of these."""
        raise NotImplementedError

    def join(self, prompts: Prompts) -> None:
        """Add a row for each prompt. Only the layouts that reuse earlier prompts can."""
        raise NotImplementedError

    def _run(self, **inputs: Any) -> Tensor:
        output = self.model(**inputs, **{self.cache_name: self.cache}, use_cache=True)
        self.cache = next((output[name] for name in _CACHE_NAMES if name in output), None)
        return output.logits


class PackedCache(KVCache):
    """One cache for all rows, so that what prompts have in common is read and kept once."""

    shares_openings = True

    def __init__(self, model: Any, prompts: Prompts) -> None:
        super().__init__(model, prompts)
        tokens = padded(prompts).to(model.device)
        packing = Packing.of(tokens)
        rows, columns = (tokens != NO_TOKEN).nonzero(as_tuple=True)
        self.visible = tokens.new_zeros(len(tokens), len(packing.origin), dtype=torch.bool)
        self.visible[rows, packing.place[rows, columns]] = True
        last = packing.place.gather(1, self.visible.sum(1, keepdim=True) - 1)[:, 0]
        self.logits = self._run(**packing.inputs(), logits_to_keep=last)[0].float()

    def advance(self, kept_rows: Tensor, chosen: Tensor) -> None:
        visible = self.visible[kept_rows]
        live = visible.any(0).nonzero()[:, 0]
        if len(live) < _LIVE_SHARE_OF_CACHE * visible.shape[1]:
            visible = visible[:, live]
            for layer in self.cache.layers:
                layer.keys, layer.values = layer.keys[:, :, live], layer.values[:, :, live]
        own = torch.eye(len(chosen), dtype=torch.bool, device=chosen.device)
        self.visible = torch.cat([visible, own], dim=1)
        self.logits = self._run(
            input_ids=chosen[None],
            position_ids=visible.sum(1)[None],
            attention_mask=self.visible[None, None],
        )[0].float()


class PaddedCache(KVCache):
    """A row for each prompt, which suits most models."""

    def __init__(self, model: Any, prompts: Prompts) -> None:
        super().__init__(model, prompts)
        self.encoded: Any = None
        kinds = getattr(model.config.get_text_config(), "layer_types", None)
        self.attends = not kinds or not set(kinds) <= {"linear_attention", "mamba"}
        tokens = padded(prompts, left=not model.config.is_encoder_decoder).to(model.device)
        self.mask = (tokens != NO_TOKEN).long()
        self.tokens = tokens.clamp(min=0)
        if model.config.is_encoder_decoder:
            self.encoded = model.get_encoder()(input_ids=self.tokens, attention_mask=self.mask)[0]
            self.tokens = tokens.new_full((len(tokens), 1), decoder_start(model))
        self._read()

    def advance(self, kept_rows: Tensor, chosen: Tensor) -> None:
        if len(kept_rows) < len(self.tokens):
            self.tokens, self.mask = self.tokens[kept_rows], self.mask[kept_rows]
            if self.encoded is not None:
                self.encoded = self.encoded[kept_rows]
            if self.cache is not None:
                self.cache.reorder_cache(kept_rows)
        self.tokens = torch.cat([self.tokens, chosen[:, None]], dim=1)
        if self.encoded is None:
            self.mask = torch.cat([self.mask, torch.ones_like(chosen[:, None])], dim=1)
        if self.tokens.shape[1] - 1 == rope_switch(self.model.config):
            self.cache = None  # Its keys were turned at the rates for short texts.
        self._read()

    def _read(self) -> None:
        unread = self.tokens if self.cache is None else self.tokens[:, -1:]
        if self.encoded is not None:
            encoded = BaseModelOutput(last_hidden_state=self.encoded)
            inputs = {"decoder_input_ids": unread, "encoder_outputs": encoded}
        else:
            positions = (self.mask.cumsum(1) - 1).clamp(min=0)[:, -unread.shape[1] :]
            optional = {"position_ids": positions, "logits_to_keep": 1}
            inputs = {key: value for key, value in optional.items() if key in self.accepted}
            inputs["input_ids"] = unread
        # A state-space model's mask covers only the tokens that it is given.
        mask = self.mask if self.attends else self.mask[:, -unread.shape[1] :]
        self.logits = self._run(**inputs, attention_mask=mask)[:, -1].float()


class NoCache(KVCache):
    """Reads each row alone and whole at every step: slow, and right for any decoder-only model."""

    def __init__(self, model: Any, prompts: Prompts) -> None:
        super().__init__(model, prompts)
        self.rows = [torch.tensor(prompt, device=model.device) for prompt in prompts]
        self._read()

    def advance(self, kept_rows: Tensor, chosen: Tensor) -> None:
        pairs = zip(kept_rows.tolist(), chosen[:, None], strict=True)
        self.rows = [torch.cat([self.rows[row], token]) for row, token in pairs]
        self._read()

    def _read(self) -> None:
        last = {"logits_to_keep": 1} if "logits_to_keep" in self.accepted else {}
        outputs = (self.model(input_ids=row[None], use_cache=False, **last) for row in self.rows)
        self.logits = torch.stack([output.logits[0, -1] for output in outputs]).float()
