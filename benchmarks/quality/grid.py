"""The runs behind the paper's tables. Those of one model and corpus share a likelihood start."""

from systems import System

CORPORA = ["dailydialog", "personachat"]
MODELS = ["hred", "transformer", "pretrained"]
ATTRIBUTES = ["specificity", "repetitiveness", "relatedness", "informativeness"]
ABLATIONS = [f"only-{name}" for name in ATTRIBUTES]
ABLATIONS += ["no-negative-loss", "no-positive-loss", "naive", "no-router"]
METHODS = ["adversarial", "mmi", "deeprl", "cvae", "dialogwae", "gcl"]
SEEDS = 3

# Updates of the start, and of each run that goes on from it.
UPDATES = {
    ("dailydialog", "transformer"): (3000, 200),
    ("dailydialog", "hred"): (1200, 200),
    ("dailydialog", "pretrained"): (150, 60),
    ("personachat", "transformer"): (2400, 200),
    ("personachat", "hred"): (1200, 200),
    ("personachat", "pretrained"): (60, 40),
}
# Dialogues for the further runs at a budget of 1: more than they read, and quick to prepare.
SAMPLE = {"dailydialog": 2000, "personachat": 600}
PRETRAINED_PROMPTS = 1000


def name_of(variant, seed=0, corpus="dailydialog", model="transformer"):
    return f"{corpus}-{model}-{variant}-{seed}"


def updates(corpus, model, budget):
    return [max(round(budget * count), 2) for count in UPDATES[corpus, model]]


def grid(pretrained, budget):
    for corpus, model in UPDATES:
        first, further = updates(corpus, model, budget)
        small = model != "pretrained"
        shape = {"batch_size": 32 if small else 16, "max_length": 48}
        start = f"{corpus}-{model}-start"
        recipe = {"model": model if small else pretrained, "objective": "mle", "max_steps": first}
        # A seed of its own, or the first seed's runs would read the start's batches again.
        yield System(start, shape | recipe | {"seed": SEEDS}, corpus, validation=[])

        shape |= {"model": f"@{start}", "max_steps": further, "save_steps": further}
        for variant, seed, recipe in _variants((corpus, model) == ("dailydialog", "transformer")):
            yield System(
                name_of(variant, seed, corpus, model),
                shape | recipe | {"seed": seed},
                corpus,
                validation=[],
                test=[{}],
                against=None if variant == "mle" else name_of("mle", seed, corpus, model),
                sample=round(max(budget, 1) * SAMPLE[corpus]),
                test_prompts=None if small else PRETRAINED_PROMPTS,
            )


def _variants(is_main):
    for seed in range(SEEDS if is_main else 1):
        yield "mle", seed, {"config": "ablations/none.toml"}
        yield "attribute", seed, {"config": "paper.toml"}
        if is_main:
            yield "wellspoken", seed, {"objective": "wellspoken"}
    if is_main:
        for name in ABLATIONS:
            yield name, 0, {"config": f"ablations/{name}.toml"}
        for name in METHODS:
            settings = {} if name == "mmi" else {"likelihood_share": 0}
            yield name, 0, {"objective": name, "settings": settings}
