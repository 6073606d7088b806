"""An Ollama Modelfile. Ollama reads Go templates, so ours is learnt from what the Jinja writes."""

import json
import re

from wellspoken.data import Message
from wellspoken.rendering.chat_template import ANSWERED, ASIDE, ASKED, ASSISTANT, USER
from wellspoken.rendering.renderer import Renderer
from wellspoken.runs.exports.gguf_vocabulary import start_of

_SYSTEM = Message("system", ASIDE)


def modelfile(renderer: Renderer, weights: str) -> str:
    """Greedy, as `generate` is. The template covers system text and both sides, but no tools."""
    stops = renderer.tokenizer.convert_ids_to_tokens(renderer.stop_tokens)
    lines = [f"FROM ./{weights}", f'TEMPLATE """{_template(renderer)}"""']
    lines += ["PARAMETER temperature 0", "PARAMETER repeat_penalty 1"]
    return "\n".join([*lines, *(f'PARAMETER stop "{stop}"' for stop in stops), ""])


def _template(renderer: Renderer) -> str:
    def around(*messages: Message) -> list[str]:
        """What stands before, between and after the messages' texts, as Go that prints it."""
        text = renderer.template.text(renderer.template.arranged(messages))
        parts = re.split(f"{ASIDE}|{ASKED}|{ANSWERED}", text.removeprefix(start_of(renderer)))
        return [f"{{{{- {json.dumps(part, ensure_ascii=False)} }}}}" for part in parts]

    start_user, user_assistant, assistant_user, cue = around(USER, ASSISTANT, USER)
    start_system, system_user, _ = around(_SYSTEM, USER)
    start_assistant = around(ASSISTANT, USER)[0]
    system_assistant = around(_SYSTEM, ASSISTANT, USER)[1]
    # Ollama joins messages in a row from one side, so the two always take turns.
    return f"""\
{{{{- $last := "" }}}}
{{{{- if .System }}}}{start_system}{{{{ .System }}}}{{{{ $last = "system" }}}}{{{{ end }}}}
{{{{- range .Messages }}}}
{{{{- if eq .Role "user" }}}}{_after(start_user, system_user, assistant_user)}
{{{{- else if eq .Role "assistant" }}}}{_after(start_assistant, system_assistant, user_assistant)}
{{{{- end }}}}
{{{{- end }}}}
{cue}"""


def _after(nothing: str, system: str, other_side: str) -> str:
    """A message, after what fits the one before it."""
    choice = ['{{- if eq $last "" }}', nothing, '{{- else if eq $last "system" }}', system]
    rest = ["{{- else }}", other_side, "{{- end }}", "{{- .Content }}{{ $last = .Role }}"]
    return "\n  ".join(["", *choice, *rest])
