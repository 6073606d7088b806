"""Everything that decides how a persona model is trained."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.errors import InputError
from wellspoken.recipe_files import Origin, Table

Stream = Literal["own", "narration", "others"]
Unit = Literal["conversation", "speaker", "group"]


class PersonaRecipe(Table):
    format_version: Literal[1] = 1

    streams: list[Stream] = Field(["own", "narration", "others"], min_length=1)
    encoder: Literal["gru", "pretrained"] | None = None  # None: the best that `vectors` allows.
    vectors: str = DEFAULT_VECTORS
    width: PositiveInt = 200
    word_attention: bool = True
    snippet_attention: bool = True
    lexical: bool = True

    knowledge_store: bool = False
    hops: PositiveInt = 2
    read_write_memory: bool = False
    slots: PositiveInt = 150
    neighbours: PositiveInt = 8

    # Fixed: a learned weight or margin only ever shrinks.
    triplet_loss: NonNegativeFloat = 0.0
    ranking_loss: NonNegativeFloat = 1.0
    memory_classification_loss: NonNegativeFloat = 1.0
    margin: NonNegativeFloat = 0.2

    snippets: PositiveInt = 8
    min_lines: int = Field(20, ge=2)
    split_by: Unit | None = None
    epochs: PositiveInt = 10
    patience: PositiveInt = 2
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 2e-3
    dropout: float = Field(0.3, ge=0, lt=1)
    seed: int = Field(0, ge=0, lt=2**32)


def make_persona_recipe(file: str | Path | None, options: Mapping[str, Any]) -> PersonaRecipe:
    """The recipe in `file`, under the `options` that are not None."""
    origin = Origin(file, {key: value for key, value in options.items() if value is not None})
    recipe: PersonaRecipe = origin.validate(PersonaRecipe, origin.table | origin.options)
    if "own" not in recipe.streams:
        raise InputError(f"{origin.place(('streams',))}The streams must include 'own'.")
    if recipe.read_write_memory and recipe.slots < recipe.batch_size:
        raise InputError(
            f"{origin.place(('slots',))}A batch of {recipe.batch_size} cannot be written to "
            f"{recipe.slots} slots. Raise slots, or lower batch_size."
        )
    vectors = Path(recipe.vectors)
    # A saved model must find a local file from any working directory.
    found = str(vectors.resolve()) if vectors.exists() else recipe.vectors
    # The pretrained encoder validates best, but a file of word vectors can only start a GRU.
    encoder = recipe.encoder or ("gru" if vectors.is_file() else "pretrained")
    streams = [*dict.fromkeys(recipe.streams)]
    return recipe.model_copy(update={"vectors": found, "encoder": encoder, "streams": streams})
