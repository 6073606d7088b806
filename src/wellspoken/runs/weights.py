"""Files of trained weights, in which each name starts with the part that it belongs to."""

from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor


def load_part(file: Path, part: str) -> dict[str, Tensor]:
    """The saved weights of one part, such as the `backbone` or the `objective`."""
    prefix = f"{part}."
    weights = load_file(file)
    return {key.removeprefix(prefix): w for key, w in weights.items() if key.startswith(prefix)}
