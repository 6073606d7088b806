"""The runs behind the paper's tables. Those of one model and corpus share a likelihood start."""

from typing import NamedTuple

from systems import TURNS_ONLY, System

DAILYDIALOG, PERSONACHAT = "dailydialog", f"personachat{TURNS_ONLY}"
MODELS = ["transformer", "hred", "pretrained"]
PRETRAINED = "HuggingFaceTB/SmolLM2-135M-Instruct"
ATTRIBUTES = ["specificity", "repetitiveness", "relatedness", "informativeness"]
ABLATIONS = [f"only-{name}" for name in ATTRIBUTES]
ABLATIONS += ["no-negative-loss", "no-positive-loss", "naive", "no-router"]
METHODS = ["adversarial", "mmi", "deeprl", "cvae", "dialogwae", "gcl"]
OURS = "model-learns"
SEEDS = 3


class Size(NamedTuple):
    start_epochs: int
    updates: int  # Of each run that goes on from the start.
    dialogues: int  # That those runs read: no reply twice, and quick to prepare.


SIZES = {DAILYDIALOG: Size(6, 480, 2300), PERSONACHAT: Size(4, 480, 1200)}
JUDGED = 300
# A pretrained model is its own start.
PRETRAINED_UPDATES, PRETRAINED_PROMPTS = 100, 500


def name_of(variant, seed=0, corpus=DAILYDIALOG, model="transformer"):
    return f"{corpus}-{model}-{variant}-{seed}"


def start(corpus=DAILYDIALOG, model="transformer"):
    recipe = {"batch_size": 64, "max_length": 48, "model": model, "objective": "mle"}
    # A seed of its own, or the first seed's runs would read the start's batches again.
    recipe |= {"epochs": SIZES[corpus].start_epochs, "seed": SEEDS}
    return System(f"{corpus}-{model}-start", recipe, corpus, validation=[])


def further_run(name, recipe, corpus=DAILYDIALOG, model="transformer", **trials):
    size = SIZES[corpus]
    shape = {"model": f"@{start(corpus, model).name}", "batch_size": 32, "max_length": 48}
    recipe = shape | {"max_steps": size.updates} | recipe
    recipe["save_steps"] = recipe["max_steps"]  # Every row keeps its last weights.
    return System(name, recipe, corpus, sample=size.dialogues, **trials)
