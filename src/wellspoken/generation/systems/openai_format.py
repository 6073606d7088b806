"""Prompts and replies in the layout of OpenAI's chat completions."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from wellspoken.data import Message, Prompt
from wellspoken.data.formats.messages import prompt_of
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Completion
from wellspoken.rendering.reply_frame import without_reasoning

_NOT_IN_THE_PROTOCOL = ("beams", "top_k", "repetition_penalty", "no_repeat_ngram", "guidance")


def request_for(prompt: Prompt, decoding: Decoding, model: str) -> dict[str, Any]:
    for name in _NOT_IN_THE_PROTOCOL:
        if getattr(decoding, name) != getattr(Decoding, name):
            raise InputError(
                f"A server cannot be asked for --{name.replace('_', '-')}. Leave it out, or give a "
                "run or a model in the server's place."
            )
    messages = prompt.messages
    if all(message.role == "system" for message in messages):
        messages = (*messages, Message("user", ""))  # As for a local model that speaks first.
    optional = {"tools": list(prompt.tools), "max_tokens": decoding.max_new_tokens}
    return {
        "model": model,
        "messages": list(_messages(messages)),
        "temperature": decoding.temperature,
        # Even a top_p of 1, as a server has its own default.
        **({"seed": decoding.seed, "top_p": decoding.top_p} if decoding.temperature else {}),
        **{key: value for key, value in optional.items() if value},
    }


def completion_of(choice: Mapping[str, Any], source: str) -> Completion:
    """`choice` is one of a response's `choices`."""
    given = choice.get("message") or {}
    said = {"role": "assistant", "content": given.get("content") or given.get("refusal")}
    said["tool_calls"] = given.get("tool_calls")
    (message,) = prompt_of([said], "its answer", source).messages
    reason = choice.get("finish_reason")
    trimmed = Message("assistant", words_of(message.content), tool_calls=message.tool_calls)
    return Completion(trimmed, reason and reason == "length")


def words_of(content: str) -> str:
    """A server may leave reasoning in the content, and its opening tag in the prompt."""
    return without_reasoning(content.split("</think>", 1)[-1]).strip()


def _messages(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    """The protocol wants arguments as JSON text, and an id that ties each result to its call."""
    made_up, unanswered = (f"call{number:05}" for number in count()), []
    for message in messages:
        sent: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.tool_calls:
            unanswered = [call.get("id") or next(made_up) for call in message.tool_calls]
            sent["tool_calls"] = [
                {"id": identifier, "type": "function", "function": function_of(call)}
                for identifier, call in zip(unanswered, message.tool_calls, strict=True)
            ]
        elif message.role == "tool" and unanswered:
            named = message.tool_call_id
            sent["tool_call_id"] = named if named in unanswered else unanswered[0]
            unanswered.remove(sent["tool_call_id"])
        elif message.role == "tool":  # It has no call, so the user tells it, as in training.
            told = f"<tool_response>\n{message.content}\n</tool_response>"
            sent = {"role": "user", "content": told}
        yield sent


def function_of(call: Mapping[str, Any]) -> dict[str, str]:
    arguments = json.dumps(call["function"]["arguments"], ensure_ascii=False)
    return {"name": call["function"]["name"], "arguments": arguments}
