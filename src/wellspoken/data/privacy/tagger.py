"""A pretrained model that marks people's names. The only part of reading that needs torch."""

from collections.abc import Iterator, Sequence
from typing import Any

from transformers import logging, pipeline

from wellspoken.errors import InputError
from wellspoken.terminal import progress_bar, without_transformers_bars

_PERSON = ("PER", "PERSON")
_SURE_ENOUGH, _BATCH, _OVERLAP = 0.7, 16, 16


def tagged_names(model: str, texts: Sequence[str]) -> Iterator[list[str]]:
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # It would list the checkpoint's unused weights.
    try:
        with without_transformers_bars():
            tag: Any = pipeline(
                "token-classification", model, aggregation_strategy="first", stride=_OVERLAP
            )
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"Cannot open the model for names, {model!r}: {cause} Give --names-model another, or "
            "`none` to find names by their wording alone."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
    names: dict[str, list[str]] = {}
    shortest_first = sorted(texts, key=len)
    with progress_bar("Finding names", len(texts), "texts") as bar:
        for text, spans in zip(
            shortest_first, tag((each for each in shortest_first), batch_size=_BATCH), strict=True
        ):
            people = (
                s for s in spans if s["entity_group"] in _PERSON and s["score"] > _SURE_ENOUGH
            )
            names[text] = [text[span["start"] : span["end"]] for span in people]
            bar.update()
    return map(names.__getitem__, texts)
