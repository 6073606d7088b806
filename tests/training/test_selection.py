"""When a run may keep a model in place of the plain one."""

from types import SimpleNamespace

import pytest
import toy

from wellspoken.generation.reply import Reply
from wellspoken.judges.base import Assessment, Fault, Judge
from wellspoken.judges.in_character import InCharacterJudge
from wellspoken.training.selection import Standing, standing


class AsWritten(Judge):
    """A reply ends with its quality."""

    def assess(self, replies):
        return [Assessment(float(each.reply.split()[-1])) for each in replies]


def judged(qualities, text=None, faults=(), calls=(), spoilt=0):
    """The first `spoilt` replies have the faults and make the calls."""
    return [
        (
            Reply(
                ("Hi",),
                f"person {n}",
                f"{text or n} {quality}",
                tool_calls=calls if n < spoilt else (),
                conversation=n,
            ),
            Assessment(quality, faults if n < spoilt else ()),
        )
        for n, quality in enumerate(qualities)
    ]


PLAIN, BETTER = judged([0.5] * 20), [0.9] * 17 + [0.1] * 3
INVENTED = (Fault("invented", "$5"),)


@pytest.mark.parametrize(
    ("own", "objection"),
    [
        (judged(BETTER), None),
        (judged(BETTER, faults=(Fault("cut_off", "x"),), spoilt=9), None),
        (judged(BETTER, faults=INVENTED, spoilt=2), None),
        (judged([0.9] * 12 + [0.1] * 8), "Cannot tell. It won 12, lost 8"),
        (judged([0.9] * 3 + [0.5] * 17), "Cannot tell. It won 3, lost 0"),
        (judged([0.9] * 20, text="Hey!"), "are one and the same (20 of 20, against 0)"),
        (judged(BETTER, faults=INVENTED, spoilt=6), "invent a detail (6 of 20, against 0)"),
        (judged(BETTER, calls=(toy.call("refund"),), spoilt=6), "call the wrong tool"),
    ],
)
def test_only_a_clear_lead_with_no_clear_rise_in_serious_faults_counts(own, objection):
    found = standing(AsWritten(), PLAIN, own).objection
    assert found is None if objection is None else objection in found


def test_a_reply_that_is_given_to_everything_loses_to_others_as_good():
    found = standing(AsWritten(), judged([0.5] * 20, text="Hey!"), PLAIN)
    assert (found.wins, found.objection) == (20, None)


@pytest.mark.parametrize(
    ("own", "plain", "wins", "objection"),
    [
        (1.0, 0.1, 20, None),
        (0.1, 1.0, 0, "Worse"),
        (1.5, 0.1, 20, "It is a caricature of the speaker"),
        (1.5, 2.5, 20, None),
    ],
)
def test_replies_as_good_win_by_being_as_much_in_character_as_the_script(
    own, plain, wins, objection
):
    def side(share):
        return [
            (Reply(("Hi",), "", f"{share} {n} 0.5", conversation=n), Assessment(0.5))
            for n in range(20)
        ]

    def recognition(texts, _):
        return SimpleNamespace(rate=0.3 * float(texts[0].split()[0]), error=0.03)

    voice = InCharacterJudge(AsWritten(), SimpleNamespace(recognition=recognition), aim=0.3)
    found = standing(AsWritten(), side(plain), side(own), voice)
    assert (found.wins, found.objection and found.objection.split(".")[0]) == (wins, objection)


@pytest.mark.parametrize(("in_character", "lead"), [(None, 80), (1, 80), (0.5, 68), (1.5, 68)])
def test_a_lead_counts_for_less_the_further_its_voice_is_from_the_scripts(in_character, lead):
    assert Standing(90, 10, 20, 0, None, in_character).score == pytest.approx(lead)
