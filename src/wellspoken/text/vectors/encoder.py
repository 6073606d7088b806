"""A sentence-transformer's vectors and token states, and the cache that keeps its vectors."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from wellspoken.cache import DiskCache
from wellspoken.choices import chosen_device
from wellspoken.errors import MissingModel
from wellspoken.terminal import progress_bar, track, without_transformers_bars

_CHARACTERS_READ = 100_000
_TEXTS_AT_ONCE, _RECENT_TEXTS = 1024, 16_384
# In tokens: the most in a batch, and the padding that takes as long as one more call of the model.
_CPU_BATCH, _GPU_BATCH = (1024, 48), (32_768, 4096)


class TextStates(NamedTuple):
    """At half precision."""

    tokens: Tensor  # [tokens, width], of the last layer
    # [3 · width]: the unit mean of the first, middle and last layer. The last one ignores style.
    layer_means: Tensor


class SentenceEncoder:
    """Unit vectors, computed once for each distinct text and then kept on disk.

    A processor that has bfloat16 multiplies in it, which moves a cosine by about 0.0005.
    """

    def __init__(self, name: str, stores: bool = True) -> None:
        """Unless it `stores` them, new vectors are kept only for a while, in this process."""
        from sentence_transformers import SentenceTransformer  # Slow to import.

        device = chosen_device()
        try:
            with without_transformers_bars():
                self._model = SentenceTransformer(name, device=device).eval()
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise MissingModel(
                f"Cannot load the vectors {name!r} ({cause}).",
                "Give a sentence-transformer's name or folder, or a GloVe text file.",
            ) from error
        self._cache = VectorCache(_fingerprint(self._model), stores)
        self._device = self._model.device
        is_cpu = self._device.type == "cpu"
        self._in_bfloat16 = is_cpu and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        self._batch_limits = _CPU_BATCH if is_cpu else _GPU_BATCH
        for layer in self._model.modules():
            if self._in_bfloat16 and type(layer) is nn.Linear:
                layer.__class__ = _CastOnceLinear
        self.width = len(self._encode(["width"])[0])

    def embed_words(self, words: Sequence[str]) -> np.ndarray:
        return self.embed_sentences(words, {})

    def gather(self, utterances: Sequence[str]) -> dict[str, Any]:
        return {}

    def embed_sentences(self, texts: Sequence[str], statistics: dict[str, Any]) -> np.ndarray:
        distinct = [text for text in dict.fromkeys(texts) if text.strip()]
        found = self._cache.read(distinct)
        # Texts of like length share a batch, so that little of it is padding.
        missing = sorted((text for text in distinct if text not in found), key=len)
        with progress_bar("Embedding", len(missing), "texts") as bar:
            for start in range(0, len(missing), _TEXTS_AT_ONCE):
                chunk = missing[start : start + _TEXTS_AT_ONCE]
                found |= self._cache.write(chunk, self._encode(chunk))
                bar.update(len(chunk))
        embedded = np.zeros((len(texts), self.width), np.float32)
        for row, text in enumerate(texts):
            embedded[row] = found.get(text, 0)
        return embedded

    @torch.no_grad()
    def states(self, texts: Sequence[str], longest: int) -> list[TextStates]:
        """Of each text's first `longest` tokens."""
        model, states = self._model.transformers_model, {}
        assert model is not None
        shortest_first = sorted(dict.fromkeys(texts), key=len)
        for start in track(range(0, len(shortest_first), 64), "Reading lines", "batches"):
            chunk = shortest_first[start : start + 64]
            inputs = self._tokenized(chunk, longest).to(model.device)
            with self._precision():
                layers = model(**inputs, output_hidden_states=True).hidden_states
            present = inputs["attention_mask"].bool()
            sums = [(layers[n] * present[..., None]).sum(1) for n in (1, len(layers) // 2, -1)]
            means = torch.cat([normalize(each) for each in sums], dim=1).half().cpu()
            for text, last, mask, mean in zip(chunk, layers[-1], present, means, strict=True):
                states[text] = TextStates(last[mask].half().cpu(), mean)
        return [states[text] for text in texts]

    def pieces(self, text: str, longest: int) -> list[str]:
        """The word that each token is a piece of; nothing for a special token."""
        encoded = self._tokenized([text], longest)
        spans = (
            None if word is None else encoded.word_to_chars(word) for word in encoded.word_ids()
        )
        return [text[span.start : span.end].lower() if span else "" for span in spans]

    def _precision(self) -> torch.autocast:
        """Set either way: a caller's autocast would put other numbers under the cache's keys."""
        return torch.autocast(self._device.type, torch.bfloat16, enabled=self._in_bfloat16)

    def _tokenized(self, texts: list[str], longest: int) -> Any:
        options = {"truncation": True, "max_length": longest, "return_tensors": "pt"}
        return self._model.tokenizer(texts, padding=True, **options)

    @torch.inference_mode()
    def _encode(self, texts: list[str]) -> np.ndarray:
        """As the model's `encode`, whose checks take as long as embedding a short line does."""
        from sentence_transformers.util import batch_to_device

        model, vectors = self._model, dict[int, np.ndarray]()
        prompt = model.prompts.get(model.default_prompt_name or "")
        # The model reads only the start, but its tokenizer would work through all of it.
        texts = [text[:_CHARACTERS_READ] for text in texts]
        whole = model.preprocess(texts, prompt)
        mask = whole.get("attention_mask")
        lengths = [1] * len(texts) if mask is None else mask.sum(1).tolist()
        with self._precision():
            for rows in batches_by_length(lengths, *self._batch_limits):
                chunk = [texts[row] for row in rows]
                inputs = whole if chunk == texts else model.preprocess(chunk, prompt)
                outputs = model(batch_to_device(inputs, self._device))
                embedded = outputs["sentence_embedding"][:, : model.truncate_dim]
                vectors.update(zip(rows, normalize(embedded.float()).cpu().numpy(), strict=True))
        return np.stack([vectors[row] for row in range(len(texts))])


class _CastOnceLinear(nn.Linear):
    """Autocast would cast the weights anew for every call."""

    @cached_property
    def _narrow(self) -> tuple[Tensor, Tensor | None]:
        return self.weight.bfloat16(), None if self.bias is None else self.bias.bfloat16()

    def forward(self, inputs: Tensor) -> Tensor:
        if torch.is_autocast_enabled("cpu"):
            return linear(inputs, *self._narrow)
        return super().forward(inputs)


def batches_by_length(lengths: Sequence[int], tokens: int, padding: int) -> Iterator[list[int]]:
    """Places in `lengths`. A batch of several has at most so many `tokens` and such `padding`."""
    batch: list[int] = []
    filled = 0
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        size, filled = lengths[row] * (len(batch) + 1), filled + lengths[row]
        if batch and (size > tokens or size - filled > padding):
            yield sorted(batch)
            batch, filled = [], lengths[row]
        batch.append(row)
    if batch:
        yield sorted(batch)


class VectorCache:
    """One model's unit vectors, at half precision, under a hash of their text."""

    def __init__(self, model_fingerprint: str, stores: bool = True) -> None:
        self._disk, self._stores = DiskCache("vectors", model_fingerprint), stores
        self._recent: LRUCache[str, np.ndarray] = LRUCache(_RECENT_TEXTS)

    def read(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """The vectors of those `texts` that are stored."""
        found = {text: self._recent[text] for text in texts if text in self._recent}
        if missing := [text for text in texts if text not in found]:
            found |= {t: np.frombuffer(raw, "<f2") for t, raw in self._disk.read(missing).items()}
            self._recent.update(found)
        return found

    def write(self, texts: Sequence[str], vectors: np.ndarray) -> dict[str, np.ndarray]:
        """Store the vectors and return them as stored, so that a first run equals a second."""
        stored = dict(zip(texts, vectors.astype("<f2"), strict=True))
        self._recent.update(stored)
        if self._stores:
            self._disk.write({text: vector.tobytes() for text, vector in stored.items()})
        return stored


def _fingerprint(model: Any) -> str:
    """Identifies a model by what it is: a name or a folder can come to hold other weights."""
    digest = sha256(f"{model} {model.max_seq_length}".encode())
    for weights in model.state_dict().values():
        digest.update(weights.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:32]
