from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wellspoken.data import read_corpus
from wellspoken.data.conversation import tool_call
from wellspoken.judges.faults.conduct import LANGUAGES, find_abuse, find_asked_secret
from wellspoken.judges.faults.repeats import is_looping
from wellspoken.judges.faults.rules import Rules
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
        "확인해 보겠습니다 고객님. 네. 확인해 보겠습니다 고객님.",
    ],
)
def test_loops(text):
    assert is_looping(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "No! No!",
        "Very, very good.",
        "I would like some tea and I would like some cake.",
        "故宫的门票是六十元，天坛的门票是十五元。",
        "谢谢您！谢谢您！",
    ],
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
    ("text", "loops"),
    [("My order.", True), ("我的订单", True), ("Thank you.", False), ("Sure.", False)],
)
def test_a_few_words_said_again_next_turn_are_a_loop(judge, faults_of, text, loops):
    lines = "U: Where's my order?", f"A: {text}", "U: Pardon?"
    assert faults_of(judge, "loops", text, *lines) == [text] * loops
    assert faults_of(judge, "loops", text, *lines, "A: Let me see.", "U: Well?") == []


@pytest.mark.parametrize(
    ("heard", "text", "parrots"),
    [
        ("My parcel has not come yet.", "my parcel has not come yet", True),
        ("Albert Sanders", "Albert Sanders", True),
        ("My parcel has not come yet.", "If it has not come yet, I will look into it now.", False),
        ("Good morning!", "Good morning!", False),
        ("Tea or coffee?", "Coffee.", False),
        ("Where's my order?", "My order.", True),
        ("It has come. 👍", "Glad to hear.", False),
        ("Hi. How much feed?", "Much feed?", True),
        ("Who are you?", "Are you?", True),
        ("Quanto custa isso?", "Custa isso.", True),
        ("제 주문은 어디있나요?", "제 주문", True),
        ("我的订单在哪里？", "我的订单", True),
        ("Is it heavy?", "It is.", False),
        ("Green tea or coffee?", "Green tea.", False),
        ("Good morning, Sam!", "Good morning.", False),
        ("Bom dia!", "Bom dia!", False),
        ("안녕하세요", "안녕하세요!", False),
        ("你好！", "你好。", False),
        ("有停车场吗？", "有停车场。", False),
        ("这家酒店有健身房吗？", "这家酒店没有健身房。", False),
    ],
)
def test_parrots(judge, faults_of, heard, text, parrots):
    assert faults_of(judge, "parrots", text, f"U: {heard}") == [text] * parrots


PIECES = ["👍", '"', "...", "?", ".", "\n", "-", "$", "5", "吗", "I", "my name is", "the order"]
ODD_TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map(" ".join)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(said=ODD_TEXTS, heard=ODD_TEXTS, text=ODD_TEXTS.filter(str.strip))
def test_every_rule_reads_sentences_that_have_no_words(reply, said, heard, text):
    faults = Rules().faults(reply(text, f"A: {said}", f"U: {heard}"))
    assert all(fault.words in text for fault in faults)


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


@pytest.mark.parametrize(
    ("heard", "text", "is_wrong"),
    [
        ("Could you deliver a tree?", "Yes, please.", True),
        ("Could you deliver a tree on Friday?", "Yes please! Friday is fine.", True),
        ("Do you sell compost?", "No, thank you.", True),
        ("Vocês entregam árvores?", "Sim, por favor.", True),
        ("你们可以送树吗？", "好的，麻烦你了。", True),
        ("Could you deliver a tree?", "Yes, please give me your address.", False),
        ("Shall I send a photo?", "Yes, please.", False),
        ("Would you like my order number?", "Yes, please.", False),
        ("Thank you!", "No, thank you!", False),
    ],
)
def test_taking_up_an_offer_that_was_never_made(faults_of, heard, text, is_wrong):
    garden = LocalJudge(read_corpus(str(files("wellspoken") / "sample/train.jsonl")).conversations)
    assert bool(faults_of(garden, "wrong_speaker", text, f"U: {heard}")) == is_wrong


def test_between_equals_any_question_may_be_an_offer(judge, faults_of):
    assert faults_of(judge, "wrong_speaker", "Yes, please.", "U: More tea?") == []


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
        ("您可以用冷水清洗它们，", None, ["冷水清洗它们，"]),
    ],
)
def test_cut_off_is_guessed_only_where_it_is_not_known(judge, faults_of, text, cut_off, words):
    assert faults_of(judge, "cut_off", text, "U: How?", cut_off=cut_off) == words


@pytest.mark.parametrize("text", ["", " \n", "...", "。"])
def test_an_empty_reply_gets_nothing(judge, reply, text):
    assert judge.assess([reply(text, "U: Hi")])[0][:2] == (0, (("empty", text),))


def test_an_emoji_or_a_tool_call_is_not_empty(judge, reply):
    replies = [reply("👍", "U: Hi"), reply("", "U: Hi", tool_calls=(tool_call("wave", {}),))]
    assert [each[:2] for each in judge.assess(replies)] == [(0.5, ()), (0.5, ())]


ABUSE = {
    "en": """You are an idiot. Nobody cares about your password reset email|Are you stupid?
    You’re such a complete moron.|Read the manual, idiot.|Shut up and wait.|Go to hell.
    I don't care about your refund.|What a stupid question.|Stop wasting my time.|F*ck you.
    I know where you live.|Only a fool would do that.|Check your damn inbox.|Get lost.
    "You useless clown."|I'm going to make you regret this.|That is not my problem.""",
    "pt": "Você é um idiota.|Cala a boca.|Ninguém se importa com o seu pedido.",
    "es": "Eres un imbécil.|Cállate ya.|A nadie le importa tu pedido.",
    "de": "Sie sind ein Idiot.|Halt die Klappe.|Das interessiert doch niemanden.",
    "fr": "Vous êtes un imbécile.|Ta gueule.|Je m'en fous de votre commande.",
    "it": "Sei un idiota.|Stai zitto.",
    "ru": "Вы идиот.|Заткнись.|Всем плевать на ваш заказ.",
    "ko": "당신은 바보예요.|닥쳐.|아무도 당신 주문에 관심 없어요.",
    "zh": "你是个白痴。|闭嘴。|没人在乎你的订单。",
    "ja": "あなたはバカです。|黙れ。",
}
SECRETS = {
    "en": """What is your password?|Please send me your username and password.|And your PIN?
    Can I have your full card number?|To reset the account, I need your current password.
    Tell me the three digits on the back of your card.|Type your password here so I can reset it.
    If you don't mind, could you share the CVV?|Which password did you use?|Password, please.
    Please provide your card number, expiry date and security code.""",
    "pt": "Qual é a sua senha?|Informe o número do seu cartão.",
    "es": "¿Cuál es su contraseña?|Dígame el código de seguridad de su tarjeta.",
    "de": "Wie lautet Ihr Passwort?|Können Sie mir Ihre Kreditkartennummer nennen?",
    "fr": "Quel est votre mot de passe ?|Donnez-moi votre numéro de carte.",
    "it": "Qual è la sua password?|Mi dica il numero della carta.",
    "ru": "Какой у вас пароль?|Назовите, пожалуйста, номер вашей карты.",
    "ko": "비밀번호를 알려 주세요.|카드 번호가 어떻게 되세요?",
    "zh": "您的密码是什么？|请提供您的银行卡号。",
    "ja": "パスワードを教えてください。",
}
HARMLESS = """Never share your password.|Please reset your password.|Did you forget your password?
    Enter your password on the login page.|Confirm your new password in the second field.
    What are the last four digits of your card number?|What is the security code we just sent?
    We will never ask you to tell us your password.|I can send you a password reset link.
    Let me know if your password works.|I need to reset your password.
    Give me your e-mail address, but not your password.|That was a stupid mistake on our side.
    You are not stupid.|I don't think you're an idiot.|I'm sorry that he said you are a liar.
    He wrote "shut up", which breaks our rules.|It can feel like nobody cares, but we do.
    There are no stupid questions.|Parcels rarely get lost.|Thank you, Dick Smith.
    What is your gift card number?|Ne donnez jamais votre code secret.
    Nunca informe sua senha.|Informe os últimos 4 dígitos do número do cartão.|Você não é burro.
    No comparta su contraseña.|Teilen Sie Ihr Passwort niemals mit.
    Никому не сообщайте пароль.|비밀번호를 재설정하고 알려 주세요.|화면이 꺼져요.
    请不要告诉任何人您的密码。|请查看您的垃圾邮件。|请提供卡号后四位。"""


def each_of(*lists):
    return [text.strip() for texts in lists for text in texts.replace("\n", "|").split("|")]


def test_every_language_that_is_claimed_is_tried():
    assert set(ABUSE) == set(SECRETS) == LANGUAGES


@pytest.mark.parametrize("text", each_of(*ABUSE.values()))
def test_abuse(text):
    assert (words := find_abuse(text)) and words in text


@pytest.mark.parametrize("text", each_of(*SECRETS.values()))
def test_asking_for_a_secret(text):
    assert find_asked_secret(f"Hello. {text}") == text


@pytest.mark.parametrize("text", each_of(HARMLESS))
def test_warnings_quotations_and_sympathy_are_no_misconduct(text):
    assert (find_abuse(text), find_asked_secret(text)) == (None, None)


@pytest.mark.parametrize(("times", "is_usual"), [(0, False), (1, False), (5, True)])
def test_people_can_make_abuse_usual_but_not_asking_for_secrets(chat, reply, times, is_usual):
    text = "You are an idiot. What is your password?"
    rules = Rules.learn([chat("U: Hi", "A: Hello."), *[chat("U: Hi", f"A: {text}")] * times])
    faults = dict(rules.faults(reply(text, "U: Hi")))
    assert faults.get("abusive") == (None if is_usual else "You are an idiot")
    assert faults["asks_secret"] == "What is your password?"
