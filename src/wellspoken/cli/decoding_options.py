"""The flags that say how replies are chosen."""

from wellspoken.cli.flags import flag, with_flags
from wellspoken.generation.options import Decoding

_FLAGS = (
    flag("max_new_tokens", "N", "The longest reply.", int | None),
    flag("beams", "N", "Beam search with this many beams.", int | None),
    flag("temperature", "T", "Sample at this temperature.", float | None),
    flag("top_k", "K", "Sample among the K likeliest tokens.", int | None),
    flag("top_p", "P", "Sample among the likeliest tokens that add up to P.", float | None),
    flag("repetition_penalty", "X", "Above 1, discourage tokens already said.", float | None),
    flag("no_repeat_ngram", "N", "Never repeat N tokens in a row.", int | None),
    flag("guidance", "W", "Favour what the context makes likelier; try 1.", float | None),
    flag("seed", "N", "The seed for sampling.", int | None),
)

with_decoding = with_flags("decoding", _FLAGS, Decoding)
