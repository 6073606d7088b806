"""Tune the paper's method, our changes to it and `mle` by successive halving, on validation data.

    python benchmarks/quality/search.py DATA_FOLDER [--workers N]

Every run goes on from one Transformer that likelihood has trained on DailyDialog. Run it again to
go on where it stopped.
"""

from math import ceil

from running import complete, place_of, shared_arguments
from systems import System

# A seed of its own, or the runs that go on from it would read its first batches again.
START = System(
    "dailydialog-transformer-early",
    {"batch_size": 64, "max_length": 32, "model": "transformer", "objective": "mle"}
    | {"epochs": 2, "seed": 3},
    validation_prompts=None,
)
ROUNDS = [100, 300]  # Updates. A quarter of each family goes on to the next, or at least two.
DIALOGUES = 1500  # More than a run reads, and quick to prepare.
PROMPTS, JUDGED = 2000, 150
# How far under `mle` a setting may be. In the first round, its own rates move chrF by a tenth.
LEAST_CHRF_RATIO, LEAST_JUDGE_GAIN = {100: 0.85, 300: 0.98}, -0.02
REFERENCE = "mle"

TOKENS_A_REPLY, STATE_NORM = 14, 18  # Of the DailyDialog Transformer.
BASE = {
    "negative_radius": 0.2,
    "positive_radius": 0.2,
    "temperature": 0.1,
    "contrast_weight": 1,
    "perturbation_steps": 1,
    "warm_up": 0.2,
    "indicators_read": "last_turn",
    "second_step": "polyak",
    "kl_trains": "positive",
}


def radius(share):
    return {"negative_radius": share, "positive_radius": share}


def attribute(**changes):
    return {"objective": "attribute", "settings": BASE | changes}


def claps(scale, **changes):
    """Lee et al.'s code: radii of 1 and 3, half the mean of each contrast, and no KL term."""
    radii = {"negative_radius": round(scale, 2), "positive_radius": round(3 * scale, 2)}
    loss = {"contrast_weight": TOKENS_A_REPLY / 2, "second_step": "radius", "kl_trains": "neither"}
    return attribute(**radii | loss | changes)


FAMILIES = {
    "mle": {
        REFERENCE: {"objective": "mle"},
        "mle-slower": {"objective": "mle", "learning_rate": 1e-4},
        "mle-faster": {"objective": "mle", "learning_rate": 1e-3},
    },
    "paper": {
        **{f"radii-{share}": attribute(**radius(share)) for share in (0.05, 0.2, 0.5, 1.0)},
        "far-negative": attribute(negative_radius=1.0, positive_radius=0.05),
        "cold": attribute(temperature=0.03),
        "warm": attribute(temperature=0.5),
        "means": attribute(contrast_weight=TOKENS_A_REPLY),
        "five-steps": attribute(**radius(0.1), perturbation_steps=5),
        "short-warm-up": attribute(warm_up=0.05),
        "long-warm-up": attribute(warm_up=0.5),
        "faster": attribute() | {"learning_rate": 1e-3},
        "no-kl": attribute(**radius(0.5), kl_trains="neither"),
        "literal": attribute(
            **radius(0.05), perturbation_steps=10, indicators_read="context", second_step="radius"
        ),
        "claps": claps(1 / STATE_NORM),
        "claps-far": claps(1 / 3),
    },
    "model-learns": {
        **{
            f"model-learns-{share}": attribute(**radius(share), kl_trains="model")
            for share in (0.2, 0.3, 0.35, 0.5)
        },
        "model-learns-alone": attribute(**radius(0.35), kl_trains="model", contrast_weight=0),
    },
    # On the best of the paper's family.
    "ours": {
        f"negative-kl-{share}": claps(1 / 3, kl_trains="negative", negative_radius=share)
        for share in (0.5, 0.7)
    },
}
CANDIDATES = {name: recipe for family in FAMILIES.values() for name, recipe in family.items()}


def trial_name(candidate, updates):
    return f"search-{candidate}-{updates}"


def systems(candidates, updates):
    shape = {"model": f"@{START.name}", "batch_size": 32, "max_length": START.recipe["max_length"]}
    length = {"max_steps": updates, "save_steps": updates}  # Every run keeps its last weights.
    for name in dict.fromkeys([REFERENCE, *candidates]):
        yield System(
            trial_name(name, updates),
            shape | length | CANDIDATES[name],
            sample=DIALOGUES,
            validation_prompts=PROMPTS,
            judged=JUDGED,
            against=None if name == REFERENCE else trial_name(REFERENCE, updates),
        )


def holds_up(result):
    """Variety that is bought with worse replies does not count."""
    return "against" not in result or (
        result["against"]["chrf"]["ratio"][0] >= LEAST_CHRF_RATIO[result["recipe"]["max_steps"]]
        and result["judge"]["gain"][0] >= LEAST_JUDGE_GAIN
    )


def ranked(candidates, updates, results):
    def merit(name):
        result = results[trial_name(name, updates)]
        return holds_up(result), result["scores"]["unseen_dist_2"]

    return sorted(candidates, key=merit, reverse=True)


def survivors(rounds, results):
    """Each family's candidates that are left after `rounds`, the best first."""
    left = {family: list(candidates) for family, candidates in FAMILIES.items()}
    for updates in rounds:
        for family, names in left.items():
            left[family] = ranked(names, updates, results)[: max(ceil(len(names) / 4), 2)]
    return left


def main():
    options = shared_arguments(__doc__, work="runs/paper").parse_args()
    place = place_of(options)
    for number, updates in enumerate(ROUNDS):
        left = survivors(ROUNDS[:number], place.results_by_system()).values()
        trials = systems([name for names in left for name in names], updates)
        complete([START, *trials], place, options)
    for family, (best, *_) in survivors(ROUNDS, place.results_by_system()).items():
        print(family, best, CANDIDATES[best])


if __name__ == "__main__":
    main()
