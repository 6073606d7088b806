"""A sentence-transformer's vectors and token states, and the cache that keeps its vectors."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import torch
from cachetools import LRUCache
from torch.nn.functional import normalize

from wellspoken.cache import DiskCache
from wellspoken.choices import chosen_device
from wellspoken.errors import MissingModel
from wellspoken.terminal import progress_bar, track, without_transformers_bars

_CHARACTERS_READ = 100_000
_TEXTS_AT_ONCE, _RECENT_TEXTS = 1024, 16_384


class TextStates(NamedTuple):
    """At half precision."""

    tokens: torch.Tensor  # [tokens, width], of the last layer
    # [3 · width]: the unit mean of the first, middle and last layer. The last one ignores style.
    layer_means: torch.Tensor


class SentenceEncoder:
    """Unit vectors, computed once for each distinct text and then kept on disk."""

    def __init__(self, name: str, stores: bool = True) -> None:
        """Unless it `stores` them, new vectors are kept only for a while, in this process."""
        from sentence_transformers import SentenceTransformer  # Slow to import.

        device = chosen_device()
        try:
            with without_transformers_bars():
                self._model = SentenceTransformer(name, device=device)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise MissingModel(
                f"Cannot load the vectors {name!r} ({cause}).",
                "Give a sentence-transformer's name or folder, or a GloVe text file.",
            ) from error
        self.width = len(self._encode(["width"])[0])
        self._cache = VectorCache(_fingerprint(self._model), stores)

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
            layers = model.eval()(**inputs, output_hidden_states=True).hidden_states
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

    def _tokenized(self, texts: list[str], longest: int) -> Any:
        options = {"truncation": True, "max_length": longest, "return_tensors": "pt"}
        return self._model.tokenizer(texts, padding=True, **options)

    def _encode(self, texts: list[str]) -> np.ndarray:
        # The model reads only the start, but its tokenizer would work through all of it.
        texts = [text[:_CHARACTERS_READ] for text in texts]
        batch_size = 32 if self._model.device.type == "cpu" else 256
        # A caller's autocast would put other numbers under the same keys of the cache.
        with torch.autocast(self._model.device.type, enabled=False):
            vectors = self._model.encode(
                texts, batch_size=batch_size, normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors)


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
