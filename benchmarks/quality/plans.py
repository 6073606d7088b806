"""What run.py can train and score. `leads` and `rivals` look at validation data only."""

from systems import System

SCRATCH = {"model": "transformer", "batch_size": 64, "max_length": 48, "epochs": 3}
PRETRAINED = {"model": "distilbert/distilgpt2", "learning_rate": 2.6e-4}


def paper():
    tested = {"validation": [], "test": [{}]}
    attribute, mle = (SCRATCH | {"objective": name} for name in ("attribute", "mle"))
    return [
        System("transformer-attribute", attribute, against="transformer-mle", **tested),
        System("transformer-mle", mle, **tested),
    ]


def leads():
    """Ways to put guidance into the weights, after likelihood and after the paper's loss."""
    starts = {
        "likelihood": {"objective": "wellspoken", "settings": {"strength": 0}},
        "paper": {"objective": "attribute-start"},
    }
    ways = {
        "wellspoken": {"likelihood_share": 0},
        "adjusted": {"guidance": 0.5, "rarity": 0.3},
        "weighted": {"guidance": 0.5, "rarity": 0.2},
    }
    return [
        *(System(name, PRETRAINED | recipe | {"epochs": 2}) for name, recipe in starts.items()),
        *(
            System(f"{start}-{way}", _continued(start, way, settings) | {"epochs": 0.5})
            for start in starts
            for way, settings in ways.items()
        ),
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
        System("mle", PRETRAINED | {"objective": "mle"}, validation=sampling + penalties),
        *(
            System(
                "unlikelihood-{repetition}-{overuse}".format(**settings),
                _continued("mle", "unlikelihood", settings) | {"max_steps": 200},
            )
            for settings in unlikelihood
        ),
    ]


def _continued(start, objective, settings):
    return PRETRAINED | {"model": f"@{start}", "objective": objective, "settings": settings}


PLANS = {plan.__name__: plan for plan in (paper, leads, rivals)}
