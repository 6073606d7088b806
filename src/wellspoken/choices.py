"""Values of options that the command line lists without importing the code that acts on them."""

from typing import Literal

Precision = Literal["auto", "float32", "bfloat16", "float16"]
Quantization = Literal["4bit"]

DEFAULT_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_SIMILARITY_MODEL = "sentence-transformers/all-MiniLM-L12-v2"
FROM_SCRATCH = ("transformer", "hred")  # The paper's two small models.
