"""What run.py can train and score. `rivals` looks at validation data only."""

from systems import System

SCRATCH = {"model": "transformer", "batch_size": 64, "max_length": 48}
PRETRAINED = {"model": "distilbert/distilgpt2", "save_steps": 100}
OURS, PLAIN = {"objective": "wellspoken", "epochs": 1}, {"objective": "mle", "epochs": 1.1}
SUBSET = {"conversations": 1000, "test_prompts": 1500}
# The settings of the paper's method before search.py tuned them.
UNTUNED = {
    "temperature": 0.1,
    "warm_up": 0.2,
    "negative_radius": 0.05,
    "positive_radius": 0.05,
    "perturbation_steps": 1,
    "contrast_weight": 1.0,
    "indicators_read": "context",
    "second_step": "polyak",
    "kl_trains": "positive",
}


def paper():
    """The paper's method from the first update, for longer than the grid's runs, and untuned."""
    tested = {"validation": [], "test": [{}]}
    attribute, mle = (SCRATCH | {"objective": name, "epochs": 3} for name in ("attribute", "mle"))
    attribute["settings"] = UNTUNED
    return [
        System("transformer-attribute", attribute, against="transformer-mle", **tested),
        System("transformer-mle", mle, **tested),
    ]


def recipe():
    """Plain fine-tuning gets more updates, so that it has as much time as our recipe."""
    tested = SUBSET | {"validation": [], "test": [{}], "fluency": True, "served": True}
    for seed in range(3):
        yield System(f"mle-{seed}", PRETRAINED | PLAIN | {"seed": seed}, **tested)
        ours = PRETRAINED | OURS | {"seed": seed}
        yield System(f"wellspoken-{seed}", ours, against=f"mle-{seed}", **tested)


def transfer():
    """The same settings, on other models and other data."""
    tested = {"validation": [], "test": [{}], "test_prompts": 700}
    persona = tested | {"corpus": "personachat", "conversations": 150, "served": True}
    smol = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "save_steps": 100}
    scratch = SCRATCH | OURS | {"epochs": 1.2}
    margins_alone = SCRATCH | OURS | {"settings": {"likelihood_share": 0}}
    return [
        System("smollm2-mle", smol | PLAIN, **persona),
        System("smollm2-wellspoken", smol | OURS, against="smollm2-mle", **persona),
        System("scratch-mle", SCRATCH | PLAIN | {"epochs": 1.25}, **tested),
        System("scratch-wellspoken", scratch, against="scratch-mle", **tested),
        System("scratch-margins-alone", margins_alone, against="scratch-mle", **tested),
    ]


def rivals():
    """What a user would try first, on the last seed's models of `recipe`."""
    sampling = [
        {"temperature": t, "top_p": p} for t, p in [(0.4, 1), (0.7, 0.5), (0.7, 0.9), (1, 0.7)]
    ]
    penalties = [
        {"repetition_penalty": penalty, "no_repeat_ngram": size}
        for penalty, size in [(1, 3), (1.05, 0), (1.1, 3), (1.2, 0)]
    ]
    guided = [{"guidance": 1, "no_repeat_ngram": 3}]
    yield System("wellspoken-2", None, **SUBSET)
    yield System("mle-2", None, validation=[{}, *sampling, *penalties, *guided], **SUBSET)
    for repetition, overuse in [(0.3, 0), (0.3, 30), (1, 10), (1, 100)]:
        settings = {
            "likelihood_share": 0,
            "replies": 8,
            "repetition": repetition,
            "overuse": overuse,
        }
        recipe = _continued("mle-2", "unlikelihood", settings) | {"max_steps": 40}
        yield System(f"unlikelihood-{repetition}-{overuse}", recipe, **SUBSET)


def _continued(start, objective, settings):
    return PRETRAINED | {"model": f"@{start}", "objective": objective, "settings": settings}


PLANS = {plan.__name__: plan for plan in (paper, recipe, transfer, rivals)}
