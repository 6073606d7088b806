"""The attentive memory network: bags of snippets in, embeddings and labels out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wellspoken.personas.data.bags import Bag, averaging, parts_of
from wellspoken.personas.network.encoders import Encoder, GruEncoder, PretrainedEncoder
from wellspoken.personas.network.memories import (
    KnowledgeStore,
    ReadWriteMemory,
    Recall,
    triplet_loss,
)
from wellspoken.personas.recipe import PersonaRecipe

_SNIPPETS_AT_ONCE = 512
_QUIET_START = 0.1
_PROTOTYPE_LENGTH = 3.3  # For each stream, as they start with equal shares of z.


class Attention(nn.Module):
    """Weights softmax(v · tanh(W h)); a plain mean unless `attends`. An empty row gives zeros."""

    def __init__(self, width: int, attends: bool) -> None:
        super().__init__()
        layers = nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False)
        self.score = nn.Sequential(*layers) if attends else None

    def forward(self, states: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """A state for each `present` of [rows, length] to [rows, width], and the weights."""
        own = states.new_zeros(len(states)) if self.score is None else self.score(states)[:, 0]
        weights = states.new_full(present.shape, -1e9).masked_scatter(present, own).softmax(1)
        rows = present.nonzero()[:, 0]
        pooled = states.new_zeros(len(present), states.shape[1])
        return pooled.index_add(0, rows, weights[present][:, None] * states), weights * present


class Attended(NamedTuple):
    """Attention weights."""

    snippets: Tensor  # [bags, snippets]
    words: Tensor  # [texts that are not empty, words]


class Output(NamedTuple):
    z: Tensor  # [bags, width]: the persona embedding
    remembered: Tensor  # z_M: z with what it read from the memories
    logits: Tensor  # [bags, labels]
    recall: Recall | None
    attended: dict[str, Attended]  # by stream


class Prediction(NamedTuple):
    embeddings: np.ndarray  # [bags, width]
    logits: np.ndarray  # [bags, labels]


class HierarchicalAttention(nn.Module):
    """Attention over each snippet's words, then recurrence and attention over the snippets."""

    def __init__(self, recipe: PersonaRecipe) -> None:
        super().__init__()
        self.over_words = Attention(recipe.width, recipe.word_attention)
        self.across = nn.GRU(recipe.width, recipe.width, batch_first=True)
        self.over_snippets = Attention(recipe.width, recipe.snippet_attention)

    def forward(self, states: Tensor, is_word: Tensor, present: Tensor) -> tuple[Tensor, Attended]:
        vectors, word_weights = self.over_words(states, is_word)
        snippets = vectors.new_zeros(*present.shape, vectors.shape[1])
        snippets = snippets.index_put((present,), vectors)
        # The sum keeps a snippet's weight about that snippet, and not about those before it.
        pooled, weights = self.over_snippets(vectors + self.across(snippets)[0][present], present)
        return pooled, Attended(weights, word_weights)


class Network(nn.Module):
    descriptions: Tensor

    def __init__(
        self, recipe: PersonaRecipe, vocabulary: Sequence[str], descriptions: Tensor
    ) -> None:
        """`descriptions` has a row for each label."""
        super().__init__()
        self.recipe, width, (labels, described) = recipe, recipe.width, descriptions.shape
        self.register_buffer("descriptions", descriptions)
        self.encoder: Encoder = (
            GruEncoder(recipe, vocabulary) if recipe.encoder == "gru" else PretrainedEncoder(recipe)
        )
        self.readers = nn.ModuleDict(
            {name: HierarchicalAttention(recipe) for name in recipe.streams}
        )
        self.mix = nn.Parameter(torch.zeros(len(recipe.streams)))
        self.dropout = nn.Dropout(recipe.dropout)
        self.store = self.memory = self.to_description = None
        if recipe.knowledge_store:
            self.store = KnowledgeStore(labels, described, width, recipe.hops)
        if recipe.read_write_memory:
            self.memory = ReadWriteMemory(recipe.slots, width, labels, recipe.neighbours)
        if recipe.triplet_loss:
            self.to_description = nn.Linear(2 * width, described)
        # Zeros treat every label alike, whatever its number.
        self.classifier = nn.Parameter(torch.zeros(labels, width))
        self.bias = nn.Parameter(torch.zeros(labels))

    @torch.no_grad()
    def start_from_prototypes(self, lines: Sequence[str], labels: Tensor) -> None:
        """Begin as a nearest-prototype classifier: from random weights, few lines are memorised."""
        if not isinstance(self.encoder, PretrainedEncoder):
            return
        prototypes = functional.normalize(self.encoder.fit_discriminants(lines, labels))
        self.classifier.copy_(_PROTOTYPE_LENGTH * len(self.readers) * prototypes)
        # Whatever has yet to learn would only add noise.
        for name, weights in self.named_parameters():
            if name.startswith("encoder.") or ".across." in name or ".score.2." in name:
                weights.mul_(_QUIET_START)

    def forward(self, bags: Sequence[Bag]) -> Output:
        longest = max(map(len, bags))
        z, attended = self.mix.new_zeros(len(bags), self.recipe.width), {}
        for share, (name, reader) in zip(self.mix.softmax(0), self.readers.items(), strict=True):
            rows = [[getattr(s, name) for s in bag] + [""] * (longest - len(bag)) for bag in bags]
            if texts := [text for row in rows for text in row if text]:
                present = torch.tensor([list(map(bool, row)) for row in rows], device=z.device)
                pooled, attended[name] = reader(*self.encoder(texts, name), present)
                z = z + share * pooled
        remembered = z if self.store is None else self.store(z, self.descriptions)
        recall = None if self.memory is None else self.memory.read(z)
        if recall is not None:
            remembered = remembered + recall.vector
        logits = functional.linear(self.dropout(remembered), self.classifier, self.bias)
        return Output(z, remembered, logits, recall, attended)

    @torch.no_grad()
    def predict(self, bags: Sequence[Bag]) -> Prediction:
        """A large bag is the mean of its parts of the size trained on."""
        split = [parts_of(bag, self.recipe.snippets) for bag in bags]
        parts = [part for each in split for part in each]
        step = max(_SNIPPETS_AT_ONCE // self.recipe.snippets, 1)
        outputs = [self.eval()(parts[start : start + step]) for start in range(0, len(parts), step)]
        z = torch.cat([output.z for output in outputs]).cpu().numpy()
        logits = torch.cat([output.logits for output in outputs]).cpu().numpy()
        return Prediction(averaging(split) @ z, averaging(split) @ logits)

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        recipe, loss = self.recipe, functional.cross_entropy(output.logits, labels)
        if self.to_description is not None:
            projected = self.to_description(torch.cat([output.z, output.remembered], dim=1))
            triplets = triplet_loss(projected, self.descriptions, labels, recipe.margin)
            loss = loss + recipe.triplet_loss * triplets
        if self.memory is not None and output.recall is not None:
            ranking = self.memory.ranking_loss(output.recall, labels, recipe.margin)
            voting = self.memory.classification_loss(output.recall, labels)
            loss = loss + recipe.ranking_loss * ranking + recipe.memory_classification_loss * voting
        return loss
