"""Word vectors from the training corpora alone, for a machine that can download nothing.

    python benchmarks/quality/corpus_vectors.py DATA_FOLDER vectors.txt

They are the singular vectors of the words' positive PMI within turns (Levy and Goldberg 2014).
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from systems import FILES, Place

from wellspoken.research.scratch import WIDTH
from wellspoken.text.words import words


def main(data, output):
    chats = (chat for corpus in FILES for chat in Place(data, data).conversations(corpus, "train"))
    counter = CountVectorizer(analyzer=words, binary=True, min_df=2)
    holds = counter.fit_transform(turn.content for chat in chats for turn in chat.turns)
    together = (holds.T @ holds).tocoo().astype(float)
    alone = np.asarray(together.sum(1)).ravel()
    chance = alone[together.row] * alone[together.col] / alone.sum()
    together.data = np.log(together.data / chance).clip(min=0)
    svd = TruncatedSVD(min(WIDTH, len(alone) - 1), random_state=0)
    vectors = normalize(svd.fit_transform(together))
    with output.open("w", encoding="utf-8") as file:
        for word, vector in zip(counter.get_feature_names_out(), vectors, strict=True):
            print(word, *(f"{value:.3f}" for value in vector), file=file)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
