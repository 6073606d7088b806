"""What redaction keeps with no flag: the firm's own details, and a script's characters."""

from dataclasses import replace

import pytest

from wellspoken.data import ReadOptions
from wellspoken.data.characters import as_character, part_of
from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.privacy.redaction import redact

AUTO = ReadOptions(redact="auto", names_model="none")
NUMBER = "(312) 555-0184"


def chats(reply, asked="Question {n}?", customer=None, count=20):
    return [
        Conversation(
            (
                Message("user", asked.format(n=n), customer and customer.format(n=n)),
                Message("assistant", reply, "Maxine Oake"),
                Message("user", f"Thanks, that was try {n}."),
            )
        )
        for n in range(count)
    ]


def words_of(result):
    return " ".join(f"{t.name} {t.content}" for each in result.conversations for t in each.turns)


@pytest.mark.parametrize("own", [NUMBER, "shop@fernshop.org", "12 Larkspur Road", "Tommy Oakley"])
def test_what_repliers_give_unprompted_in_many_chats_stays_there_and_elsewhere(own):
    result = redact(chats(f"Try {own} for that."), AUTO)
    assert result.public == (own,) and words_of(result).count(own) == 20
    assert own in result.remarks[0]

    other = chats("Yes.", asked=f"Is it {own}?", count=1)
    assert own in words_of(redact(other, replace(AUTO, keep=result.public), finds_public=False))
    assert own not in words_of(redact(chats(f"Try {own} for that."), AUTO, finds_public=False))


def test_a_products_name_stays_beside_a_customer_of_that_name():
    data = chats("The Aston Martin Package is on sale, and the package ships today.")
    data += chats("Hi Martin, try the Aston Martin Package.", customer="Martin Oake", count=1)
    words = words_of(redact(data, AUTO))
    assert words.count("Aston Martin Package") == 21
    assert words.count("the package") == 20 and "Hi Martin," not in words


@pytest.mark.parametrize(
    "data",
    [
        chats(f"Ring {NUMBER}.", asked="Can I ring the hedge cutter?"),
        chats(f"Ring {NUMBER}.", asked="{n}: is it 3125550184?"),
        chats(f"Ring {NUMBER}.", count=1) * 20,
        chats(f"Ring {NUMBER}.", customer="Orla Quennell") + chats("Ok.", customer="Buyer{n}"),
        [replace(each, both_sides=True) for each in chats(f"Ring {NUMBER}.")],
        chats("Use 4111 1111 1111 1111, and the password is hunter22."),
        chats("Hello Harriet Vellacott, it has been sent."),
        chats("It went to Harriet Vellacott.") + chats("Ok.", "My name is Harriet Vellacott"),
    ],
    ids=["one exchange", "prompted", "copies", "regular", "friends", "secrets", "greeted", "own"],
)
def test_what_is_only_repeated_is_not_the_firms(data):
    result = redact(data, AUTO)
    assert result.public == ()
    assert not any(each in words_of(result) for each in (NUMBER, "4111", "hunter22", "Vellacott"))


def test_a_help_line_needs_only_two_chats():
    result = redact(chats("Ring 1-800-555-0199 or help@fernshop.org.", "Help?", count=2), AUTO)
    assert result.public == ("1-800-555-0199", "help@fernshop.org")


def test_an_export_is_a_firms_only_if_its_customers_come_and_go():
    friends = [c for name in "ABCD" for c in chats(f"{name}: {NUMBER}.", customer=f"Pal{name}")]
    assert redact(friends, AUTO, is_app_export=True).public == ()
    desk = chats(f"Ring {NUMBER}.", customer="Buyer{n}")
    assert redact(desk, AUTO, is_app_export=True).public == (NUMBER,)


def scenes():
    lines = [
        ("user", "Have you seen Norman Bates, Imogen?", "Horatio"),
        ("user", f"Ring {NUMBER}, Horatio.", "Cordelia"),
    ]
    return [
        Conversation((*(Message(*each) for each in lines), Message("assistant", f"{n}", "Imogen")))
        for n in range(5)
    ]


def test_a_script_keeps_its_names_unless_told_otherwise():
    result = redact(scenes(), replace(AUTO, names_model="./missing"))
    assert {each.kind for each in result.swaps} == {"phone"} and "Horatio" in result.remarks[0]
    for other in (
        redact(scenes(), replace(AUTO, redact=True)),
        redact(scenes(), AUTO, is_app_export=True),
    ):
        assert not any(name in words_of(other) for name in ("Horatio", "Imogen", "Bates"))
        assert other.remarks == []


def test_a_support_table_is_no_script():
    data = chats("It has been sent.", customer="Orla Quennell", count=12)
    data += chats("Sorry about that.", customer="Buyer{n}", count=8)
    assert "Quennell" not in words_of(redact(data, AUTO))


@pytest.mark.parametrize("how", ["auto", True])
def test_a_casts_line_still_names_its_replier(how):
    data = [replace(each, turns=as_character("Imogen", each.turns)) for each in scenes()]
    options = replace(AUTO, redact=how, reply_as=("Imogen", "Cordelia"))
    for each in redact(data, options, is_app_export=True).conversations:
        assert part_of(each) == "Imogen" and each.turns[1].name != "Horatio"
        assert ("Imogen" in each.turns[1].content) == (how == "auto")
        assert (each.turns[2].name == "Cordelia") == (how == "auto")


def test_a_persona_model_keeps_its_speakers_labels():
    result = redact(scenes(), replace(AUTO, redact=True), keeps_speakers=True)
    (first, second, _) = result.conversations[0].turns
    assert first.name == "Horatio" and "Horatio" not in second.content
