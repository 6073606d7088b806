"""The runs behind the paper's tables. Those of one model and corpus share a likelihood start."""

from search import START
from systems import System

CORPORA = ["dailydialog", "personachat-turns"]
MODELS = ["transformer", "hred", "pretrained"]
ATTRIBUTES = ["specificity", "repetitiveness", "relatedness", "informativeness"]
ALONE = [f"only-{name}" for name in ATTRIBUTES]
ABLATIONS = [*ALONE, "no-negative-loss", "no-positive-loss", "naive", "no-router"]
METHODS = ["adversarial", "mmi", "deeprl", "cvae", "dialogwae", "gcl"]
OURS, OUR_CHANGE = "negative-kl", {"kl_trains": "negative", "negative_radius": 0.7}
SEEDS = 3

PRETRAINED = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Of a start from scratch, in two legs. After its first, PersonaChat's has one reply for most.
EPOCHS = {"dailydialog": (START.recipe["epochs"], 2), "personachat-turns": (4, 6)}
UPDATES = {"transformer": 300, "hred": 300, "pretrained": 100}  # Of each run after the start.
# Dialogues for those runs at a budget of 1: more than they read, and quick to prepare.
SAMPLE = {"dailydialog": 1500, "personachat-turns": 800}
PRETRAINED_PROMPTS, JUDGED = 500, 300
CONSTANT_REPLY = "I'm sorry , but I don't know what you mean ."


def name_of(variant, seed=0, corpus="dailydialog", model="transformer"):
    return f"{corpus}-{model}-{variant}-{seed}"


def grid(pretrained=PRETRAINED, budget=1, models=MODELS):
    tested = {"validation": [], "test": [{}], "judged": JUDGED}
    for corpus in CORPORA:
        yield System(f"{corpus}-constant", None, corpus, says=CONSTANT_REPLY, **tested)
        for model in models:
            updates = max(round(budget * UPDATES[model]), 2)
            shape = {"model": pretrained, "batch_tokens": 512}
            if model != "pretrained":
                yield from (starts := _starts(corpus, model, budget))
                shape = {"model": f"@{starts[-1].name}", "batch_size": 32, "max_length": 32}
            shape |= {"max_steps": updates, "save_steps": updates}
            for variant, seed, recipe in _variants(corpus, model):
                yield System(
                    name_of(variant, seed, corpus, model),
                    shape | recipe | {"seed": seed},
                    corpus,
                    against=None if variant == "mle" else name_of("mle", seed, corpus, model),
                    sample=round(max(budget, 1) * SAMPLE[corpus]),
                    test_prompts=PRETRAINED_PROMPTS if model == "pretrained" else None,
                    **tested,
                )


def _starts(corpus, model, budget):
    """The second is the start. The first of DailyDialog's Transformer is the search's."""
    first, second = EPOCHS[corpus]
    early = START.recipe | {"model": model, "epochs": min(budget, 1) * first}
    rest = {"model": f"@{corpus}-{model}-early", "learning_rate": 1e-3, "seed": SEEDS + 1}
    rest["epochs"] = budget * (first + second) - early["epochs"]
    return [
        System(f"{corpus}-{model}-early", early, corpus),
        System(f"{corpus}-{model}-start", early | rest, corpus),
    ]


def _variants(corpus, model):
    is_main = (corpus, model) == ("dailydialog", "transformer")
    for seed in range(SEEDS if is_main else 1):
        yield "mle", seed, {"config": "ablations/none.toml"}
        yield "attribute", seed, {"config": "paper.toml"}
        yield OURS, seed, {"config": "paper.toml", "settings": OUR_CHANGE}
    if not is_main:
        return
    for name in ALONE:
        yield f"{OURS}-{name}", 0, {"config": f"ablations/{name}.toml", "settings": OUR_CHANGE}
    for name in ABLATIONS:
        yield name, 0, {"config": f"ablations/{name}.toml"}
    for name in METHODS:
        yield (
            name,
            0,
            {"objective": name, "settings": {} if name == "mmi" else {"likelihood_share": 0}},
        )
    yield "wellspoken", 0, {"objective": "wellspoken"}
