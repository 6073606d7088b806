"""An Ollama Modelfile. Ollama reads Go templates, so ours is learnt from what the Jinja writes."""

import json
import re
from calendar import month_name
from datetime import datetime

from wellspoken.data import Message
from wellspoken.rendering.chat_template import ANSWERED, ASIDE, ASKED, ASSISTANT, USER, ChatTemplate
from wellspoken.rendering.renderer import Renderer
from wellspoken.runs.exports.gguf_vocabulary import start_of

_MONTH = "(slice currentDate 5 7)"  # Ollama gives the date only as 2006-01-02.
_MONTH_NAME = " ".join(f'(and (eq {_MONTH} "{n:02}") "{month_name[n]}")' for n in range(1, 13))
# Stand-ins in what the Jinja writes, and the Go for each.
_VARIABLES = {
    ASIDE: "$.System",
    "Qzq%Y": "(slice currentDate 0 4)",
    "Qzq%m": _MONTH,
    "Qzq%d": "(slice currentDate 8 10)",
    "Qzq%B": "$month",
    "Qzq%b": "(slice $month 0 3)",
}


class _AnyDay(datetime):
    def strftime(self, format: str) -> str:
        return super().strftime(re.sub("%[YmdBb]", r"Qzq%\g<0>", format))


def modelfile(renderer: Renderer, weights: str) -> str:
    """Greedy, as `generate` is. The template covers system text and both sides, but no tools."""
    stops = renderer.tokenizer.convert_ids_to_tokens(renderer.stop_tokens)
    lines = [f"FROM ./{weights}", f'TEMPLATE """{_template(renderer)}"""']
    lines += ["PARAMETER temperature 0", "PARAMETER repeat_penalty 1"]
    return "\n".join([*lines, *(f'PARAMETER stop "{stop}"' for stop in stops), ""])


def _template(renderer: Renderer) -> str:
    # The system text may stand anywhere, so conversations with and without it are learnt apart.
    given, default = _turns(renderer, Message("system", ASIDE)), _turns(renderer)
    month = f"{{{{- $month := or {_MONTH_NAME} }}}}\n" if "$month" in given + default else ""
    return f"{month}{{{{- if .System }}}}\n{given}\n{{{{- else }}}}\n{default}\n{{{{- end }}}}"


def _turns(renderer: Renderer, *system: Message) -> str:
    template, start = ChatTemplate(renderer.tokenizer, _AnyDay.now()), start_of(renderer)

    def around(*messages: Message) -> list[str]:
        """What stands before, between and after the messages' texts, as Go that prints it."""
        text = template.text(template.arranged([*system, *messages])).removeprefix(start)
        return list(map(_printing, re.split(f"{ASKED}|{ANSWERED}", text)))

    only, _ = around(USER)
    first, answer, middle, _, last, cue = around(USER, ASSISTANT, USER, ASSISTANT, USER)
    opener = around(ASSISTANT, USER)[0]
    # Ollama joins messages in a row from one side, so the two always take turns.
    return f"""\
{{{{- $first := true }}}}
{{{{- range $number, $_ := .Messages }}}}
{{{{- if or (eq .Role "user") (eq .Role "assistant") }}}}
  {{{{- $last := eq (len (slice $.Messages $number)) 1 }}}}
  {{{{- if and $first (eq .Role "assistant") }}}}{opener}
  {{{{- else if eq .Role "assistant" }}}}{answer}
  {{{{- else if and $first $last }}}}{only}
  {{{{- else if $first }}}}{first}
  {{{{- else if $last }}}}{last}
  {{{{- else }}}}{middle}
  {{{{- end }}}}
  {{{{- .Content }}}}{{{{ $first = false }}}}
{{{{- end }}}}
{{{{- end }}}}
{cue}"""


def _printing(text: str) -> str:
    parts = filter(None, re.split(f"({'|'.join(_VARIABLES)})", text))
    values = (_VARIABLES.get(part) or json.dumps(part, ensure_ascii=False) for part in parts)
    return "".join(f"{{{{- {value} }}}}" for value in values)
