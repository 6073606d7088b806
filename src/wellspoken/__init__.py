"""Train chat models to give specific, on-topic replies, and see whether it worked.

The names below and those of `wellspoken.extending` are the public API; everything else is private.
They load on first use, so that importing the package does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wellspoken.comparison.compare import compare
    from wellspoken.comparison.evaluate import evaluate
    from wellspoken.comparison.score import score
    from wellspoken.data import ReadOptions
    from wellspoken.data.splitting import split
    from wellspoken.errors import InputError, TrainingStopped
    from wellspoken.generation.generate import generate
    from wellspoken.generation.options import Decoding
    from wellspoken.generation.systems import ServerOptions, load
    from wellspoken.metrics.inspection import inspect
    from wellspoken.personas.personas import load_personas
    from wellspoken.personas.training import train_personas
    from wellspoken.runs.exports.export import export
    from wellspoken.training.drop_in import WithObjective
    from wellspoken.training.pipeline import dry_run, train

__all__ = [
    "Decoding",
    "InputError",
    "ReadOptions",
    "ServerOptions",
    "TrainingStopped",
    "WithObjective",
    "compare",
    "dry_run",
    "evaluate",
    "export",
    "generate",
    "inspect",
    "load",
    "load_personas",
    "score",
    "split",
    "train",
    "train_personas",
]

_HOMES = {
    "Decoding": "generation.options",
    "InputError": "errors",
    "ReadOptions": "data",
    "ServerOptions": "generation.systems",
    "TrainingStopped": "errors",
    "WithObjective": "training.drop_in",
    "compare": "comparison.compare",
    "dry_run": "training.pipeline",
    "evaluate": "comparison.evaluate",
    "export": "runs.exports.export",
    "generate": "generation.generate",
    "inspect": "metrics.inspection",
    "load": "generation.systems",
    "load_personas": "personas.personas",
    "score": "comparison.score",
    "split": "data.splitting",
    "train": "training.pipeline",
    "train_personas": "personas.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wellspoken' has no attribute {name!r}")
    return getattr(import_module(f"wellspoken.{_HOMES[name]}"), name)
