"""Whether a source entails or contradicts a claim. Importing this imports torch."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from wellspoken.cache import DiskCache
from wellspoken.judges.cache import fingerprint
from wellspoken.models.hardware import best_device, dtype_of
from wellspoken.terminal import track, without_transformers_bars

_LONGEST, _PAIRS_AT_ONCE = 160, 16  # Tokens of a pair, and pairs.


class Entailment:
    """A cross-encoder trained on natural language inference. Loading may raise an OSError."""

    def __init__(self, name: str) -> None:
        with without_transformers_bars():
            self._tokenizer = AutoTokenizer.from_pretrained(name)
            model = AutoModelForSequenceClassification.from_pretrained(name, dtype=dtype_of("auto"))
        self._columns = [model.config.label2id[each] for each in ("entailment", "contradiction")]
        self._cache = DiskCache("entailments", fingerprint(model))
        self._model = model.to(best_device()).eval()

    def read(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """For each (source, claim), the chances of entailment and of contradiction: [pairs, 2]."""
        stored = self._cache.read(map(repr, pairs))
        new = {pair for pair in pairs if repr(pair) not in stored}
        by_length = sorted(new, key=lambda pair: (len(repr(pair)), pair))
        for start in track(range(0, len(new), _PAIRS_AT_ONCE), "Checking claims", "batches"):
            chunk = by_length[start : start + _PAIRS_AT_ONCE]
            rows = zip(chunk, self._chances(chunk), strict=True)
            read = {repr(pair): row.tobytes() for pair, row in rows}
            self._cache.write(read)
            stored |= read
        return np.frombuffer(b"".join(stored[repr(p)] for p in pairs), np.float32).reshape(-1, 2)

    @torch.inference_mode()
    def _chances(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        options = {"truncation": True, "max_length": _LONGEST, "return_tensors": "pt"}
        inputs = self._tokenizer(list(pairs), padding=True, **options).to(self._model.device)
        with torch.autocast(self._model.device.type, enabled=False):
            logits = self._model(**inputs).logits
        return np.asarray(logits.float().softmax(-1)[:, self._columns].cpu())
