"""Groups of persona embeddings, and a map of them."""

import warnings
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.decomposition import PCA
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import normalize

from wellspoken.data.files.text import replacing

PICTURES = (".png", ".svg", ".pdf")

_MOST_NAMES = 60


def clusters_of(embeddings: np.ndarray, count: int) -> list[int]:
    """Ward's method on the directions from the mean."""
    return AgglomerativeClustering(count).fit_predict(_directions(embeddings)).tolist()


def purity(labels: Sequence[str], clusters: Sequence[int]) -> float:
    """The share of points that have their cluster's commonest label."""
    return float(contingency_matrix(labels, clusters).max(0).sum() / len(labels))


def draw_map(
    embeddings: np.ndarray, speakers: Sequence[str], clusters: Sequence[int], path: Path
) -> None:
    """The two main axes, coloured by cluster. A name stands amid its speaker's points."""
    from matplotlib.figure import Figure

    points = PCA(2, svd_solver="full").fit_transform(_directions(embeddings))
    figure = Figure(figsize=(9, 7), layout="constrained")
    axes = figure.subplots()
    colours = "tab10" if max(clusters) < 10 else "turbo"
    x, y = points.T
    axes.scatter(x, y, c=clusters, cmap=colours, vmax=max(*clusters, 9), alpha=0.7, lw=0)
    for speaker in list(dict.fromkeys(speakers))[:_MOST_NAMES]:
        middle = tuple(np.median(points[np.array(speakers) == speaker], axis=0))
        axes.annotate(
            speaker, middle, (0, 5), textcoords="offset points", ha="center", parse_math=False
        )
    axes.set(xticks=[], yticks=[], title="Persona embeddings, coloured by cluster")
    axes.margins(0.1)
    picture = BytesIO()
    with warnings.catch_warnings(action="once"):  # of a letter that the font lacks
        figure.savefig(picture, format=path.suffix[1:].lower(), dpi=130)
    with replacing(path) as file:
        file.write(picture.getvalue())


def _directions(embeddings: np.ndarray) -> np.ndarray:
    return normalize(embeddings - embeddings.mean(0))
