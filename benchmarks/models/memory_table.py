"""The memory of each size of model, worked out from its configuration. Prints a Markdown table.

Weights, gradients and optimiser state are exact counts. OVERHEAD is for a pass of 4,096 tokens
with gradient checkpointing, the program itself and the default's judge, and is an estimate.
"""

from transformers import LlamaConfig

from wellspoken.training.fitting import ModelSize
from wellspoken.training.recipe import make_recipe

# Width, feed-forward width, layers, heads, heads of keys, vocabulary, tied embeddings.
SHAPES = {
    "SmolLM2-135M": (576, 1536, 30, 9, 3, 49152, True),
    "SmolLM2-360M": (960, 2560, 32, 15, 5, 49152, True),
    "SmolLM2-1.7B": (2048, 8192, 24, 32, 32, 49152, True),
    "Llama-3.2-3B": (3072, 8192, 28, 24, 8, 128256, True),
    "Llama-3.1-8B": (4096, 14336, 32, 32, 8, 128256, False),
}
KEYS = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
KEYS += ("num_key_value_heads", "vocab_size", "tie_word_embeddings")
WAYS = ({}, {"lora": True}, {"lora": True, "quantize": "4bit"})
TOKENS, FIXED = 4096, 1.5e9


def overhead(config):
    """Each layer's input, and one layer at work, in float32."""
    layer = 12 * config.hidden_size + 6 * config.intermediate_size
    return FIXED + 4 * TOKENS * (config.num_hidden_layers * config.hidden_size + layer)


if __name__ == "__main__":
    print("| Model | All weights | `--lora` | `--lora --quantize 4bit` |\n|---|---|---|---|")
    for name, shape in SHAPES.items():
        config = LlamaConfig(**dict(zip(KEYS, shape, strict=True)), dtype="bfloat16")
        recipes = (
            make_recipe(None, {"model": name, "precision": "bfloat16"} | way) for way in WAYS
        )
        cells = (ModelSize.of(config).weight_bytes(each) + overhead(config) for each in recipes)
        print(f"| {name} | {' | '.join(f'{cell / 1e9:.1f}' for cell in cells)} |")
