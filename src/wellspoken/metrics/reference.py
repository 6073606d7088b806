"""Metrics of the wording that replies share with their references."""

from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.helpers import extract_all_char_ngrams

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
    """Corpus BLEU. A reply's row: its length, its reference's, then matches and totals by order."""
    metric = BLEU(effective_order=True)  # Silences a warning, and changes no count.
    scores = (metric.sentence_score(each.reply, [each.reference]) for each in replies)
    counts = [[each.sys_len, each.ref_len, *each.counts, *each.totals] for each in scores]
    return MetricCounts(np.array(counts, dtype=float), _corpus_bleu)


def _corpus_bleu(sums: np.ndarray) -> float:
    length, reference_length, *ngrams = sums.astype(int).tolist()
    return BLEU.compute_bleu(ngrams[:4], ngrams[4:], length, reference_length, "exp").score


def chrf(replies: Sequence[Reply]) -> MetricCounts:
    """Corpus chrF (Popović 2015) as in sacreBLEU, which does not give out a sentence's counts."""
    counts = []
    for each in replies:
        said = extract_all_char_ngrams(each.reply, CHRF.CHAR_ORDER)
        wanted = extract_all_char_ngrams(each.reference, CHRF.CHAR_ORDER)
        for ours, theirs in zip(said, wanted, strict=True):
            counts += [ours.total() if theirs else 0, theirs.total(), (ours & theirs).total()]
    return MetricCounts(np.array(counts, dtype=float).reshape(len(replies), -1), _corpus_chrf)


def _corpus_chrf(sums: np.ndarray) -> float:
    said, wanted, matched = sums.reshape(-1, 3).T
    if not matched.any():
        return 0.0
    precision, recall = ((matched[said > 0] / whole[said > 0]).mean() for whole in (said, wanted))
    return 100 * ((1 + CHRF.BETA**2) * precision * recall / (CHRF.BETA**2 * precision + recall))
