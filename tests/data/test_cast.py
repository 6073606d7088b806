"""Several --reply-as speakers: a copy of each scene for each of them."""

import pytest
import toy

import wellspoken as api
from wellspoken.data import hold_out, pairs_of, read_corpus, read_script
from wellspoken.data.characters import cast_of

SCENES = ["Ada: Hello.\nBo: Hi.\nBo: Again.\nCy: Alas.\nADA: Bye.", "Cy: Woe.\nBo: Dude."]
PLAY = "\n\n".join([*SCENES, "Cy: Oh.\nDi: Ah.\n"])


def read(source, *speakers):
    return read_corpus(source, api.ReadOptions(reply_as=speakers))


@pytest.fixture
def play(tmp_path):
    (tmp_path / "play.txt").write_text(PLAY)
    return tmp_path / "play.txt"


def test_each_member_replies_in_their_own_copy_under_their_name_as_the_data_spells_it(play):
    corpus = read(play, "ada", "BO")
    parts = [(c.turns[0].content, [p.reply for p in c.pairs()]) for c in corpus.conversations]
    assert parts == [
        ("You are Ada.", ["Hello.", "Bye."]),
        ("You are Bo.", ["Hi.\nAgain."]),
        ("You are Bo.", ["Dude."]),
    ]
    assert cast_of(corpus.conversations) == ["Bo", "Ada"]
    assert corpus.notes == {
        "turns joined to the one before, by the same speaker": 1,
        "conversations without a reply, skipped": 1,
    }


def test_one_speaker_given_twice_is_no_cast_and_a_misspelt_one_is_named(play):
    assert read(play, "Bo", "bo").conversations == read(play, "Bo").conversations
    assert cast_of(read(play, "Bo").conversations) == []
    with pytest.raises(api.InputError, match="nobody is called 'Adda'"):
        read(play, "Bo", "Adda")


def test_a_scenes_own_system_text_comes_first():
    said = [("system", "Be brief."), ("Ada", "Hi."), ("Bo", "Yo.")]
    record = {"messages": [{"role": role, "content": text} for role, text in said]}
    openings = [chat.turns[0].content for chat in read([record], "Ada", "Bo").conversations]
    assert openings == ["Be brief.\n\nYou are Ada.", "Be brief.\n\nYou are Bo."]


def test_a_converted_cast_reads_back_the_same_with_the_flags_or_without(wellspoken, play, tmp_path):
    out = tmp_path / "cast.jsonl"
    assert wellspoken("convert", play, "-o", out, "--reply-as", "Ada", "--reply-as", "Bo")[0] == 0
    parts = read(play, "Ada", "Bo").conversations
    assert read(out).conversations == read(out, "Ada", "Bo").conversations == parts
    assert read(out, "Bo").conversations == parts[1:]


def test_the_copies_of_a_scene_stay_on_one_side(tmp_path):
    def scenes(chats):
        return {tuple(turn.content for turn in chat.turns[1:]) for chat in chats}

    script, options = toy.script(40), api.ReadOptions(reply_as=list(toy.VOICES))
    train, valid = hold_out(read_corpus(script, options).conversations, 0)
    assert (len(train), len(valid)) == (3 * 38, 3 * 2) and not scenes(train) & scenes(valid)
    api.split(script, tmp_path / "split", read_options=options)
    train, test = (
        read_corpus(tmp_path / "split", split=s).conversations for s in ("train", "test")
    )
    assert not scenes(train) & scenes(test)


def test_a_casts_copies_still_give_another_speaker_and_each_line_once(play):
    parts = read(play, "Ada", "Bo").conversations
    assert [pair.reply for pair in pairs_of(read(parts, "Cy").conversations)] == ["Alas.", "Woe."]
    assert len(read_script(parts).conversations) == 2


@pytest.mark.parametrize(
    ("speakers", "openings"), [(["Cy"], []), (["Cy", "Bo"], ["You are Cy.", "You are Bo."])]
)
def test_a_copy_read_for_others_no_longer_names_its_own_character(play, speakers, openings):
    adas_copy = read(play, "Ada", "Di").conversations[:1]
    turns = (turn for chat in read(adas_copy, *speakers).conversations for turn in chat.turns)
    assert [turn.content for turn in turns if turn.role == "system"] == openings
