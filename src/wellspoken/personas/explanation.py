"""Which lines and words a decision rested on."""

from typing import Any

import numpy as np
import torch

from wellspoken.personas.data.bags import Bag
from wellspoken.personas.model import Model
from wellspoken.personas.network.evidence import parts_of
from wellspoken.personas.network.lexical import terms

_WORDS_SHOWN = 3


@torch.no_grad()
def explain(model: Model, bag: Bag, label: int) -> list[dict[str, Any]]:
    """Each line's share of the attention, the words attended to, and those that tell of `label`."""
    network = model.evidence.network.eval()
    parts, lines = parts_of(bag, network.recipe.snippets), []
    for part in parts:
        attended = network([part]).attended["own"]
        for snippet, share, weights in zip(part, attended.snippets[0], attended.words, strict=True):
            words = network.encoder.words(snippet.own)
            lines.append(
                {
                    "line": snippet.own,
                    "attention": float(share) / len(parts),
                    "attended_words": _top(words, weights[: len(words)].cpu().numpy()),
                    "telling_words": _telling(model, snippet.own, label),
                }
            )
    return lines


def _telling(model: Model, line: str, label: int) -> list[str]:
    linear, said = model.evidence.lexical["own"], terms(line)
    if label >= model.roster.trained:
        return _top(said, model.matcher.pull(model.roster, label, said))
    features = linear.tfidf.weigh([term] for term in said)
    pull = features[:, linear.tfidf.known] @ linear.weights[:, label]
    return _top(said, pull) if model.evidence.recipe.lexical else []


def _top(words: list[str], weights: np.ndarray) -> list[str]:
    ranked = (words[index] for index in np.argsort(-weights, kind="stable") if weights[index] > 0)
    return list(dict.fromkeys(filter(None, ranked)))[:_WORDS_SHOWN]
