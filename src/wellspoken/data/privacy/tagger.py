"""A pretrained model that marks people's names in English. The only part that needs torch."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from transformers import logging, pipeline

from wellspoken.errors import InputError
from wellspoken.terminal import track, without_transformers_bars

_PERSON = ("PER", "PERSON")
_SURE_ENOUGH, _BATCH = 0.7, 16


def tagged_names(model: str, texts: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
    """Where the names stand in each of some short texts."""
    shortest_first = sorted(set(texts), key=lambda text: (len(text), text))
    tagged = loaded(model)((each for each in shortest_first), batch_size=_BATCH)
    return {
        text: [
            (span["start"], span["end"])
            for span in spans
            if span["entity_group"] in _PERSON and span["score"] > _SURE_ENOUGH
        ]
        for text, spans in zip(track(shortest_first, "Finding names", "words"), tagged, strict=True)
    }


@lru_cache(maxsize=1)  # A run reads its training data, its validation data and its preferences.
def loaded(model: str) -> Any:
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # It would list the checkpoint's unused weights.
    try:
        with without_transformers_bars():
            # On the CPU, so that it takes none of training's memory and tags alike everywhere.
            return pipeline(
                "token-classification", model, aggregation_strategy="first", device="cpu"
            )
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"Cannot open the model for names, {model!r}: {cause} Give --names-model another, or "
            "`none` to find names by their wording alone."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
