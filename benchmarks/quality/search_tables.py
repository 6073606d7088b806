"""Writes search-tables.md, from the committed scores of mechanism.py and search.py.

python benchmarks/quality/search_tables.py
"""

from itertools import product

from grid import ATTRIBUTES
from pages import HERE, committed_rows, markdown_table
from search import (
    BASE,
    CANDIDATES,
    JUDGED,
    LEAST_CHRF_RATIO,
    LEAST_JUDGE_GAIN,
    PROMPTS,
    ROUNDS,
    holds_up,
    trial_name,
)

PAGE = """# The mechanism and the search

`search_tables.py` writes this page; [Reproducing the paper](README.md)
says what it shows. Every figure is from DailyDialog's validation data and one Transformer, trained
by likelihood for two epochs.

## The mechanism

The model is frozen, and only the method's heads learn, for one pass over 2,000 dialogues.

### Do the indicators know their attributes?

Balanced accuracy, where chance is 0.5.

{indicators}
### Does a shift move its attribute in the text?

Greedy replies to 512 prompts, with each state shifted as the person's reply's would be. Each cell
is the attribute's score, and in brackets the words in a reply. Less repetitiveness is better.

{decoding}
### Is there anything to learn in the contrasts, and how hard do they pull?

How often a reply is closer to its context than the 31 others of its batch; the same when every
context is followed by another's reply; and how often it is closer than its own negative. Then the
length of each term's gradient for the model's weights, where likelihood's is 1.

{losses}
## The search

Each run goes on from that model, answers {prompts:,} prompts, and is compared with `mle` after
as many updates. The judge reads {judged} pairs. A run *holds up* if it keeps {least_chrf} of
`mle`'s chrF, and the judge's gain is at least {least_gain}. Runs rank by that, and then by Dist-2.
A quarter of each family goes on, or at least two. The families are `mle`, the paper's method, and
our two attempts to change it: `model-learns` and `negative-kl`.

Unless its row says otherwise, a run of the method has {base}.
The learning rate is 0.00033.

{rounds}"""


def page(mechanism, search):
    def rows(link):
        return [row for row in mechanism if row["link"] == link]

    results = {result["system"]: result for result in search}
    return PAGE.format(
        indicators=_indicators(rows("indicators")),
        decoding=_decoding(*rows("decoding")),
        losses=_losses(rows("contrasts"), rows("gradients")),
        prompts=PROMPTS,
        judged=JUDGED,
        least_chrf=" and then ".join(map(str, LEAST_CHRF_RATIO.values())),
        least_gain=LEAST_JUDGE_GAIN,
        base=_spelt(BASE),
        rounds="\n".join(f"### After {n} updates\n\n{_round(n, results)}" for n in ROUNDS),
    )


def _indicators(rows):
    cells = [
        [f"`{row['indicators_read']}`"]
        + [f"{row[f'balanced_accuracy/{name}']:.2f}" for name in ATTRIBUTES]
        for row in rows
    ]
    return markdown_table(["`indicators_read`", *map(str.capitalize, ATTRIBUTES)], cells)


def _decoding(unshifted, *shifted):
    cells = []
    for name, side in product(ATTRIBUTES, ("positive", "negative")):
        rows = [row for row in shifted if (row["attribute"], row["side"]) == (name, side)]
        digits = 2 if name == "informativeness" else 3
        scores = (f"{row[name]:.{digits}f} ({row['length']:.1f})" for row in [unshifted, *rows])
        cells.append([f"{name.capitalize()}, {side}", *scores])
    return markdown_table(["Radius", "0", *(str(row["radius"]) for row in rows)], cells)


def _losses(contrasts, gradients):
    wins = {
        "beats_the_batch": "Beats the batch",
        "wrong_reply_beats_the_batch": "So does a wrong reply",
        "beats_its_negative": "Beats its negative",
    }
    terms = {"negative": "Eq. 11", "positive": "Eq. 12", "indicators": "Indicators", "kl": "KL"}
    cells = [
        [f"{won['radius']}, {won['when']}"]
        + [f"{won[name]:.0%}" for name in wins]
        + [f"{pull[name]:.2f}" for name in terms]
        for won, pull in zip(contrasts, gradients, strict=True)
    ]
    return markdown_table(["Radius", *wins.values(), *terms.values()], cells)


def _round(updates, results):
    cells = []
    for name, recipe in CANDIDATES.items():
        if not (result := results.get(trial_name(name, updates))):
            continue
        changes = {k: v for k, v in recipe.get("settings", {}).items() if v != BASE[k]}
        changes |= {k: v for k, v in recipe.items() if k == "learning_rate"}
        compared = ["", "", "", ""]
        if against := result.get("against"):
            compared = [
                "{:.2f} ({:.2f} to {:.2f})".format(*against["dist_2"]["ratio"]),
                f"{against['chrf']['ratio'][0]:.2f}",
                "{:+.2f} ({:+.2f} to {:+.2f})".format(*result["judge"]["gain"]),
                "yes" if holds_up(result) else "no",
            ]
        variety = f"{result['scores']['unseen_dist_2']:.2f}"
        cells.append([name, _spelt(changes), variety, *compared])
    header = ["Run", "Settings", "Dist-2", "Over `mle`'s (95% interval)", "chrF over `mle`'s"]
    return markdown_table([*header, "Judge's gain", "Holds up"], cells)


def _spelt(settings):
    return ", ".join(f"`{name}={value}`" for name, value in settings.items())


if __name__ == "__main__":
    text = page(committed_rows("mechanism"), committed_rows("search"))
    (HERE / "search-tables.md").write_text(text, "utf-8")
