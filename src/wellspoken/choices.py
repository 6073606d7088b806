"""Values of options that the command line lists without importing the code that acts on them."""

import os
from typing import Literal

from wellspoken.errors import unknown

Precision = Literal["auto", "float32", "bfloat16", "float16"]
ReplyPrecision = Literal[Precision, "int8"]
Quantization = Literal["4bit"]

DEFAULT_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_SIMILARITY_MODEL = "sentence-transformers/all-MiniLM-L12-v2"
FROM_SCRATCH = ("transformer", "hred")  # The paper's two small models.


def chosen_device() -> str | None:
    """None leaves it to torch. Among several GPUs, CUDA_VISIBLE_DEVICES chooses."""
    name = os.environ.get("WELLSPOKEN_DEVICE") or "auto"
    if name not in ("auto", "cpu"):
        raise unknown("WELLSPOKEN_DEVICE", name, ("auto", "cpu"))
    return None if name == "auto" else name
