"""Each kind of detail in several languages, and what only looks like one. All are made up."""

import json

import pytest
import toy

from wellspoken.data import ReadOptions
from wellspoken.data.conversation import Conversation, Message, ending_with_user
from wellspoken.data.privacy.redaction import redact

RULES = ReadOptions(redact=True, names_model="none")


def redacted(*texts, options=RULES):
    return redact([Conversation(ending_with_user(texts))], options)


def turn_after(turn):
    return redact([Conversation((turn,))], RULES).conversations[0].turns[0]


@pytest.mark.parametrize(
    ("kind", "marked"),
    [
        ("card", "It is «4111.1111.1111.1111», I think"),
        ("phone", "Позвоните мне: «8 (912) 345-67-89»"),
        ("phone", "Llámame al «612 34 56 78» por favor"),
        ("phone", "Reach her on «98765 43210» today"),
        ("phone", "Pode ligar para «(11) 91234-5678» amanhã"),
        ("phone", "電話は«０９０－１２３４－５６７８»です"),
        ("id", "O meu é «529.982.247-25», obrigado"),
        ("id", "SSN «123 45 6789»"),
        ("id", "Aquí lo tienes: «12345678Z»"),
        ("email", "Schreib bitte an «jürgen@müller-bücher.de»."),
        ("email", "Пишите на «иван@пример.рф»"),
        ("email", "我的邮箱是«zhang@例子.中国»谢谢"),
        ("machine", "It came from «84.112.9.201» and «2a02:8109:b6c0:1f00::5»."),
        ("coordinates", "I am at «48.858370, 2.294481» now"),
        ("link", "See https://www.facebook.com/«o.quennell.5» or linkedin.com/in/«oq-12345»"),
        ("birthday", "I was born on «3 March 1985»."),
        ("birthday", "Mein Geburtsdatum ist der «12.05.1990»."),
        ("birthday", "생년월일은 «1990년 5월 12일»입니다"),
        ("account", "my gamertag is «DarkHeron»"),
        ("key", "The verification code is «482913»."),
        ("key", "Mein Passwort ist «Sommer2024!»"),
        ("key", "A minha senha é «gato#42» e não funciona"),
        ("key", "Мой пароль: «кошка77»"),
        ("key", "我的密码是«abc1234»谢谢"),
        ("name", "제 이름은 «김민준»입니다. «민준»님이라고 불러 주세요"),
        ("name", "我叫«王小明»，请问«王»先生在吗"),
        ("name", "«山田太郎»と申します"),
        ("name", "Please look into it.\n\nRegards,\n«Xolani Quennell»"),
        ("name", "Bitte helfen Sie mir.\nMit freundlichen Grüßen\n«Jürgen Hollerbach»"),
        ("name", "Меня зовут «Анна Смирнова», помогите мне"),
        ("name", "Falei com o «João» ontem sobre isso"),
        ("address", "주소는 «서울특별시 강남구 테헤란로 152»입니다"),
        ("address", "我住在«北京市朝阳区建国路88号»"),
        ("address", "Eu moro na «Rua das Flores, 123» há dois anos"),
    ],
)
def test_the_marked_details_are_swapped_whole_and_nothing_else(kind, marked):
    pieces = marked.replace("»", "«").split("«")
    result = redacted("".join(pieces))
    assert [(each.kind, each.original) for each in result.swaps] == [
        (kind, detail) for detail in pieces[1::2]
    ]
    pieces[1::2] = [each.stand_in for each in result.swaps]
    assert result.conversations[0].turns[0].content == "".join(pieces)
    assert all(each.stand_in != each.original for each in result.swaps)


@pytest.mark.parametrize("text", ["Меня зовут Анна", "제 이름은 김민준입니다", "我叫王小明"])
def test_a_stand_in_is_in_the_script_of_the_name(text):
    (swap,) = redacted(text).swaps
    assert abs(ord(swap.stand_in[0]) - ord(swap.original[0])) < 22_000
    assert not any(map(str.isascii, swap.stand_in))


@pytest.mark.parametrize(
    "text",
    [
        "Muito obrigado! Olá, Preciso de ajuda em São Paulo. A minha senha é inválida.",
        "Alles klar. Klar, im Ernst, die Rose ist schön. Ich bin Kunde seit Mai.",
        "Hola, Buenos días. Gracias, Muy amable. La clave es incorrecta.",
        "Спасибо, Хорошо. Мой пароль не работает.",
        "안녕하세요 고객님, 상담원입니다. 이용자님 감사합니다.",
        "我叫了外卖，我是学生。这位先生，请坐地铁10号线。",
        "My password is wrong, and my name is on the card. Thanks, Will do.",
        "Your case ID PHONENUMBER is open, #NAME#. My name is NAME-M.",
        "It costs 1 250 000, for 2019-2023, in version 10.0.19045.1 and sizes 36 38 40 42 44.",
        "Try 8.8.8.8 or 192.168.1.1 at 2024-03-02 10:30:00.",
    ],
)
def test_ordinary_words_and_placeholders_stay_and_need_no_tagger(text):
    no_such_model = ReadOptions(redact=True, names_model="./missing")
    assert redacted(text, options=no_such_model).swaps == []


def test_a_language_without_a_tagger_is_named():
    assert redacted("Thank you very much").remarks == []
    assert "In Portuguese, names are" in redacted("Muito obrigado pela sua ajuda").remarks[0]


def test_a_bare_answer_is_what_the_question_asked_for():
    result = redacted("Your date of birth?", "12 May 1990", "And your full name?", "will brown")
    assert [each.original for each in result.swaps] == ["12 May 1990", "will brown"]


def test_keys_say_what_their_values_are():
    private = {"password": "sunshine", "cvv": 123, "pin": "0042", "accountId": "A-77"}
    private |= {"first_name": "Grace", "dob": "1990-05-12", "lat": -33.8688}
    public = {"product": {"name": "Blue Pot"}, "max_tokens": 100, "created_at": 1712345678}
    call = toy.call("log_in", **private, **public)
    called = turn_after(Message("assistant", "", tool_calls=(call,)))
    result = turn_after(Message("tool", json.dumps(private | public)))
    for new in (called.tool_calls[0]["function"]["arguments"], json.loads(result.content)):
        assert all(new[k] != old and type(new[k]) is type(old) for k, old in private.items())
        assert {key: new[key] for key in public} == public


def test_json_stays_valid_and_keeps_its_layout_through_escapes_and_nesting():
    inner = '{"user": {"name": "J\\u00fcrgen Oake"}, "to": "oq\\u0040fernmail.net"}'
    text = f'{{ "note":"Ship to:\\n12 Larkspur Road\\noq@fernmail.net",\n "raw":{json.dumps(inner)}'
    text += ', "price": 1.50, "item": "caf\\u00e9" }'

    new = turn_after(Message("tool", text)).content

    assert new.startswith('{ "note":"Ship to:\\n') and new.endswith(text[-40:])
    note, raw = json.loads(new)["note"], json.loads(json.loads(new)["raw"])
    assert note.splitlines()[2] == raw["to"] != "oq@fernmail.net"
    assert "Larkspur" not in note and "Oake" not in raw["user"]["name"]


def test_system_text_and_json_within_prose_are_redacted():
    text = 'The record: {"pin": 4821, "phone": "612345678"} Ask for 4821.'
    new = turn_after(Message("system", text)).content
    assert "4821" not in new and "612345678" not in new and new.startswith('The record: {"pin": ')
