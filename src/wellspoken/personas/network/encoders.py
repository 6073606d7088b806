"""Texts to a state for each token: the paper's GRU, or a frozen sentence-transformer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from weakref import WeakValueDictionary

import regex
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from wellspoken.errors import InputError
from wellspoken.personas.network.discriminants import discriminants, label_means
from wellspoken.personas.recipe import PersonaRecipe
from wellspoken.rendering.batch import NO_TOKEN, padded
from wellspoken.text.vectors import load_vectors
from wellspoken.text.vectors.embedding_table import EMBEDDING_DEVIATION, seed_embeddings
from wellspoken.text.vectors.encoder import SentenceEncoder, TextStates
from wellspoken.text.words import UNSPACED

_MAX_TOKENS = 64  # The tokens of a line that are read.
_VOCABULARY_SIZE, _EMBEDDING_WIDTH = 20_000, 300
_UNKNOWN = 0
_STYLE_SCALE = 3  # Against the states of words, which are within ±1.
_STEPS_AT_ONCE = 4
_LETTERS = rf"[\w--{UNSPACED}]+"
_TOKENS = regex.compile(rf"{_LETTERS}(?:['-]{_LETTERS})*|[!?.,-]+|\S", regex.V1)


def tokens(text: str) -> list[str]:
    """Words and punctuation, which is a part of how someone speaks."""
    return _TOKENS.findall(text.lower().replace("’", "'"))


def vocabulary_of(texts: Iterable[str]) -> list[str]:
    """Words seen once are left out, so that the unknown word is trained too."""
    counts = Counter(token for text in texts for token in tokens(text))
    return [token for token, count in counts.most_common(_VOCABULARY_SIZE - 1) if count > 1]


class Encoder(nn.Module):
    def forward(self, texts: Sequence[str], stream: str) -> tuple[Tensor, Tensor]:
        """The states of all words, and their places in [texts, longest]. No text is empty."""
        raise NotImplementedError

    def words(self, text: str) -> list[str]:
        """What each state stands for."""
        raise NotImplementedError

    def prepare(self, texts: Iterable[str]) -> None:
        """Called once before training, with the texts that it will read."""


class GruEncoder(Encoder):
    """The paper's encoder: word embeddings, and a GRU for each stream."""

    def __init__(self, recipe: PersonaRecipe, vocabulary: Sequence[str]) -> None:
        super().__init__()
        self.vectors = recipe.vectors
        self.numbers = {word: number for number, word in enumerate(vocabulary, 1)}
        self.embed = nn.Embedding(len(vocabulary) + 1, _EMBEDDING_WIDTH)
        nn.init.normal_(self.embed.weight, std=EMBEDDING_DEVIATION / 2)
        self.dropout = nn.Dropout(recipe.dropout)
        self.grus = nn.ModuleDict(
            {name: nn.GRU(_EMBEDDING_WIDTH, recipe.width) for name in recipe.streams}
        )

    def forward(self, texts: Sequence[str], stream: str) -> tuple[Tensor, Tensor]:
        numbers = padded([[self.numbers.get(w, _UNKNOWN) for w in self.words(t)] for t in texts])
        lengths, numbers = (numbers != NO_TOKEN).sum(1), numbers.to(self.embed.weight.device)
        places = torch.arange(numbers.numel(), device=numbers.device).view_as(numbers)
        packed = pack_padded_sequence(places, lengths, batch_first=True, enforce_sorted=False)
        embedded = self.dropout(self.embed(numbers.flatten()[packed.data]))
        words = _in_chunks(self.grus[stream], embedded, packed.batch_sizes)
        states = words.new_zeros(numbers.numel(), words.shape[1]).index_copy(0, packed.data, words)
        return states[numbers.flatten() != NO_TOKEN], numbers != NO_TOKEN

    def words(self, text: str) -> list[str]:
        return tokens(text)[:_MAX_TOKENS] or [text]

    def prepare(self, texts: Iterable[str]) -> None:
        vectors = load_vectors(self.vectors).embed_words(["", *self.numbers])
        seed_embeddings(self.embed.weight, vectors)


def _in_chunks(gru: nn.Module, packed: Tensor, batch_sizes: Tensor) -> Tensor:
    """A few steps at a time: on a CPU, each step's backward pass touches the call's whole input."""
    chunks = batch_sizes.split(_STEPS_AT_ONCE if packed.is_cpu else len(batch_sizes))
    parts, states, last = packed.split([int(sizes.sum()) for sizes in chunks]), [], None
    for part, sizes in zip(parts, chunks, strict=True):
        read, last = gru(PackedSequence(part, sizes), None if last is None else last[:, : sizes[0]])
        states.append(read.data)
    return torch.cat(states)


class FrozenEncoder:
    """A sentence-transformer that never trains, so each line's states are worked out once."""

    def __init__(self, name: str) -> None:
        self._encoder = _sentence_encoder(name)
        self._states: dict[str, TextStates] = {}

    def read(self, lines: Iterable[str]) -> list[TextStates]:
        lines = list(lines)
        if new := [line for line in dict.fromkeys(lines) if line not in self._states]:
            self._states.update(zip(new, self._encoder.states(new, _MAX_TOKENS), strict=True))
        return [self._states[line] for line in lines]

    def layer_means(self, lines: Sequence[str]) -> Tensor:
        """[lines, width]."""
        return torch.stack([each.layer_means for each in self.read(lines)]).float()

    def pieces(self, line: str) -> list[str]:
        return self._encoder.pieces(line, _MAX_TOKENS)


_IN_USE = WeakValueDictionary[str, FrozenEncoder]()


def frozen_encoder(name: str) -> FrozenEncoder:
    """Shared by all that use it, and freed with the last of them."""
    return _IN_USE.get(name) or _IN_USE.setdefault(name, FrozenEncoder(name))


@cache
def _sentence_encoder(name: str) -> SentenceEncoder:
    vectors = load_vectors(name)
    if not isinstance(vectors, SentenceEncoder):
        raise InputError(
            f"The pretrained encoder is a sentence-transformer, and {name} holds word vectors. "
            "Name one with --vectors, or use --encoder gru."
        )
    return vectors


class PretrainedEncoder(Encoder):
    """A frozen sentence-transformer under a linear layer for each stream.

    Its last layer ignores style. So each of the speaker's own words also gets its line's mean
    states of three layers, along the discriminants of the labels.
    """

    origin: Tensor
    discriminants: Tensor

    def __init__(self, recipe: PersonaRecipe) -> None:
        super().__init__()
        self.frozen = frozen_encoder(recipe.vectors)
        self.dropout = recipe.dropout
        (states,) = self.frozen.read(["width"])
        width = states.tokens.shape[1]
        self.layers = nn.ModuleDict({s: nn.Linear(width, recipe.width) for s in recipe.streams})
        self.register_buffer("origin", torch.zeros(len(states.layer_means)))
        self.register_buffer("discriminants", torch.zeros(len(self.origin), recipe.width))

    def forward(self, texts: Sequence[str], stream: str) -> tuple[Tensor, Tensor]:
        self.prepare(texts)
        frozen = [[each.tokens for each in self.frozen.read(text.split("\n"))] for text in texts]
        device = next(self.parameters()).device
        lengths = torch.tensor([sum(map(len, lines)) for lines in frozen], device=device)
        is_word = torch.arange(int(lengths.max()), device=device) < lengths[:, None]
        states = torch.cat([line for lines in frozen for line in lines]).to(device).float()
        if self.training:  # One mask for a text: drawing one for each word takes most of a step.
            kept = functional.dropout(states.new_ones(len(texts), states.shape[1]), self.dropout)
            states *= kept.repeat_interleave(lengths, 0)
        states = self.layers[stream](states).tanh()
        if stream == "own":
            means = self.frozen.layer_means([line for text in texts for line in text.split("\n")])
            sizes = torch.tensor([len(line) for lines in frozen for line in lines], device=device)
            states = states + self._style(means.to(device)).repeat_interleave(sizes, 0)
        return states, is_word

    def fit_discriminants(self, lines: Sequence[str], labels: Tensor) -> Tensor:
        """Returns each label's prototype: the mean style of its lines, [labels, width]."""
        vectors = self.frozen.layer_means(lines)
        means = label_means(vectors, labels)
        self.origin = means.mean(0)
        self.discriminants = discriminants(vectors, means, self.discriminants.shape[1])
        return self._style(means)

    def _style(self, layer_means: Tensor) -> Tensor:
        return _STYLE_SCALE * (layer_means - self.origin) @ self.discriminants

    def words(self, text: str) -> list[str]:
        return [piece for line in text.split("\n") for piece in self.frozen.pieces(line)]

    def prepare(self, texts: Iterable[str]) -> None:
        self.frozen.read(line for text in texts for line in text.split("\n"))
