"""Groups of conversations that are nearly the same, found by MinHash (Broder 1997)."""

import re
from collections.abc import Sequence
from zlib import crc32

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wellspoken.data.conversation import Conversation

_SHINGLE, _BANDS, _ROWS = 3, 32, 4
_ALIKE = 0.6  # The share of their runs of three words that two conversations have in common.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+|\d+")


def near_duplicates(conversations: Sequence[Conversation]) -> np.ndarray:
    """Each conversation's group, as [conversations]. Case, punctuation and numbers are ignored."""
    random = np.random.default_rng(0)
    factors, offsets = random.integers(2**64, size=(2, _BANDS * _ROWS, 1), dtype=np.uint64)
    signatures = np.array(
        [((factors * _shingles(each) + offsets) >> 32).min(1) for each in conversations], np.uint32
    )
    links = []
    for band in np.split(signatures, _BANDS, axis=1):
        _, first, bucket = np.unique(band, return_index=True, return_inverse=True, axis=0)
        other = first[bucket]
        own = np.flatnonzero(other != np.arange(len(other)))
        own = own[(signatures[own] == signatures[other[own]]).mean(1) >= _ALIKE]
        links.append([own, other[own]])
    rows, columns = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(rows)), (rows, columns)), shape=(len(signatures),) * 2)
    return connected_components(graph, directed=False)[1]


def _shingles(conversation: Conversation) -> np.ndarray:
    text = " ".join(turn.content for turn in conversation.turns if turn.is_spoken).casefold()
    words = ["0" if word.isdecimal() else word for word in _WORD.findall(text)] or [text]
    runs = (" ".join(words[at : at + _SHINGLE]) for at in range(max(len(words) - _SHINGLE, 0) + 1))
    return np.fromiter((crc32(run.encode()) for run in runs), np.uint64)
