"""What the network and the lexical features make of some bags, before it is calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_matrix

from wellspoken.personas.data.bags import Bag
from wellspoken.personas.network.lexical import Linear
from wellspoken.personas.network.network import Network
from wellspoken.personas.recipe import PersonaRecipe

_SNIPPETS_AT_ONCE = 512


@dataclass
class Evidence:
    network: Network
    lexical: dict[str, Linear]  # by stream; without the `lexical` setting, only to explain

    @property
    def recipe(self) -> PersonaRecipe:
        return self.network.recipe

    def views(self, bags: Sequence[Bag]) -> np.ndarray:
        """[bags, views, labels]: the network's logits, then each stream's lexical scores."""
        views = [read(self.network, bags)[1]]
        for stream, linear in self.lexical.items() if self.recipe.lexical else ():
            features = linear.tfidf(getattr(snippet, stream) for bag in bags for snippet in bag)
            views.append(averaging(bags) @ linear.scores(features))
        return np.stack(views, axis=1)


@torch.no_grad()
def read(network: Network, bags: Sequence[Bag]) -> tuple[np.ndarray, np.ndarray]:
    """Embeddings and logits. A large bag is the mean of its parts of the size trained on."""
    split = [parts_of(bag, network.recipe.snippets) for bag in bags]
    parts = [part for each in split for part in each]
    step = max(_SNIPPETS_AT_ONCE // network.recipe.snippets, 1)
    outputs = [network.eval()(parts[start : start + step]) for start in range(0, len(parts), step)]
    z = torch.cat([output.z for output in outputs]).cpu().numpy()
    logits = torch.cat([output.logits for output in outputs]).cpu().numpy()
    return averaging(split) @ z, averaging(split) @ logits


def parts_of(bag: Bag, size: int) -> list[Bag]:
    """Nearly equal runs of at most `size` snippets."""
    count = -(-len(bag) // size)
    return [bag[len(bag) * i // count : len(bag) * (i + 1) // count] for i in range(count)]


def averaging(groups: Sequence[Sequence[object]]) -> csr_matrix:
    """The matrix that turns a row for each member into a mean for each group."""
    sizes = np.array([len(group) for group in groups])
    shares = np.repeat(1 / sizes, sizes).astype(np.float32)
    return csr_matrix((shares, np.arange(sizes.sum()), np.append(0, sizes.cumsum())))
