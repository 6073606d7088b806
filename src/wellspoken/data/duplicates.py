"""Groups of conversations that are nearly the same, found by MinHash (Broder 1997)."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from zlib import crc32

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wellspoken.data.conversation import Conversation, spoken

_SHINGLE, _BANDS, _ROWS = 3, 32, 4
_ALIKE = 0.6  # The share of their runs of three words that two conversations have in common.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+|\d+")
# A long chat is taken a little at a time, so that memory does not grow with it.
_CHARACTERS_AT_ONCE, _SHINGLES_AT_ONCE = 65_536, 4096


def near_duplicates(conversations: Sequence[Conversation]) -> np.ndarray:
    """Each conversation's group, as [conversations]. Case, punctuation and numbers are ignored."""
    random = np.random.default_rng(0)
    factors, offsets = random.integers(2**64, size=(2, _BANDS * _ROWS, 1), dtype=np.uint64)
    signatures = np.array([_signature(each, factors, offsets) for each in conversations], np.uint32)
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


def _signature(conversation: Conversation, factors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The least value that each hash function gives to a shingle, as [bands * rows]."""
    least = np.full(len(factors), 2**32 - 1, np.uint64)
    hashes = (crc32(shingle.encode()) for shingle in _shingles(conversation))
    while len(some := np.fromiter(islice(hashes, _SHINGLES_AT_ONCE), np.uint64)):
        least = np.minimum(least, ((factors * some + offsets) >> 32).min(1))
    return least


def _shingles(conversation: Conversation) -> Iterator[str]:
    run: deque[str] = deque(maxlen=_SHINGLE)
    for piece in _pieces(conversation):
        for word in _WORD.findall(piece):
            run.append("0" if word.isdecimal() else word)
            if len(run) == _SHINGLE:
                yield " ".join(run)
    if len(run) < _SHINGLE:  # Too few words for a run, or only signs such as emoji.
        yield " ".join(run or _pieces(conversation))


def _pieces(conversation: Conversation) -> Iterator[str]:
    for text in spoken(conversation.turns):
        for start in range(0, len(text), _CHARACTERS_AT_ONCE):
            yield text[start : start + _CHARACTERS_AT_ONCE].casefold()
