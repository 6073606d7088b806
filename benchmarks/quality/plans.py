"""What run.py can train and score. `decoding` and `rivals` look at validation data only."""

from systems import System

SCRATCH = {"model": "transformer", "batch_size": 64, "max_length": 48, "epochs": 3}
PRETRAINED = {"model": "distilbert/distilgpt2", "save_steps": 100}
SUBSET = {"conversations": 1000, "test_prompts": 2000}


def paper():
    tested = {"validation": [], "test": [{}]}
    attribute, mle = (SCRATCH | {"objective": name} for name in ("attribute", "mle"))
    return [
        System("transformer-attribute", attribute, against="transformer-mle", **tested),
        System("transformer-mle", mle, **tested),
    ]


def recipe(seed=0):
    """Our recipe gets fewer epochs, so that it takes no longer than plain fine-tuning."""
    tested = SUBSET | {"validation": [], "test": [{}], "fluency": True}
    ours = PRETRAINED | {"objective": "wellspoken", "epochs": 1.8, "seed": seed}
    plain = PRETRAINED | {"objective": "mle", "epochs": 2, "seed": seed}
    return [
        System(f"wellspoken-{seed}", ours, against=f"mle-{seed}", **tested),
        System(f"mle-{seed}", plain, **tested),
    ]


def seeds():
    return [*recipe(1), *recipe(2)]


def decoding():
    """What a user would try first, on the models of `recipe`."""
    tried = [{}, {"temperature": 0.7, "top_p": 0.9}, {"repetition_penalty": 1.2}]
    return [
        System("wellspoken-0", None, **SUBSET),
        System("mle-0", None, validation=tried, **SUBSET),
    ]


def rivals():
    sampling = [{"temperature": t, "top_p": p} for t in (0.4, 0.7, 1.0) for p in (0.5, 0.8, 1.0)]
    penalties = [
        {"repetition_penalty": penalty, "no_repeat_ngram": size}
        for penalty in (1.0, 1.1, 1.3)
        for size in (0, 2, 3)
    ]
    unlikelihood = [
        {"likelihood_share": 0, "repetition": repetition, "overuse": overuse}
        for repetition in (0.3, 1)
        for overuse in (0, 10, 50)
    ]
    return [
        System("mle-0", None, validation=[{}, *sampling, *penalties], **SUBSET),
        *(
            System(
                "unlikelihood-{repetition}-{overuse}".format(**settings),
                _continued("mle-0", "unlikelihood", settings) | {"max_steps": 60},
                **SUBSET,
            )
            for settings in unlikelihood
        ),
    ]


def _continued(start, objective, settings):
    return PRETRAINED | {"model": f"@{start}", "objective": objective, "settings": settings}


PLANS = {plan.__name__: plan for plan in (paper, recipe, seeds, decoding, rivals)}
