"""When a run may keep a model in place of the plain one."""

import pytest
import toy

from wellspoken.data import Message, Prompt
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.judges.base import Assessment, Fault
from wellspoken.judges.local import LocalJudge
from wellspoken.training.selection import InCharacter, Standing, winner


def judged(qualities, text=None, faults=(), calls=()):
    """The faults are the first two replies', and the calls the first one's."""
    return [
        (
            Reply.of(
                Query(Prompt((Message("user", "Hi"),)), Message("assistant", f"person {n}")),
                Completion(Message("assistant", text or f"model {n}", None, () if n else calls)),
            ),
            Assessment(quality, faults if n < 2 else ()),
        )
        for n, quality in enumerate(qualities)
    ]


BETTER = [0.9, 0.9, 0.5, 0.1]


@pytest.mark.parametrize(
    ("own", "objection"),
    [
        (judged(BETTER), None),
        (judged(BETTER, faults=(Fault("cut_off", "x"),)), None),
        (judged([0.9, 0.5, 0.5, 0.1]), "it won 1 and lost 1"),
        (judged(BETTER, text="Hey!"), "4 of its replies are 'Hey!'"),
        (
            judged(BETTER, faults=(Fault("invented", "$5"),)),
            "2 of its replies have a serious fault, against 0",
        ),
        (judged(BETTER, calls=(toy.call("refund"),)), "it got more tool calls wrong"),
    ],
)
def test_a_lead_counts_only_if_nothing_got_worse(own, objection):
    assert Standing.of(own, judged([0.5] * 4), LocalJudge()).objection == objection


def test_one_more_fault_is_within_chance():
    invented = (Fault("invented", "$5"),)
    own = judged(BETTER, faults=invented)
    plain = judged([0.5] * 4, faults=invented)[:1] + judged([0.5] * 4)[1:]
    assert Standing.of(own, plain, LocalJudge()).objection is None


def test_a_reply_that_is_given_to_everything_loses_to_others_as_good():
    standing = Standing.of(judged([0.5] * 4), judged([0.5] * 4, text="Hey!"), LocalJudge())
    assert (standing.wins, standing.objection) == (4, None)


def test_the_largest_lead_without_an_objection_wins():
    standings = {
        "small": Standing(3, 2, 5, 0, None),
        "large": Standing(5, 2, 3, 0, None),
        "barred": Standing(9, 0, 1, 4, "faults"),
    }
    assert winner(standings) == "large"
    assert winner({"barred": standings["barred"]}) is None


@pytest.mark.parametrize(
    ("own", "plain", "wins", "objection"),
    [
        (1.0, 0.1, 4, None),
        (0.1, 1.0, 0, "it won 0 and lost 4"),
        (1.5, 0.1, 4, "it is a caricature of the speaker"),
        (1.5, 2.5, 4, None),
    ],
)
def test_replies_as_good_win_by_being_as_much_in_character_as_the_script(
    own, plain, wins, objection
):
    voices = InCharacter(own, error=0.1), InCharacter(plain)
    standing = Standing.of(judged([0.5] * 4), judged([0.5] * 4), LocalJudge(), voices)
    assert (standing.wins, standing.objection) == (wins, objection)
