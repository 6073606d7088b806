"""The paper's two models, untrained, with a vocabulary learnt from the user's conversations."""

from collections.abc import Callable, Sequence
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PegasusConfig, PegasusForConditionalGeneration, PreTrainedTokenizerFast

from wellspoken.data.conversation import Conversation
from wellspoken.rendering.chat_template import IN_ORDER, LATEST_FIRST
from wellspoken.research.hred import Hred, HredConfig
from wellspoken.text.vectors import load_vectors
from wellspoken.text.vectors.embedding_table import seed_embeddings

VOCABULARY_SIZE = 8000
WIDTH = 300
POSITIONS = 128

_PAD, _END = "<pad>", "</s>"
_SPECIAL_IDS: dict[str, Any] = {"pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 1}


def _transformer(vocabulary_size: int, positions: int) -> Any:
    # Pegasus is the stock encoder-decoder with pre-norm layers and sinusoidal positions.
    sizes: dict[str, Any] = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in {"layers": 2, "attention_heads": 2, "ffn_dim": 4 * WIDTH}.items()
    }
    config = PegasusConfig(
        vocab_size=vocabulary_size,
        d_model=WIDTH,
        max_position_embeddings=positions,
        scale_embedding=True,
        activation_function="relu",
        forced_eos_token_id=None,
        **sizes,
        **_SPECIAL_IDS,
    )
    return PegasusForConditionalGeneration(config)


def _hred(vocabulary_size: int, positions: int) -> Any:
    sizes: dict[str, Any] = {"hidden_size": WIDTH, "max_position_embeddings": positions}
    return Hred(HredConfig(vocab_size=vocabulary_size, **sizes, **_SPECIAL_IDS))


_MODELS: dict[str, tuple[Callable[[int, int], Any], str]] = {
    "transformer": (_transformer, LATEST_FIRST),
    "hred": (_hred, IN_ORDER),
}


def build(
    name: str, conversations: Sequence[Conversation], vectors: str, positions: int
) -> tuple[Any, Any]:
    """A new model and its tokenizer. The embeddings start from the word vectors named."""
    tokenizer = learn_vocabulary(name, conversations)
    model = _MODELS[name][0](len(tokenizer), positions)
    tokenizer.model_max_length = positions
    pieces = [tokenizer.decode([token]).strip().lower() for token in range(len(tokenizer))]
    seed_embeddings(model.get_input_embeddings().weight, load_vectors(vectors).embed_words(pieces))
    return model, tokenizer


def learn_vocabulary(name: str, conversations: Sequence[Conversation]) -> Any:
    # Byte-level pieces leave no word unknown, in any script.
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    pieces.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY_SIZE,
        special_tokens=[_PAD, _END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    pieces.train_from_iterator((t.content for c in conversations for t in c.turns), trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=pieces,
        pad_token=_PAD,
        eos_token=_END,
        chat_template=_MODELS[name][1],
        model_input_names=["input_ids", "attention_mask"],
    )
