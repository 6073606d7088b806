"""How replies are chosen. Does not import torch."""

from dataclasses import dataclass
from math import isfinite

from wellspoken.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """Greedy, unless `beams` or `temperature` says otherwise."""

    max_new_tokens: int | None = None
    beams: int = 1
    temperature: float = 0.0
    top_k: int = 0
    top_p: float = 1.0
    repetition_penalty: float = 1.0
    no_repeat_ngram: int = 0
    guidance: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        samples = self.temperature > 0
        numbers = (self.temperature, self.top_k, self.no_repeat_ngram, self.guidance)
        rules = {
            "temperature, top_k, no_repeat_ngram and guidance cannot be negative": all(
                isfinite(number) and number >= 0 for number in numbers
            ),
            "beams and max_new_tokens are at least 1": self.beams >= 1
            and (self.max_new_tokens is None or self.max_new_tokens >= 1),
            "top_p is above 0 and at most 1": 0 < self.top_p <= 1,
            "repetition_penalty is above 0": self.repetition_penalty > 0,
            "top_k and top_p apply to sampling; set a temperature too": samples
            or (self.top_k, self.top_p) == (0, 1),
            "beam search does not combine with temperature or guidance": self.beams == 1
            or not (samples or self.guidance),
        }
        for rule, holds in rules.items():
            if not holds:
                raise InputError(f"Cannot decode this way: {rule}.")
