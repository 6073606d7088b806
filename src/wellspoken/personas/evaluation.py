"""How often a persona model is right, beside the TF-IDF baseline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, f1_score

from wellspoken.errors import InputError
from wellspoken.personas.data.bags import alone, by_speaker, make_bags
from wellspoken.personas.data.cast import Cast, name_left_out
from wellspoken.personas.data.snippets import Snippet
from wellspoken.personas.model import PersonaModel

_CONFIDENCE_BINS = 10


def evaluate(
    model: PersonaModel, snippets: Sequence[Snippet], cast: Cast | None, size: int, seed: int
) -> dict[str, Any]:
    lines = by_speaker(sorted(snippets, key=lambda snippet: snippet.speaker))
    speakers = sorted(lines, key=lambda speaker: -len(lines[speaker]))
    numbers = {speaker: model.number(speaker, cast) for speaker in speakers}
    known = [speaker for speaker in speakers if numbers[speaker] is not None]
    name_left_out([s for s in speakers if numbers[s] is None], "with none of the model's labels")
    name_left_out([s for s in known if len(lines[s]) < size], f"with fewer than {size} lines")
    bags = make_bags((snippet for speaker in known for snippet in lines[speaker]), size, seed)
    if not bags:
        raise InputError(
            f"No speaker here has one of the model's labels and {size} lines. Lower --snippets, "
            "or give new speakers their labels with --labels."
        )
    truth = np.array([numbers[bag[0].speaker] for bag in bags])
    probabilities = model.probabilities(bags)
    chosen = probabilities.argmax(1)
    return {
        "decisions": len(bags),
        "snippets": size,
        **_scores("", truth, chosen),
        **_scores("own_lines_", truth, model.probabilities(list(map(alone, bags))).argmax(1)),
        **_scores("baseline_", truth, model.baseline_scores(bags).argmax(1)),
        "largest_class": np.bincount(truth).max() / len(truth),
        "calibration_error": calibration_error(probabilities.max(1), chosen == truth),
        "labels": model.labels,
        "confusion": confusion_matrix(truth, chosen, labels=range(len(model.labels))).tolist(),
    }


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, within tenths of confidence."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _scores(prefix: str, truth: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
    test = binomtest(int((truth == chosen).sum()), len(truth))
    f1 = f1_score(truth, chosen, labels=np.unique(truth), average="macro", zero_division=0)
    return {
        f"{prefix}accuracy": float(test.statistic),
        f"{prefix}accuracy_interval": [float(end) for end in test.proportion_ci(method="wilson")],
        f"{prefix}macro_f1": float(f1),
    }
