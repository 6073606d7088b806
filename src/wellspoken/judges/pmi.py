"""How much more a language model expects a reply once it has read the conversation."""

from collections.abc import Sequence
from hashlib import sha256
from itertools import pairwise

import numpy as np
import torch

from wellspoken.cache import DiskCache
from wellspoken.data import Message
from wellspoken.generation.reply import Reply
from wellspoken.judges.spelling import standard_spelling
from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import best_device, computing_in
from wellspoken.models.likelihood import batch_of, token_log_probs
from wellspoken.models.loading import load_model, load_tokenizer
from wellspoken.terminal import progress_bar

# Nearly all of the judge's time goes on these tokens.
_CONTEXT_TOKENS, _REPLY_TOKENS = 48, 40
_PAIRS_AT_ONCE = 12
_LABELS = {"user": "A:", "assistant": "B:"}

Tokens = tuple[int, ...]
_Pair = tuple[Tokens, Tokens]


class Pmi:
    """Pointwise mutual information (PMI): log p(reply | context) - log p(reply), in nats.

    A stock phrase is as likely without the context as with it, and so gains nothing.
    """

    def __init__(self, model: str) -> None:
        self._tokenizer = load_tokenizer(model)
        with computing_in(torch.float32, best_device()):
            self._backbone = Backbone(load_model(model).to(best_device()), fused=True).eval()
        self._cache = DiskCache("likelihoods", f"{_fingerprint(self._backbone)}-float32")

    def gains(self, replies: Sequence[Reply]) -> list[np.ndarray]:
        """The PMI of each reply, as [tokens]. A long reply's end is not read."""
        texts = [self._encode(f" {standard_spelling(r.reply)}")[:_REPLY_TOKENS] for r in replies]
        pairs = list(zip([self._prompt(reply.messages) for reply in replies], texts, strict=True))
        bare = self._prompt(())
        read = self._log_probs({*pairs, *((bare, text) for text in texts)})
        return [
            _without_copying(read[prompt, text] - read[bare, text], prompt, text)
            for prompt, text in pairs
        ]

    @torch.inference_mode()
    def _log_probs(self, pairs: set[_Pair]) -> dict[_Pair, np.ndarray]:
        """Of each token of each (prompt, text). Each pair is read once, and then kept on disk."""
        stored = self._cache.read(map(repr, pairs))
        # Sorted, pairs with a common opening share a batch, which reads that opening once.
        new = sorted(pair for pair in pairs if repr(pair) not in stored)
        # A caller's autocast would put other numbers under the same keys.
        in_float32 = computing_in(torch.float32, self._backbone.device)
        with in_float32, progress_bar("Judging", len(new), "readings") as bar:
            for start in range(0, len(new), _PAIRS_AT_ONCE):
                chunk = new[start : start + _PAIRS_AT_ONCE]
                batch = batch_of(self._backbone, [p for p, _ in chunk], [t for _, t in chunk])
                parts = token_log_probs(self._backbone, batch).cpu().split(batch.length.tolist())
                read = {repr(p): v.numpy().tobytes() for p, v in zip(chunk, parts, strict=True)}
                self._cache.write(read)
                stored |= read
                bar.update(len(chunk))
        return {pair: np.frombuffer(stored[repr(pair)], np.float32) for pair in pairs}

    def _prompt(self, messages: Sequence[Message]) -> Tokens:
        """The last messages as a script. A base model reads that better than a chat template."""
        script: Tokens = ()
        for message in reversed([message for message in messages if message.is_spoken]):
            label = self._encode(_LABELS[message.role])
            line = self._encode(f" {standard_spelling(message.content)}\n")
            room = _CONTEXT_TOKENS - len(script) - len(label)
            if script and len(line) > room:
                break
            script = label + line[-room:] + script
        return self._encode("Dialogue:\n") + script + self._encode(_LABELS["assistant"])

    def _encode(self, text: str) -> Tokens:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))


def _without_copying(gains: np.ndarray, prompt: Tokens, text: Tokens) -> np.ndarray:
    """A language model expects what it has just read, so a copied pair of tokens gains nothing."""
    just_read = set(pairwise(prompt))
    is_copied = [False, *(pair in just_read for pair in pairwise(text))]
    return np.where(is_copied, np.minimum(gains, 0), gains)


def _fingerprint(backbone: Backbone) -> str:
    """Identifies a model by the first of each layer's weights, which any training would move."""
    openings = (weights.detach().flatten()[:4096].cpu() for weights in backbone.parameters())
    return sha256(b"".join(each.numpy().tobytes() for each in openings)).hexdigest()[:32]
