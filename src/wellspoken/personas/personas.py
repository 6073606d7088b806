"""What `load_personas` returns: a method for each `persona` command but `train`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from wellspoken.data import ReadOptions, Source
from wellspoken.data.files.outputs import check_writable
from wellspoken.errors import InputError
from wellspoken.personas import clustering, storage
from wellspoken.personas.data.bags import Bag, by_speaker, make_bags
from wellspoken.personas.data.cast import Cast, name_left_out, read_cast, spoken_by
from wellspoken.personas.data.snippets import Snippet, lone_snippets, read_snippets
from wellspoken.personas.evaluation import evaluate

Lines = str | Iterable[str] | Sequence[Snippet]


class Personas:
    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder).expanduser()
        self._model = storage.load_model(self._folder)

    @property
    def labels(self) -> list[str]:
        """The trained labels, then the enrolled ones."""
        return list(self._model.labels)

    def identify(self, lines: Lines) -> dict[str, Any]:
        """Who says these, and what each of the `lines` gave.

        `labels` has each persona's probability if it is one of them, and `none_of_these` the
        probability that it is not. `answer` is the likeliest persona, or None if that is likelier.
        """
        model, bag = self._model, _bag(lines)
        (shares,), unknown = model.matcher.match(model.index, [bag])
        none, best = None if unknown is None else float(unknown[0]), int(shares.argmax())
        return {
            "answer": None if none and none > (1 - none) * shares[best] else self.labels[best],
            "labels": _ranked(self.labels, shares),
            "none_of_these": none,
            "lines": model.explain(bag, best),
        }

    def embed(self, lines: Lines) -> np.ndarray:
        """The network's embedding of whoever says `lines`, which tells the trained labels apart."""
        return self._model.ensemble.network.predict([_bag(lines)]).embeddings[0]

    def embed_style(self, lines: Lines) -> np.ndarray:
        """The embedding of how `lines` are said, for speakers whom training never saw too."""
        embedding = self._model.matcher.embed(_bag(lines))
        if not embedding.size:
            raise InputError(
                f"The model in {self._folder} has no style embedding. Train it again, with a "
                "sentence-transformer for its vectors."
            )
        return embedding

    def similar(self, name: str) -> dict[str, float]:
        """The other personas by their similarity to `name`, from 1 down to -1."""
        model, number = self._model, self._model.known(name)
        ranked = _ranked(self.labels, model.matcher.similarities(model.index, number))
        return {label: value for label, value in ranked.items() if label != self.labels[number]}

    def enroll(self, name: str, lines: Lines, *, replace: bool = False) -> None:
        """Add a persona to the saved model, without training."""
        if not name.strip():
            raise InputError("A persona needs a name.")
        self._enroll({name.strip(): _bag(lines)}, replace)

    def enroll_cast(
        self,
        data: Source,
        *,
        speakers: Iterable[str] = (),
        min_lines: int = 8,
        narrators: Iterable[str] = (),
        replace: bool = False,
        read_options: ReadOptions | None = None,
    ) -> list[str]:
        """Enroll a script's `speakers`, or all who are new and have `min_lines`. Returns who."""
        model, speakers = self._model, list(speakers)
        lines = spoken_by(read_snippets(data, read_options, "train", narrators), speakers)
        bags = dict(sorted(by_speaker(lines).items(), key=lambda each: -len(each[1])))
        if not speakers:
            fixed = model.index.trained if replace else len(model.labels)
            known = [name for name in bags if model.number(name) in range(fixed)]
            name_left_out(known, "whom the model knows")
            for name in known:
                del bags[name]
            quiet = [name for name, bag in bags.items() if len(bag) < min_lines]
            name_left_out(quiet, f"with fewer than {min_lines} lines")
            bags = {name: bag for name, bag in bags.items() if len(bag) >= min_lines}
        if not bags:
            raise InputError("There is nobody new to enroll. Lower --min-lines, or add --replace.")
        self._enroll(bags, replace)
        return list(bags)

    def evaluate(
        self,
        data: Source,
        *,
        snippets: int = 8,
        labels: str | Path | None = None,
        narrators: Iterable[str] = (),
        seed: int = 0,
        read_options: ReadOptions | None = None,
    ) -> dict[str, Any]:
        """Accuracy, macro F1 and the confusion matrix, from so many `snippets` a decision."""
        _require_positive(snippets)
        cast = self._cast(labels, read_options)
        lines = read_snippets(data, read_options, "test", narrators)
        return evaluate(self._model, lines, cast, snippets, seed)

    def cluster(
        self,
        data: Source,
        *,
        clusters: int | None = None,
        snippets: int | None = None,
        speakers: Iterable[str] = (),
        labels: str | Path | None = None,
        narrators: Iterable[str] = (),
        picture: str | Path | None = None,
        read_options: ReadOptions | None = None,
    ) -> dict[str, Any]:
        """Group the speakers of `data`, or with `snippets`, bags of so many of their lines."""
        if picture is not None:
            _check_picture(Path(picture))
        cast = self._cast(labels, read_options)
        lines = spoken_by(read_snippets(data, read_options, "test", narrators), speakers)
        bags = self._points(lines, snippets)
        names = [bag[0].speaker for bag in bags]
        given = [cast.label(name) for name in names]
        count = clusters or max(min(len(set(filter(None, given))), len(bags) // 2), 2)
        if not 1 < count <= len(bags):
            raise InputError(f"Cannot make {count} clusters of {len(bags)} point(s).")
        embeddings = self._model.ensemble.network.predict(bags).embeddings
        found = clustering.clusters_of(embeddings, count)
        if picture is not None:
            clustering.draw_map(embeddings, names, found, Path(picture))
        points = [
            {"speaker": name, "label": label, "cluster": number, "embedding": vector.tolist()}
            for name, label, number, vector in zip(names, given, found, embeddings, strict=True)
        ]
        labelled = [(label, number) for label, number in zip(given, found, strict=True) if label]
        # Where no two points share a label, purity only counts the clusters.
        shared = len(dict(labelled)) < len(labelled)
        purity = clustering.purity(*zip(*labelled, strict=True)) if shared else None
        return {"clusters": count, "purity": purity, "points": points}

    def _enroll(self, bags: Mapping[str, Bag], replace: bool) -> None:
        """All of them, or none."""
        model, prototypes = self._model, self._model.matcher.prototypes(list(bags.values()))
        with FileLock(self._folder / ".lock"):
            # Read again, as someone else may have enrolled a persona since.
            shape = model.index.trained, prototypes.counts.shape[1]
            model.index = storage.load_index(self._folder, *shape)
            for name in bags:
                number = model.number(name)
                if number is not None and number < model.index.trained:
                    raise InputError(f"The model was trained on {name!r}. Choose another name.")
                if number is not None and not replace:
                    raise InputError(
                        f"{name!r} is enrolled. Choose another name, or add --replace."
                    )
            index = model.index.enrolled(list(bags), prototypes)
            storage.save_index(index, self._folder)
            model.index = index

    def _cast(self, labels: str | Path | None, options: ReadOptions | None) -> Cast:
        known = {label.casefold(): label for label in self.labels} | self._model.cast.labels
        given = {} if labels is None else read_cast(labels, options).labels
        return Cast(known | given)

    def _points(self, lines: Sequence[Snippet], snippets: int | None) -> Sequence[Bag]:
        fewest = self._model.ensemble.recipe.snippets if snippets is None else snippets
        _require_positive(fewest)
        counts, grouped = Counter(line.speaker for line in lines).most_common(), by_speaker(lines)
        name_left_out([s for s, n in counts if n < fewest], f"with fewer than {fewest} lines")
        kept = [grouped[speaker] for speaker, count in counts if count >= fewest]
        return make_bags((line for own in kept for line in own), snippets) if snippets else kept


def load_personas(folder: str | Path) -> Personas:
    """Open a model that `train_personas` made."""
    return Personas(folder)


def _bag(lines: Lines) -> Bag:
    given: list[Any] = lines.splitlines() if isinstance(lines, str) else list(lines)
    bag = given if given and isinstance(given[0], Snippet) else lone_snippets(given)
    if not bag:
        raise InputError("There are no lines. Give at least one.")
    return bag


def _ranked(labels: Sequence[str], values: np.ndarray) -> dict[str, float]:
    return {labels[index]: float(values[index]) for index in np.argsort(-values, kind="stable")}


def _require_positive(snippets: int) -> None:
    if snippets < 1:
        raise InputError(f"A decision needs at least one snippet, not {snippets}.")


def _check_picture(path: Path) -> None:
    check_writable(path)
    if path.suffix.lower() not in clustering.PICTURES:
        raise InputError(f"Cannot draw {path}. End its name in {', '.join(clustering.PICTURES)}.")
