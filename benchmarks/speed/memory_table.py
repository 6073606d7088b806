"""The memory of each size of model, worked out from its configuration. Prints a Markdown table.

Weights, gradients and optimiser state are exact counts. OVERHEAD is for a pass of 4,096 tokens
with gradient checkpointing, the program itself and the default's judge, and is an estimate.
"""

from shapes import SHAPES, config_of

from wellspoken.training.memory_estimate import ModelSize
from wellspoken.training.recipes import make_config

WAYS = ({}, {"lora": True}, {"lora": True, "quantize": "4bit"})
TOKENS, FIXED = 4096, 1.5e9


def overhead(config):
    """Each layer's input, and one layer at work, in float32."""
    layer = 12 * config.hidden_size + 6 * config.intermediate_size
    return FIXED + 4 * TOKENS * (config.num_hidden_layers * config.hidden_size + layer)


if __name__ == "__main__":
    print("| Model | All weights | `--lora` | `--lora --quantize 4bit` |\n|---|---|---|---|")
    for name, shape in SHAPES.items():
        config = config_of(shape, dtype="bfloat16")
        # As large as bfloat16, and counted as on a GPU even where there is none.
        recipes = (make_config(None, {"model": name, "precision": "float16"} | way) for way in WAYS)
        cells = (ModelSize.of(config).weight_bytes(each) + overhead(config) for each in recipes)
        print(f"| {name} | {' | '.join(f'{cell / 1e9:.1f}' for cell in cells)} |")
