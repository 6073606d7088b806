import pytest

from wellspoken.data.conversation import tool_call
from wellspoken.judges.faults.repeats import is_looping
from wellspoken.judges.local import LocalJudge


@pytest.fixture(scope="module")
def judge():
    return LocalJudge()


@pytest.mark.parametrize(
    "text",
    [
        "I am sorry about that. Can I help? I am sorry about that.",
        "it is a good day and a good day and a good day and a good day",
        "no " * 12,
        "ha" * 40,
        "我不知道我不知道我不知道",
    ],
)
def test_loops(text):
    assert is_looping(text)


@pytest.mark.parametrize(
    "text", ["", "No! No!", "Very, very good.", "I would like some tea and I would like some cake."]
)
def test_emphasis_and_parallel_phrases_are_not_loops(text):
    assert not is_looping(text)


def test_a_loop_is_quoted_from_where_it_starts_to_repeat(judge, faults_of):
    text = "Well. I do not know why. I do not know why."
    assert faults_of(judge, "loops", text, "U: Why?") == ["I do not know why"]


def test_saying_the_same_again_is_a_loop_unless_people_do_it(judge, chat, faults_of):
    asked = "Can I have your full name please?"
    lines = f"A: {asked}", "U: Why?"
    assert faults_of(judge, "loops", asked, *lines) == [asked]
    assert faults_of(LocalJudge([chat(*lines, f"A: {asked}")]), "loops", asked, *lines) == []


@pytest.mark.parametrize(
    ("heard", "text", "parrots"),
    [
        ("My parcel has not come yet.", "my parcel has not come yet", True),
        ("Albert Sanders", "Albert Sanders", True),
        ("My parcel has not come yet.", "If it has not come yet, I will look into it now.", False),
        ("Good morning!", "Good morning!", False),
        ("Tea or coffee?", "Coffee.", False),
    ],
)
def test_parrots(judge, faults_of, heard, text, parrots):
    assert faults_of(judge, "parrots", text, f"U: {heard}") == [text] * parrots


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Of course.\nCustomer: thank you", ["Customer: thank you"]),
        ("Hello, my name is Joyce.", ["my name is Joyce"]),
        ("Sure, my order id is 55123.", ["my order id is 55123"]),
        ("Hello Joyce, my name is Sam.", []),
    ],
)
def test_taking_the_other_persons_turn_or_identity(judge, faults_of, text, words):
    assert faults_of(judge, "wrong_speaker", text, "U: My name is Joyce. Order 55123") == words


def test_the_other_sides_way_of_talking_is_learnt(judge, shop, faults_of):
    text = "I forgot my password and I want to check my order."
    learnt = LocalJudge(shop)
    assert faults_of(learnt, "wrong_speaker", f"Okay. {text}", "U: Hi") == [text]
    assert faults_of(learnt, "wrong_speaker", "Can I have your name?", "U: Hi") == []
    assert faults_of(judge, "wrong_speaker", text, "U: Hi") == []


@pytest.mark.parametrize(
    ("text", "cut_off", "words"),
    [
        ("You could try to wash them in cold", True, ["try to wash them in cold"]),
        ("You could try to wash them in cold", None, []),
        ("You could wash them in the", None, ["You could wash them in the"]),
        ("You could wash them in the", False, []),
    ],
)
def test_cut_off_is_guessed_only_where_it_is_not_known(judge, faults_of, text, cut_off, words):
    assert faults_of(judge, "cut_off", text, "U: How?", cut_off=cut_off) == words


@pytest.mark.parametrize("text", ["", " \n", "..."])
def test_an_empty_reply_gets_nothing(judge, reply, text):
    assert judge.assess([reply(text, "U: Hi")]) == [(0, (("empty", text),))]


def test_an_emoji_or_a_tool_call_is_not_empty(judge, reply):
    replies = [reply("👍", "U: Hi"), reply("", "U: Hi", tool_calls=(tool_call("wave", {}),))]
    assert judge.assess(replies) == [(0.5, ()), (0.5, ())]
