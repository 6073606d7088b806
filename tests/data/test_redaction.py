"""Personal details: counted, and swapped. All of these are made up."""

import csv
import os
import re
import subprocess
import sys
import time

import phonenumbers
import pytest
import toy
from transformers import BertConfig, BertForTokenClassification

import wellspoken
from wellspoken.data import ReadOptions, read_corpus
from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.preferences import read_preferences
from wellspoken.data.privacy.finding import count_details
from wellspoken.data.privacy.redaction import redact
from wellspoken.data.privacy.swaps import Swap, write_swaps
from wellspoken.errors import InputError

RULES = {"redact": True, "names_model": "none"}


def redacted(*texts, **options):
    corpus = read_corpus([{"messages": toy.messages(*texts)}], ReadOptions(**RULES | options))
    return [turn.content for turn in corpus.conversations[0].turns]


def shape(text):
    return re.sub("[A-Z]", "A", re.sub("[a-z]", "a", re.sub(r"\d", "0", text)))


@pytest.mark.parametrize(
    ("before", "detail"),
    [
        ("Ring", "(312) 555-0184"),
        ("Ring", "+44 20 7946 0958"),
        ("Ring", "312\u2011555\u00a00184"),
        ("Ring", "020 7946 0958"),
        ("打", "13800138000"),
        ("Card", "4111 1111 1111 1111"),
        ("Pay", "DE89 3704 0044 0532 0130 00"),
        ("My account id is", "u85alf"),
        ("It is", "078-05-1120"),
        ("Use", "sk-made0up0key0Of0Some0Length"),
        ("The password is", "hunter2!x"),
        ("In", "SW1A 2AA"),
    ],
)
def test_a_detail_keeps_its_shape_and_its_stand_in(before, detail):
    asked, answered = redacted(f"{before} {detail} now", f"Got {detail}.")
    stand_in = asked.removeprefix(f"{before} ").removesuffix(" now")
    assert stand_in != detail and shape(stand_in) == shape(detail)
    assert answered == f"Got {stand_in}." or before in ("My account id is", "The password is")


def test_names_addresses_and_their_other_spellings():
    texts = redacted(
        "My name is Orla Quennell, of 12 Larkspur Road. Mail oq@fernmail.net or ring 312-555-0184.",
        "Thanks orla. Is (312) 555 0184 yours, and is oquennell7 your login?",
    )
    assert not re.search("(?i)orla|quennell|larkspur|fernmail|312", " ".join(texts))
    name, digits = re.search(
        r"is (\w+) \w+, of \d\d \w+ Road.*@example.*ring (.*)\.", texts[0]
    ).groups()
    assert texts[1].startswith(
        "Thanks {}. Is ({}) {} {} yours".format(name.lower(), *digits.split("-"))
    )


def test_ordinary_words_prices_and_dates_stay():
    text = "Will you mark 3 pots at $1,250.00 on 2025-03-02 or 02/03/2025 10:30?"
    text += " It is 5 minutes down the road."
    assert redacted(text, "Thanks, I will.") == [text, "Thanks, I will."]


def test_each_conversation_has_stand_ins_of_its_own_and_a_second_reading_the_same():
    records = [
        {"messages": toy.messages(f"{n}: 312-555-0184?", "Ring 312-555-0184")} for n in range(20)
    ]
    first, second = (read_corpus(records, ReadOptions(**RULES)).conversations for _ in range(2))
    assert first == second and len({each.turns[1].content for each in first}) == 20


def test_speakers_calls_results_and_preferences_are_redacted_too(read):
    call = {"role": "assistant", "tool_calls": [toy.call("find", id=7149958247, to=["a@b.org"])]}
    messages = [{"role": "user", "name": "Tamsin", "content": "Order 7149958247"}, call]
    messages += [
        {"role": "tool", "content": "tamsin, a@b.org"},
        {"role": "assistant", "content": "Ok"},
    ]
    (chat,) = read("a.jsonl", [{"messages": messages}], **RULES).conversations
    pair = {"prompt": "I am a@b.org", "chosen": "Hi a@b.org", "rejected": "No"}
    preferences = read_preferences([pair], ReadOptions(**RULES))
    assert not re.search("(?i)tamsin|7149958247|a@b.org", repr((chat, preferences)))
    assert (
        chat.turns[0].content
        == f"Order {chat.turns[1].tool_calls[0]['function']['arguments']['id']}"
    )


def test_own_patterns_are_added_and_public_details_kept():
    options = {"redact_patterns": r"TK-\w+", "keep": ["help@fernshop.org", "Michael Kors"]}
    _, answered = redacted("Hi", "TK-abc: ask Help@fernshop.org about Michael Kors", **options)
    assert re.fullmatch(r"(?!TK-abc)\w\w-\w{3}: ask Help@fernshop.org about Michael Kors", answered)
    with pytest.raises(InputError, match="no regular expression"):
        redacted("a", "b", redact_patterns="(")


def test_a_tagger_finds_names_that_the_wording_does_not_give_away(tmp_path):
    tokenizer = toy.tokenizer()
    sizes = {
        "hidden_size": 4,
        "intermediate_size": 4,
        "num_attention_heads": 1,
        "num_hidden_layers": 1,
    }
    model = BertForTokenClassification(
        BertConfig(vocab_size=len(tokenizer), id2label={0: "O", 1: "I-PER"}, **sizes)
    )
    model.classifier.bias.data[1] = 9  # Every word is a name to it.
    tokenizer.model_max_length = 64
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path)
    assert redacted("Xolani?", "yes")[0] == "Xolani?"
    assert "Xolani" not in redacted("Xolani?", "yes", names_model=str(tmp_path))[0]
    other_language = ["Muito obrigado pela ajuda, Xolani.", "De nada, até logo."]
    assert redacted(*other_language, names_model=str(tmp_path)) == other_language


def test_details_are_counted_once_a_conversation(toy_files):
    records = [
        {"messages": toy.messages(animal, "Mr Quennell: oq@fernmail.net")} for animal in toy.FACTS
    ]
    counts = {"e-mail addresses": 6, "people's names": 6}
    assert count_details(toy.conversations(records)) == counts
    assert wellspoken.inspect(records, vectors=str(toy_files.vectors))["personal"] == counts


def test_small_clean_data_loads_no_model_and_stand_ins_do_not_follow_the_hash_order():
    program = """if True:
        import sys
        from wellspoken.data import ReadOptions, read_corpus
        for text in ("Where is the nearest shop?", "My name is Orla Quennell, on 312-555-0184."):
            record = {"prompt": text, "completion": "Thanks, I will check."}
            print(read_corpus([record], ReadOptions(redact=True)).conversations)
        assert not {"torch", "py3langid"} & set(sys.modules)
    """
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}, text=True
        )
        for seed in "12"
    )
    assert first == second and "Orla" not in first


@pytest.mark.parametrize("piece", ["1 ", "a@", '["', "Aa ", "password ", "김민준"])
def test_a_long_text_takes_no_longer_than_its_length_warrants(piece):
    started = time.process_time()
    redacted(piece * (30_000 // len(piece)), "Ok")
    assert time.process_time() - started < 10


def test_the_swaps_are_listed_for_a_spreadsheet_and_not_in_the_remarks(tmp_path):
    turns = (Message("user", "Ring +44 20 7946 0958", "Tamsin Oake"), Message("assistant", "Ok"))
    result = redact([Conversation(turns)], ReadOptions(**RULES))
    write_swaps([*result.swaps, Swap(2, "own", "=SUM(A1)", "@x")], tmp_path / "swaps.csv")

    rows = list(csv.reader((tmp_path / "swaps.csv").read_text("utf-8-sig").splitlines()))
    (new, _) = result.conversations[0].turns
    assert rows == [
        ["conversation", "kind", "original", "stand_in"],
        ["1", "name", "Tamsin Oake", new.name],
        ["1", "phone", "'+44 20 7946 0958", new.content.replace("Ring ", "'")],
        ["2", "own", "'=SUM(A1)", "'@x"],
    ]
    assert "Tamsin" not in repr((result.remarks, result.notes))


@pytest.mark.parametrize("number", ["(312) 555-0184", "+44 20 7946 0958", "+7 912 345-67-89"])
def test_a_made_up_telephone_number_is_nobodys(number):
    new = redacted(number, "Ok")[0]
    assert "555-01" in new or not phonenumbers.is_valid_number(phonenumbers.parse(new))
