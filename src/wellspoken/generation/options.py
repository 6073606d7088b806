"""How replies are chosen, and how a system is opened. Does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite

from wellspoken.choices import ReplyPrecision
from wellspoken.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """Greedy, unless `beams` or `temperature` says otherwise."""

    max_new_tokens: int | None = None
    """The most tokens in a reply. By default it follows the length of the training replies."""
    beams: int = 1
    """Above 1, search with this many beams."""
    temperature: float = 0.0
    """Above 0, sample at this temperature."""
    top_k: int = 0
    """Above 0, sample among this many of the likeliest tokens."""
    top_p: float = 1.0
    """Sample among the likeliest tokens whose probabilities add up to this."""
    repetition_penalty: float = 1.0
    """Above 1, discourage tokens that were already said."""
    no_repeat_ngram: int = 0
    """Above 0, never repeat this many tokens in a row."""
    guidance: float = 0.0
    """How much to favour what the context makes likelier. Try 1."""
    seed: int = 0
    """The seed for sampling."""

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


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    """How to ask an OpenAI-compatible server, or to run a local model in its place."""

    model: str | None = None
    """The server's model. By default $OPENAI_MODEL, or its only one."""
    api_key: str | Mapping[str, str] | None = field(default=None, repr=False)
    """The key of the only server, or a key for each URL."""
    timeout: float = 120.0
    """The seconds to wait for each try at a server's reply."""
    precision: ReplyPrecision = "auto"
    """The type of a local model's arithmetic. `auto` is int8 or bfloat16 where that is quicker."""

    def __post_init__(self) -> None:
        if not 0 < self.timeout < float("inf"):
            raise InputError(f"The timeout is {self.timeout}. Give a number of seconds above 0.")
