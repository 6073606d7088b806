"""People's past replies, searched by the trained selector and by what they answered."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import csr_matrix, hstack, vstack
from sklearn.preprocessing import normalize
from torch import Tensor

from wellspoken.data import Message
from wellspoken.data.characters import character_key
from wellspoken.judges.selector.features import Contexts, Texts, encode_contexts, encode_texts
from wellspoken.judges.selector.network import DualEncoder, Keys, products
from wellspoken.text.vectors.encoder import SentenceEncoder

_SHORTLIST, _RECALLED, _AT_ONCE = 512, 48, 2048
# Nats, beside the selector's, for a past prompt whose last message means the same, and for one
# with the same words throughout. They best predicted people's replies in validation chats.
_SAME_MEANING, _SAME_WORDS = 4.5, 14.0
_SPARSE_PARTS = ("data", "indices", "indptr")


class PastReply(NamedTuple):
    text: str  # With a blank for each detail of its own customer's.
    conversation: str  # Its id.
    character: str | None = None  # In a cast, the `character_key` of who said it.


class Recall(NamedTuple):
    """The replies that best fit one prompt, the best first."""

    replies: list[PastReply]
    weights: np.ndarray  # [replies]: the chance that each is the one to give. They add up to 1.
    likeness: np.ndarray  # [replies]: the cosine between what each answered and what is asked now.
    context: Contexts


@dataclass
class ReplyIndex:
    """The search is exact. Vectors are kept at half precision."""

    encoder: SentenceEncoder
    network: DualEncoder
    replies: Sequence[PastReply]
    keys: Keys
    asked: Tensor  # [replies, width]: the meaning of the message that each answered
    prompt_words: csr_matrix  # [replies, BUCKETS]: TF-IDF

    @classmethod
    @torch.no_grad()
    @torch.autocast("cpu", enabled=False)
    def build(
        cls,
        encoder: SentenceEncoder,
        network: DualEncoder,
        replies: Sequence[PastReply],
        prompts: Sequence[Sequence[Message]],
    ) -> Self:
        parts = []
        for start in range(0, len(replies), _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            keys = network.keys(encode_texts(encoder, [each.text for each in replies[rows]]))
            contexts = encode_contexts(encoder, prompts[rows])
            vectors = keys.towers, keys.meanings, torch.from_numpy(contexts.meanings[:, 0])
            parts.append((*(v.half() for v in vectors), keys.words, _tf_idf(contexts, network)))
        *dense, words, prompt_words = zip(*parts, strict=True)
        towers, meanings, asked = map(torch.cat, dense)
        keys = Keys(towers, meanings, hstack(words, "csr"))
        return cls(encoder, network, replies, keys, asked, vstack(prompt_words, "csr"))

    @torch.no_grad()
    @torch.autocast("cpu", enabled=False)
    def recall(self, messages: Sequence[Message], without: str | None = None) -> Recall:
        """A character recalls only their own lines.

        `without` is the id of a conversation to leave out, unless there is no other.
        """
        context = encode_contexts(self.encoder, [messages])
        likeness = products(torch.from_numpy(context.meanings[:, 0]), self.asked)[0]
        first = self.network.score(context, self.keys)[0] + _SAME_MEANING * likeness
        rows = self._lines_of.get(character_key(messages), torch.arange(len(first)))
        scores, best = first[rows].topk(min(_SHORTLIST, len(rows)))
        rows = rows[best]
        shared = self.prompt_words[rows.numpy()] @ _tf_idf(context, self.network).toarray()[0]
        is_own = torch.tensor([self.replies[row].conversation == without for row in rows.tolist()])
        scores += _SAME_WORDS * torch.from_numpy(shared) - 1e4 * is_own
        scores, best = scores.topk(min(_RECALLED, len(scores)))
        rows = rows[best]
        replies = [self.replies[row] for row in rows.tolist()]
        return Recall(replies, scores.softmax(0).numpy(), likeness[rows].numpy(), context)

    @torch.no_grad()
    @torch.autocast("cpu", enabled=False)
    def fit(self, recall: Recall, texts: Texts) -> np.ndarray:
        """[texts]: the selector's score of each after the recall's prompt, in nats."""
        return self.network(recall.context, texts)[0].numpy()

    @cached_property
    def _lines_of(self) -> dict[str, Tensor]:
        return {
            name: torch.tensor([row for row, e in enumerate(self.replies) if e.character == name])
            for name in filter(None, {each.character for each in self.replies})
        }

    def tensors(self) -> dict[str, Tensor]:
        named = {f"network.{name}": each for name, each in self.network.state_dict().items()}
        for name, matrix in (("words", self.keys.words), ("prompt_words", self.prompt_words)):
            named |= {f"{name}.{p}": torch.from_numpy(getattr(matrix, p)) for p in _SPARSE_PARTS}
        return named | {"towers": self.keys[0], "meanings": self.keys[1], "asked": self.asked}

    @classmethod
    def of_tensors(
        cls, encoder: SentenceEncoder, replies: Sequence[PastReply], named: dict[str, Tensor]
    ) -> Self:
        def sparse(name: str, *shape: int) -> csr_matrix:
            return csr_matrix(tuple(named[f"{name}.{p}"].numpy() for p in _SPARSE_PARTS), shape)

        weights = {k.removeprefix("network."): w for k, w in named.items() if "network." in k}
        network, count = DualEncoder.holding(weights), len(replies)
        keys = Keys(named["towers"], named["meanings"], sparse("words", len(network.idf), count))
        prompt_words = sparse("prompt_words", count, len(network.idf))
        return cls(encoder, network, replies, keys, named["asked"], prompt_words)


def _tf_idf(contexts: Contexts, network: DualEncoder) -> csr_matrix:
    """[contexts, BUCKETS], of unit length."""
    has = sum(contexts.words[1:], contexts.words[0]).sign()
    return normalize(has.multiply(network.idf.numpy()).tocsr())
