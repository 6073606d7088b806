"""What an objective, a judge, a file format or an attribute of your own is made of."""

from collections.abc import Callable

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.formats.registry import FORMATS
from wellspoken.data.preferences import Preference
from wellspoken.data.reading import RecordFormat
from wellspoken.errors import InputError
from wellspoken.generation.reply import Reply
from wellspoken.judges.base import Assessment, Fault, Judge
from wellspoken.judges.registry import JUDGES
from wellspoken.metrics.attributes.bins import ATTRIBUTES
from wellspoken.metrics.attributes.scorers import Scorer
from wellspoken.metrics.labels import is_metric
from wellspoken.training.objective import Objective, Outcome, Settings, Setup, Stage
from wellspoken.training.objectives import OBJECTIVES
from wellspoken.training.run import Run
from wellspoken.training.selection import Candidate

__all__ = [
    "Assessment",
    "Candidate",
    "Conversation",
    "Fault",
    "Judge",
    "Message",
    "Objective",
    "Outcome",
    "Preference",
    "RecordFormat",
    "Reply",
    "Run",
    "Scorer",
    "Settings",
    "Setup",
    "Stage",
    "add_attribute",
    "add_format",
    "add_judge",
    "add_objective",
]

_OWN_OBJECTIVES, _OWN_ATTRIBUTES = set(OBJECTIVES), {*ATTRIBUTES, "character"}
_OWN_FORMATS = {each.name for each in FORMATS}


def add_objective(name: str, settings: type[Settings]) -> None:
    """Let `--objective` name it."""
    if name in _OWN_OBJECTIVES:
        raise InputError(f"wellspoken has an objective called {name!r}. Choose another name.")
    OBJECTIVES[name] = settings


def add_judge(name: str, make: Callable[[], Judge]) -> None:
    """Let `--judge-model` name it."""
    JUDGES[name] = make


def add_format(layout: RecordFormat) -> None:
    """Read records or rows of this layout, from any kind of file. It is tried before ours."""
    if layout.name in _OWN_FORMATS:
        raise InputError(f"wellspoken has a format called {layout.name!r}. Choose another name.")
    FORMATS[:] = [layout, *(each for each in FORMATS if each.name != layout.name)]


def add_attribute(name: str, scorer: type[Scorer]) -> None:
    """Report an attribute of replies, and let the `attribute` objective weight it."""
    if name in _OWN_ATTRIBUTES or is_metric(name):
        raise InputError(f"wellspoken has a score called {name!r}. Choose another name.")
    ATTRIBUTES[name] = scorer
