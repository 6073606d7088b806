"""The chat templates that we give to a model."""

from typing import Any

from transformers import PreTrainedTokenizerBase

# Without role markers, one sequence trains both sides of a conversation.
IN_ORDER = "{% for message in messages %}{{ message['content'] }}{{ eos_token }}{% endfor %}"

# The turn to answer always starts at position 0, where a small encoder soon learns to look.
LATEST_FIRST = IN_ORDER.replace("in messages", "in messages | reverse")


def ensure_template(tokenizer: PreTrainedTokenizerBase) -> None:
    """Give a tokenizer without a template the plain one, with its start token if it adds one."""
    if tokenizer.chat_template is None:
        opens_with_start = tokenizer.encode("a")[0] == tokenizer.bos_token_id
        tokenizer.chat_template = ("{{ bos_token }}" if opens_with_start else "") + IN_ORDER


def stored_template(tokenizer: Any) -> str | list[dict[str, str]]:
    """The chat template as files hold it: several are a list of names and texts."""
    if isinstance(template := tokenizer.chat_template, dict):
        return [{"name": name, "template": text} for name, text in template.items()]
    return template
