"""The chat templates that we give to a model, and the controls that we add to one."""

from collections.abc import Iterable
from typing import Literal

from transformers import PreTrainedTokenizerBase

Level = Literal["low", "high"]
Controls = dict[str, Level]

CONTROLS = ("specificity", "relatedness")

# Without role markers, one sequence trains both sides of a conversation.
IN_ORDER = "{% for message in messages %}{{ message['content'] }}{{ eos_token }}{% endfor %}"

# The turn to answer always starts at position 0, where a small encoder soon learns to look.
LATEST_FIRST = IN_ORDER.replace("in messages", "in messages | reverse")

_CONTROL = (
    "{%- if NAME is defined and NAME in ['low', 'high'] -%}"
    "{%- set messages = [dict(messages[0], content='[NAME: ' ~ NAME ~ '] ' ~ messages[0].content)]"
    " + messages[1:] -%}"
    "{%- endif -%}"
)


def ensure_template(tokenizer: PreTrainedTokenizerBase) -> None:
    """Give a tokenizer without a template the plain one, with its start token if it adds one."""
    if tokenizer.chat_template is None:
        opens_with_start = tokenizer.encode("a")[0] == tokenizer.bos_token_id
        tokenizer.chat_template = ("{{ bos_token }}" if opens_with_start else "") + IN_ORDER


def add_controls(tokenizer: PreTrainedTokenizerBase, names: Iterable[str]) -> None:
    """Let the template take `specificity="high"` and the like, and tag the first message so."""
    for name in names:
        if name not in controls_of(tokenizer):
            tokenizer.chat_template = _CONTROL.replace("NAME", name) + tokenizer.get_chat_template()


def controls_of(tokenizer: PreTrainedTokenizerBase) -> list[str]:
    template = tokenizer.get_chat_template()
    return [name for name in CONTROLS if _CONTROL.replace("NAME", name) in template]
