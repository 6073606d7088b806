"""From scripts and tables to labelled snippets."""

import pytest
import toy

from wellspoken import InputError
from wellspoken.personas.data.bags import hold_out, make_bags
from wellspoken.personas.data.cast import Cast, learnable, read_cast
from wellspoken.personas.data.snippets import Snippet, read_snippets

PLAY = """\
[A kitchen. Ada Byron cooks.]
Ada Byron: Sit down.
Bo (to ADA): Why?
(Bo's chair breaks.)
BO: Ouch! (rubs a knee) Ada Byron: Sorry.
Ada Byron: Poor Bo.

Bo: All alone.
"""


def test_a_snippet_has_three_streams_and_none_holds_the_label(tmp_path):
    (tmp_path / "play.txt").write_text(PLAY)
    ouch = "Ouch! someone someone: Sorry."
    assert read_snippets(tmp_path / "play.txt") == [
        Snippet("Sit down.", "A kitchen. someone someone cooks.", "Why?", "Ada Byron", 0),
        Snippet("Why?", "to someone someone's chair breaks.", "Sit down.", "Bo", 0),
        Snippet(ouch, "rubs a knee", "Poor Bo.", "Bo", 0),
        Snippet("Poor Bo.", "", ouch, "Ada Byron", 0),
        Snippet("All alone.", "", "", "Bo", 1),
    ]


def test_narrators_narrate_and_system_text_is_in_no_stream():
    said = [
        ("system", "You are Bo."),
        ("Scene Directions", "Night."),
        ("Bo", "Hi."),
        ("DM", "Rain."),
    ]
    rows = [{"speaker": speaker, "text": text} for speaker, text in said]
    assert read_snippets(rows, narrators=["dm"]) == [Snippet("Hi.", "Night. Rain.", "", "Bo", 0)]


def test_speakers_without_names_are_refused(tmp_path):
    (tmp_path / "dialogues.txt").write_text("Hi . __eou__ Hello . __eou__\n")
    with pytest.raises(InputError, match="no names"):
        read_snippets(tmp_path / "dialogues.txt")


@pytest.mark.parametrize(
    "text",
    [
        "speaker,label,group,description\nAda,sage,Up,Wise.\nBo,fool,Up,\nCy,sage,Jaws,\n",
        "\ufeffCast\r\n\r\nCharacter;Trope;Film;Description\r\n ADA\xa0;sage;UP;Wise.\r\n;;;\r\n"
        "Bo;fool;Up;\r\nCy;Sage;Jaws;Wise.\r\n",
    ],
)
def test_a_label_table_as_people_save_it(tmp_path, text):
    (tmp_path / "cast.csv").write_bytes(text.encode())
    labels = {"ada": "sage", "bo": "fool", "cy": "sage"}
    groups = {"ada": "up", "bo": "up", "cy": "jaws"}
    assert read_cast(tmp_path / "cast.csv") == Cast(labels, groups, {"sage": "Wise."})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speaker,label\nAda,sage\nada,fool\n", "line 3: 'ada' has a second label"),
        ("speaker,label\nAda,\n", "line 2: the speaker or the label is empty"),
        ("speaker,kind\nAda,sage\n", "none is called label"),
        ("Ada,sage\nBo,fool\n", "no header with 'speaker'"),
        ("speaker,label\n", "no rows"),
    ],
)
def test_a_faulty_label_table_is_refused(tmp_path, text, message):
    (tmp_path / "cast.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_cast(tmp_path / "cast.csv")


def test_speakers_who_are_left_out_are_named(capsys):
    lines = {"Ada": 3, "Bo": 3, "Cy": 2, "Di": 9}
    snippets = [Snippet("hi", speaker=name) for name, count in lines.items() for _ in range(count)]
    cast = Cast({"ada": "a", "bo": "b", "cy": "b", "eve": "a"})
    assert {snippet.speaker for snippet in learnable(snippets, cast, 3)} == {"Ada", "Bo"}
    notes = capsys.readouterr().err
    assert "no label: 'Di'" in notes and "3 lines: 'Cy'" in notes and "no lines: 'eve'" in notes


def test_a_bag_is_one_speakers_and_no_snippet_is_dealt_twice():
    snippets = [Snippet(str(number), speaker="AB"[number % 2]) for number in range(21)]
    bags = make_bags(snippets, 4)
    assert [{snippet.speaker for snippet in bag} for bag in bags] == [{"A"}, {"A"}, {"B"}, {"B"}]
    assert len({snippet for bag in bags for snippet in bag}) == 16


@pytest.mark.parametrize("unit", ["conversation", "speaker", "group"])
def test_what_is_held_out_shares_no_unit_with_training(unit):
    names = [f"s{number}" for number in range(16)]
    labels = {name: "ab"[number % 2] for number, name in enumerate(names)}
    groups = {name: str(number // 4) for number, name in enumerate(names)}
    cast = {"conversation": Cast(), "speaker": Cast(labels), "group": Cast(labels, groups)}[unit]
    snippets = read_snippets(toy.script(10, voices=dict.fromkeys(names, "x")))

    parts = hold_out(snippets, cast, None, seed=0)

    def unit_of(snippet):
        return snippet.conversation if unit == "conversation" else cast.group(snippet.speaker)

    train, valid = (set(map(unit_of, part)) for part in parts)
    assert valid and not train & valid and sum(map(len, parts)) == len(snippets)
    assert {cast.label(s.speaker) for s in parts[0]} == set(map(cast.label, names))
