"""What `wellspoken votes` prints."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import Group, RenderableType

from wellspoken.cli.tables import literal, new_table
from wellspoken.comparison.votes.results import ALL_AGREE, ONE_JUDGE

_WHY_NO_KAPPA = {
    ALL_AGREE: "All agree: where a pair has several votes, every vote went the same way.",
    ONE_JUDGE: "One judge: kappa needs a pair that two people voted on.",
}


def votes_table(found: Mapping[str, Any]) -> RenderableType:
    if not found["judges"]:
        return literal("Nobody has voted yet.")
    headers = ["", "Win %", "Loss %", "Tie %", "Fleiss' kappa", "Sign test, p"]
    table = new_table(f"{found['system']} against {found['baseline']}", headers=headers)
    for criterion, row in found["criteria"].items():
        table.add_row(
            criterion.capitalize(),
            *(f"{row[key]:.1f}" for key in ("win", "loss", "tie")),
            found["no_kappa"].get(criterion) or f"{row['kappa']:.2f}",
            "no winners" if row["p"] is None else f"{row['p']:.2g}",
        )
    return Group(table, *map(literal, _remarks(found)), "", _judge_table(found["local_judge"]))


def _judge_table(found: Mapping[str, Any]) -> RenderableType:
    headers = ["", "Agreed", "Disagreed", "Undecided", "Agreed %", "95% interval"]
    table = new_table("The local judge, on the pairs that people decided", headers=headers)
    for name, row in {"all criteria": found, **found["criteria"]}.items():
        counts = (str(row[key]) for key in ("agreed", "disagreed", "undecided"))
        shares = ["no pairs", ""]
        if row["interval"]:
            shares = [f"{row['agreement']:.0f}", "{:.0f} to {:.0f}".format(*row["interval"])]
        table.add_row(name.capitalize(), *counts, *shares)
    meaning = "The share leaves out the pairs that it left undecided. A coin would get 50."
    return Group(table, literal(meaning), literal(found["basis"]))


def _remarks(found: Mapping[str, Any]) -> Iterator[str]:
    yield f"A win is a vote for {found['system']}, and a loss a vote for {found['baseline']}."
    yield "Kappa is 1 if the judges always agree, and 0 if they agree only by chance."
    yield from (_WHY_NO_KAPPA[reason] for reason in dict.fromkeys(found["no_kappa"].values()))
    yield "A p below 0.05 says that the gap between wins and losses is hardly chance."
    if found["identical"]:
        yield f"Pairs of identical replies, which tie without being shown: {found['identical']}"
    judges = ", ".join(f"{name} {count}" for name, count in found["judges"].items())
    yield f"Pairs judged, of {found['pairs']}: {judges}"
