"""The configurations of real models, for benchmarks that need none of their weights."""

from transformers import LlamaConfig

_KEYS = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
_KEYS += ("num_key_value_heads", "vocab_size", "tie_word_embeddings")
SHAPES = {
    "SmolLM2-135M": (576, 1536, 30, 9, 3, 49152, True),
    "SmolLM2-360M": (960, 2560, 32, 15, 5, 49152, True),
    "SmolLM2-1.7B": (2048, 8192, 24, 32, 32, 49152, True),
    "Llama-3.2-3B": (3072, 8192, 28, 24, 8, 128256, True),
    "Llama-3.1-8B": (4096, 14336, 32, 32, 8, 128256, False),
}
TINY = (32, 64, 2, 2, 1, 1024, True)


def config_of(shape, **more):
    return LlamaConfig(**dict(zip(_KEYS, shape, strict=True)), **more)
