"""Metrics of the wording that replies share with their references."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from wellspoken.generation.reply import Reply
from wellspoken.metrics.counts import MetricCounts, mean
from wellspoken.text.ngrams import bleu_tokens


def bleu(replies: Sequence[Reply], epsilon: float = 1e-12) -> MetricCounts:
    """Mean sentence BLEU-4. A missing n-gram counts `epsilon`: by default, as in ParlAI."""
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu  # Slow to import.

    smoothing = SmoothingFunction(epsilon=epsilon).method1
    scores = (
        sentence_bleu([bleu_tokens(reference)], bleu_tokens(reply), smoothing_function=smoothing)
        for _, reference, reply in replies
    )
    return mean(scores, scale=100)


def smoothed_bleu(replies: Sequence[Reply]) -> MetricCounts:
    """With NLTK's own epsilon, which gives figures in the range of Tan et al.'s."""
    return bleu(replies, epsilon=0.1)


def sacrebleu(replies: Sequence[Reply]) -> MetricCounts:
    # `force` only silences the warning about text that is already tokenized.
    return _corpus_counts(BLEU(force=True), replies)


def chrf(replies: Sequence[Reply]) -> MetricCounts:
    return _corpus_counts(CHRF(), replies)


def _corpus_counts(metric: BLEU | CHRF, replies: Sequence[Reply]) -> MetricCounts:
    # sacreBLEU has no public per-sentence counts; its own bootstrap uses these two methods.
    counts = metric._extract_corpus_statistics(
        [reply.reply for reply in replies], [[reply.reference for reply in replies]]
    )
    return MetricCounts(np.array(counts, dtype=float), partial(_corpus_score, metric))


def _corpus_score(metric: BLEU | CHRF, sums: np.ndarray) -> float:
    return metric._compute_score_from_stats(sums.astype(int).tolist()).score
