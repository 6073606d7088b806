"""The hierarchical recurrent encoder-decoder (Serban et al. 2016) as a `transformers` model."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence
from transformers import (
    AutoConfig,
    AutoModelForSeq2SeqLM,
    GenerationMixin,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.modeling_outputs import BaseModelOutput, Seq2SeqLMOutput


class HredConfig(PreTrainedConfig):
    model_type = "wellspoken-hred"

    vocab_size: int = 8000
    hidden_size: int = 300
    max_position_embeddings: int = 128
    dropout: float = 0.1
    pad_token_id: int = 0
    eos_token_id: int = 1
    decoder_start_token_id: int = 1
    is_encoder_decoder: bool = True
    use_cache: bool = False


class HredEncoder(nn.Module):
    """Reads each turn in both directions, then the turns in order. An end token closes a turn."""

    main_input_name = "input_ids"

    def __init__(self, config: HredConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.end_of_turn = config.eos_token_id
        self.embeddings = nn.Embedding(config.vocab_size, width)
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.dropout)
        self.words = nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.turns = nn.GRU(2 * width, width, batch_first=True)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.dropout(self.norm(self.embeddings(tokens)))

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, **_: Any
    ) -> BaseModelOutput:
        """Each token's state is the conversation's state after that token's turn."""
        real = torch.ones_like(input_ids).bool() if attention_mask is None else attention_mask > 0
        ends = (input_ids == self.end_of_turn) & real
        turn_of = ends.cumsum(1) - ends.long()
        most_turns = int(turn_of[real].max()) + 1
        rows = torch.arange(len(input_ids), device=input_ids.device)[:, None]

        slots, lengths = (rows * most_turns + turn_of)[real].unique_consecutive(return_counts=True)
        turns = input_ids.new_zeros(len(slots), int(lengths.max()))
        is_word = torch.arange(turns.shape[1], device=turns.device) < lengths[:, None]
        turns[is_word] = input_ids[real]
        packed = pack_padded_sequence(self.embed(turns), lengths.cpu(), True, enforce_sorted=False)
        read = torch.cat(self.words(packed)[1].unbind(), dim=-1)

        grid = read.new_zeros(len(input_ids) * most_turns, read.shape[1]).index_copy(0, slots, read)
        states = self.turns(grid.view(len(input_ids), most_turns, -1))[0]
        return BaseModelOutput(last_hidden_state=states[rows, turn_of.clamp(max=most_turns - 1)])


class Hred(PreTrainedModel, GenerationMixin):
    config: HredConfig

    def __init__(self, config: HredConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.encoder = HredEncoder(config)
        self.decoder = nn.GRU(2 * width, width, batch_first=True)
        self.output_norm = nn.LayerNorm(width)
        self.lm_head = nn.Linear(width, config.vocab_size)
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.embeddings

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: BaseModelOutput | None = None,
        **_: Any,
    ) -> Seq2SeqLMOutput:
        assert decoder_input_ids is not None
        encoded: Any = (encoder_outputs or self.encoder(input_ids, attention_mask))[0]
        last = -1 if attention_mask is None else attention_mask.sum(1) - 1
        context = encoded[torch.arange(len(encoded), device=encoded.device), last]
        words = self.encoder.embed(decoder_input_ids)
        fed = torch.cat([words, context[:, None].expand_as(words)], dim=-1)
        states = self.decoder(fed, context[None].to(fed.dtype).contiguous())[0]
        logits = self.lm_head(self.encoder.dropout(self.output_norm(states)))
        return Seq2SeqLMOutput(logits=logits, encoder_last_hidden_state=encoded)

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False


AutoConfig.register(HredConfig.model_type, HredConfig)
AutoModelForSeq2SeqLM.register(HredConfig, Hred)
