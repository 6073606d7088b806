"""`persona train`: read, split, fit, save."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wellspoken.data import ReadOptions, Source, has_split
from wellspoken.errors import InputError
from wellspoken.personas.data.bags import hold_out
from wellspoken.personas.data.cast import Cast, learnable, read_cast, spoken_by
from wellspoken.personas.data.snippets import Snippet, read_snippets
from wellspoken.personas.fitting import fit
from wellspoken.personas.recipe import make_persona_recipe
from wellspoken.personas.storage import claim, save_model
from wellspoken.terminal import note


def train_personas(
    data: Source,
    out: str | Path,
    *,
    valid: Source | None = None,
    labels: str | Path | None = None,
    speakers: Iterable[str] = (),
    narrators: Iterable[str] = (),
    config: str | Path | None = None,
    read_options: ReadOptions | None = None,
    **options: Any,
) -> Path:
    """Learn who speaks how, and return the model's folder. `options` are the keys of a recipe."""
    recipe, folder = make_persona_recipe(config, options), Path(out).expanduser()
    narrators = list(narrators)
    cast = Cast() if labels is None else read_cast(labels, read_options)
    everyone = read_snippets(data, read_options, "train", narrators)
    train = learnable(spoken_by(everyone, speakers), cast, recipe.min_lines)
    labelled = {snippet.speaker for snippet in train}
    strangers = [snippet for snippet in everyone if snippet.speaker not in labelled]
    if valid is None and has_split(data, "validation", read_options):
        valid = data
    if valid is None:
        train, held_out = hold_out(train, cast, recipe.split_by, recipe.seed)
    else:
        given = read_snippets(valid, read_options, "validation", narrators)
        held_out = _with_trained_labels(given, train, cast)
    claim(folder)
    model = fit(train, held_out, strangers, cast, recipe)
    save_model(model, folder)
    note(f"A model of {len(model.labels):,} personas is in {folder}.")
    return folder


def _with_trained_labels(valid: list[Snippet], train: list[Snippet], cast: Cast) -> list[Snippet]:
    spellings = {snippet.speaker.casefold(): snippet.speaker for snippet in train}
    labels = set(map(cast.label, spellings.values()))
    respelt = (s._replace(speaker=spellings.get(s.speaker.casefold(), s.speaker)) for s in valid)
    kept = [snippet for snippet in respelt if cast.label(snippet.speaker) in labels]
    if not kept:
        raise InputError("No speaker of the validation data has a label that is trained on.")
    note(f"Validating on the {len(kept):,} lines whose label is trained on.")
    return kept
