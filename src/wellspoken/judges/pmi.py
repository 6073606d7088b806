"""How much more a language model expects a reply once it has read the conversation."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from wellspoken.cache import DiskCache
from wellspoken.data import Message
from wellspoken.generation.reply import Reply
from wellspoken.judges.cache import fingerprint
from wellspoken.judges.spelling import standard_spelling
from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import best_device, computing_in
from wellspoken.models.kernels.int8_scorer import Int8Scorer, scores_in_int8
from wellspoken.models.likelihood import batch_of, token_log_probs
from wellspoken.models.loading import load_model, load_tokenizer
from wellspoken.terminal import progress_bar

# Most of the judge's time goes on these tokens.
_CONTEXT_TOKENS, _REPLY_TOKENS = 48, 40
_TOKENS_AT_ONCE = 640
_LABELS = {"user": "A:", "assistant": "B:"}

Tokens = tuple[int, ...]
_Pair = tuple[Tokens, Tokens]


class Pmi:
    """Pointwise mutual information (PMI): log p(reply | context) - log p(reply), in nats.

    A stock phrase is as likely without the context as with it, and so gains nothing.
    """

    def __init__(self, name: str) -> None:
        self._tokenizer, self._device = load_tokenizer(name), best_device()
        self._read: Callable[[Sequence[Tokens], Sequence[Tokens]], Tensor]
        with computing_in(torch.float32, self._device):
            model = load_model(name).to(self._device)
            if in_int8 := scores_in_int8(model):
                self._read = Int8Scorer(model).log_probs
            else:
                self._read = partial(_log_probs, Backbone(model, fused=True).eval())
        precision = "int8" if in_int8 else "float32"
        self._cache = DiskCache("likelihoods", f"{fingerprint(model)}-{precision}")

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
        new = [pair for pair in pairs if repr(pair) not in stored]
        # A caller's autocast would put other numbers under the same keys.
        in_float32 = computing_in(torch.float32, self._device)
        with in_float32, progress_bar("Judging", len(new), "readings") as bar:
            for chunk in _batches(new):
                prompts, texts = zip(*chunk, strict=True)
                parts = self._read(prompts, texts).cpu().split(list(map(len, texts)))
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


def _batches(pairs: Sequence[_Pair]) -> Iterator[list[_Pair]]:
    """Of like length. Pairs with one prompt stay together, as a batch reads it only once."""
    longest = {p: len(p + text) for p, text in sorted(pairs, key=lambda pair: len(pair[1]))}
    batch, tokens = list[_Pair](), 0
    for prompt, text in sorted(pairs, key=lambda p: (longest[p[0]], p[0], len(p[1]), p[1])):
        tokens += len(text) + (0 if batch and batch[-1][0] == prompt else len(prompt))
        batch.append((prompt, text))
        if tokens >= _TOKENS_AT_ONCE:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


def _log_probs(backbone: Backbone, prompts: Sequence[Tokens], texts: Sequence[Tokens]) -> Tensor:
    return token_log_probs(backbone, batch_of(backbone, prompts, texts))


def _without_copying(gains: np.ndarray, prompt: Tokens, text: Tokens) -> np.ndarray:
    """A language model expects what it has just read, so a copied pair of tokens gains nothing."""
    just_read = set(pairwise(prompt))
    is_copied = [False, *(pair in just_read for pair in pairwise(text))]
    return np.where(is_copied, np.minimum(gains, 0), gains)
