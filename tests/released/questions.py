"""What is asked of a release and of today's code alike, in the folder of that release's files."""

import inspect
import json
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import click

import wellspoken
from wellspoken import Decoding, extending
from wellspoken.cli import app

VECTORS = {"vectors": "vectors.txt", "similarity_model": "vectors.txt"}
LATENT = {"model": "blenderbot", "settings": {"latent": 2}, "max_steps": 150}
ONE_ATTRIBUTE = {"weights": {"repetitiveness": 0, "relatedness": 0, "informativeness": 0}}
RUNS = {
    "default": {"max_steps": 100},
    "attribute": {"objective": "attribute", "settings": ONE_ATTRIBUTE},
    "continued": {"objective": "mle", "model": "default", "data": "tools.jsonl", "max_steps": 1},
    "mmi": {"objective": "mmi", "settings": {"beams": 3}},
    "cvae": {"objective": "cvae", **LATENT},
    "dialogwae": {"objective": "dialogwae", **LATENT},
    "plug-in": {"objective": "smoothed"},
}
CHECKPOINTS = {
    "stopped": {"max_steps": 10, "save_steps": 3},
    "stopped-backward": {"objective": "mmi", "max_steps": 4},
    "stopped-round": {"max_steps": 4, "save_steps": 3},
    "stopped-redacted": {
        "objective": "mle",
        "max_steps": 10,
        "data": "private.jsonl",
        "read_options": wellspoken.ReadOptions(redact=True, names_model="none"),
    },
    "stopped-tools": {"max_steps": 10, "data": "tools.jsonl"},
}
DECODINGS = {
    "greedy": Decoding(max_new_tokens=8),
    "beams": Decoding(max_new_tokens=8, beams=2),
    "sampled": Decoding(max_new_tokens=8, temperature=1.5, top_k=20, seed=3),
    "guided": Decoding(max_new_tokens=8, guidance=1, no_repeat_ngram=2),
}


def train(out, options):
    usual = {"data": "train.jsonl", "model": "llama", "max_steps": 30, "learning_rate": 0.02}
    usual |= {"vectors": "vectors.txt", "precision": "float32", "resume": True}
    return wellspoken.train(out=out, **usual | options)


def relocate(folder, old, new):
    for file in [*folder.rglob("*.toml"), *folder.rglob("*.json")]:
        if old in (text := file.read_text()):
            file.write_text(text.replace(old, new))


def printed(*arguments):
    with redirect_stdout(StringIO()) as out:
        app(list(arguments), standalone_mode=False)
    return json.loads(out.getvalue())


def answers():
    def replies(run, decoding):
        written = wellspoken.generate(run, "test.jsonl", limit=6, decoding=decoding)
        return [[list(context), reference, reply] for context, reference, reply in written]

    compared = wellspoken.compare(
        ["replies.jsonl", "other-replies.jsonl"], train="train.jsonl", **VECTORS
    )
    found = {
        "runs": {run: replies(run, DECODINGS["greedy"]) for run in RUNS},
        "latents": {run: replies(run, DECODINGS["sampled"]) for run in ("cvae", "dialogwae")},
        "decodings": {name: replies("default", each) for name, each in DECODINGS.items()},
        "run's scores": wellspoken.evaluate("default", "test.jsonl", **VECTORS),
        "file's scores": wellspoken.evaluate("replies.jsonl", train="train.jsonl", **VECTORS),
        "comparison": {key: compared[key] for key in ("baseline", "scores", "human", "gaps")},
        "persona": wellspoken.load_personas("personas").identify(["alas the door"])["labels"],
        "votes": printed("votes", "votes.db", "--json", "--pairs", "pairs.jsonl"),
        "preferences": Path("pairs.jsonl").read_text(),
    }
    Path("pairs.jsonl").unlink()
    return found


def interface():
    """Each command's arguments and flags, and each exported name's parameters, in order."""

    def commands(name, command):
        params = command.get_params(click.Context(command))
        yield name, [option for each in params for option in (*each.opts, *each.secondary_opts)]
        for part, each in getattr(command, "commands", {}).items():
            yield from commands(f"{name} {part}", each)

    def parameters(value):
        is_error = isinstance(value, type) and issubclass(value, Exception)
        listed = {} if is_error else dict(inspect.signature(value).parameters)
        if hasattr(value, "__wrapped__"):  # Its decorator takes further keywords.
            listed |= inspect.signature(value, follow_wrapped=False).parameters
        return [[name, each.kind.name] for name, each in listed.items()]

    exported = {n: getattr(m, n) for m in (wellspoken, extending) for n in m.__all__}
    return {
        "commands": dict(commands("wellspoken", app)),
        "names": {name: parameters(value) for name, value in exported.items()},
    }
