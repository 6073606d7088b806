"""The judge that `--judge-model` names."""

from collections.abc import Callable
from pathlib import Path

from wellspoken.data import ReadOptions
from wellspoken.data.system_text import read_system_text
from wellspoken.errors import InputError
from wellspoken.generation.systems import Location, ServerOptions, find_system
from wellspoken.generation.systems.stored import StoredReplies
from wellspoken.judges.base import Judge
from wellspoken.judges.llm import LLMJudge

JUDGES: dict[str, Callable[[], Judge]] = {}  # Those that `extending.add_judge` added.


def named_judge(
    model: Location | Judge | None,
    criteria: str | Path | None,
    server: ServerOptions | None,
    read_options: ReadOptions | None,
) -> Judge | None:
    """None leaves it to the local judge. A mistake shows here, before any long work."""
    model = JUDGES[model]() if isinstance(model, str) and model in JUDGES else model
    if model is None or isinstance(model, Judge):
        if criteria is not None:
            raise InputError("--criteria is for a chat model to judge by. Add --judge-model.")
        return model
    system = find_system(model, server)
    if isinstance(system, StoredReplies):
        raise InputError(f"{model} is a replies file. Give --judge-model a chat model or a URL.")
    return LLMJudge(system, read_system_text(criteria, "--criteria"), read_options)
