import pytest

from wellspoken.data import Message
from wellspoken.data.conversation import tool_call
from wellspoken.judges.faults.actions import ACTION_LANGUAGES
from wellspoken.judges.local import LocalJudge

ASKED = "U: Where is my order?"


@pytest.fixture(scope="module")
def judge(shop):
    return LocalJudge(shop)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("That will be $12.50.", "$12.50"),
        ("It costs twenty dollars.", "twenty dollars"),
        ("Please allow 3 business days.", "3 business days"),
        ("Expect it on Friday.", "Friday"),
        ("Your username is jsmith42.", "jsmith42"),
        ("Your username is jsmith.", "jsmith"),
        ("Call (555) 010-2233 please.", "(555) 010-2233"),
        ("Call 020 7946 0018 please.", "020 7946 0018"),
        ("Call +44 20 7946 0018 please.", "+44 20 7946 0018"),
        ("Write to help@shop.org.", "help@shop.org"),
        ("See https://shop.example/returns.", "https://shop.example/returns"),
        ("It went to 12 Oak Street.", "12 Oak Street"),
        ("Thank you, Marcus.", "Marcus"),
        ("Thank you, Mr. Whitfield.", "Whitfield"),
        ("Sorry. I've refunded your card.", "I've refunded your card."),
        ("Your password is reset.", "Your password is reset."),
        ("Done, it's cancelled.", "Done, it's cancelled."),
        ("I was able to cancel it for you.", "I was able to cancel it for you."),
        ("I have expedited your parcel.", "I have expedited your parcel."),
        ("Sure. The laces are made of leather.", "The laces are made of leather."),
    ],
)
def test_a_detail_from_nowhere_is_quoted(judge, faults_of, text, words):
    assert faults_of(judge, "invented", text, ASKED) == [words]


@pytest.mark.parametrize(
    ("text", "earlier"),
    [
        ("That will be $8.", "U: I paid 8.00$ for it."),
        ("That will be $1200.", "S: A bicycle costs 1,200 dollars."),
        ("Please allow two days.", 'T: {"days": 2}'),
        ("I will ring 555-010-2233.", "U: It is (555) 010 2233."),
        ("It goes to 12 Oak Avenue.", "U: I live at 12 oak ave"),
        ("Thank you, Marcus.", "U: this is marcus"),
        ("I've sent your refund.", "T: A refund has been made."),
        ("I have changed your address.", "T: Order has been updated."),
        ("Your order was placed.", "U: I placed my order."),
        ("The laces are made of leather.", "S: Boots have laces made from leather."),
    ],
)
def test_a_detail_is_supported_however_it_was_spelt(judge, faults_of, text, earlier):
    assert faults_of(judge, "invented", text, earlier, ASKED) == []
    assert faults_of(judge, "invented", text, ASKED) != []


@pytest.mark.parametrize(
    "text",
    [
        "Can I have your Order ID?",
        "One moment, I will refund it.",
        "Has your password been reset?",
        "Once it has been shipped, I will write.",
        "I have checked your account.",
        "Try this:\n1. Log out\n2. Log in",
        "It depends.",
        "1 moment please. Give me 2 minutes.",
    ],
)
def test_questions_offers_and_lists_invent_nothing(judge, faults_of, text):
    assert faults_of(judge, "invented", text, ASKED) == []


@pytest.mark.parametrize(
    ("text", "earlier"),
    [
        ("I have cancelled your order.", "U: Please cancel my order."),
        ("I have changed your address.", "U: I changed my mind."),
        ("The laces are brown.", "U: Are the laces black or brown"),
    ],
)
def test_being_asked_is_not_support(judge, faults_of, text, earlier):
    assert faults_of(judge, "invented", text, earlier) == [text]


def test_a_tool_call_supports_its_action_and_arguments(judge, faults_of):
    call = Message("assistant", "", tool_calls=(tool_call("cancel_order", {"id": "A77123"}),))
    text = "I have cancelled your order A77123."
    assert faults_of(judge, "invented", text, ASKED, call, 'T: {"ok": true}') == []
    assert faults_of(judge, "invented", text, ASKED) == ["A77123", text]


def test_a_standing_price_is_known_only_for_its_own_subject(judge, faults_of):
    assert faults_of(judge, "invented", "Brightway membership is $40.", ASKED) == []
    assert faults_of(judge, "invented", "Those boots are $40.", ASKED) == ["$40"]
    assert faults_of(LocalJudge(), "invented", "Membership is $40.", ASKED) == ["$40"]


def test_terms_stand_after_one_chat_but_one_persons_refund_does_not(chat, shop, faults_of):
    once = chat(ASKED, "A: Delivery is free over $60. I can offer you a refund of $35.")
    judge = LocalJudge([*shop, once])
    assert faults_of(judge, "invented", "Over $60, delivery is free.", ASKED) == []
    assert faults_of(judge, "invented", "I can offer you a refund of $35.", ASKED) == ["$35"]


@pytest.mark.parametrize("detail", ["buyer7@mail.com", "Joyce"])
def test_another_customers_detail_is_leaked(judge, faults_of, detail):
    text = f"I see {detail} here."
    assert faults_of(judge, "leaked", text, ASKED) == [detail]
    assert faults_of(judge, "invented", text, ASKED) == [detail]
    assert faults_of(judge, "leaked", text, f"U: It is {detail}") == []


def test_a_detail_that_is_no_ones_is_not_leaked(judge, faults_of):
    assert faults_of(judge, "leaked", "I see nobody@mail.com here.", ASKED) == []


@pytest.mark.parametrize("has_roles", [True, False])
def test_small_talk_is_free_with_names_and_numbers_but_not_ids(chat, faults_of, has_roles):
    answer = "A: I walked my dog." if has_roles else "A: Not much."
    judge = LocalJudge([chat("U: What is new?", answer, both_sides=not has_roles)] * 10)
    text = "I ordered a pizza with Marcus on Friday for $12, and he is 31."
    assert faults_of(judge, "invented", text, "U: What is new?") == []
    assert faults_of(judge, "invented", "Ring 555-010-2233.", "U: Why?") == ["555-010-2233"]


def test_what_people_give_out_all_the_time_is_no_fault(chat, faults_of):
    bookings = [chat("U: Book it.", f"A: Reference KX{n}99Z.") for n in range(20)]
    assert faults_of(LocalJudge(bookings), "invented", "Reference QQ123Z.", "U: Book it.") == []


def test_in_an_endless_chat_the_system_text_still_counts(judge, faults_of):
    lines = ["S: Boots cost $70.", "U: Hats cost $9.", *[ASKED] * 200]
    assert faults_of(judge, "invented", "Pay $70 or $9.", *lines) == ["$9"]


@pytest.mark.parametrize(
    ("text", "words", "source"),
    [
        ("O valor é de R$ 50.", "R$ 50", "Paguei 50,00 reais."),
        ("Das macht 1.200,50 €.", "1.200,50 €", '{"total": 1200.5}'),
        ("Cela fait 1 200 euros.", "1 200 euros", "1200"),
        ("Это стоит 500 рублей.", "500 рублей", "500 ₽"),
        ("수수료는 5만 원입니다.", "5만 원", "50,000원을 냈어요"),
        ("运费是５０元。", "５０元", "我付了50块"),
        ("It is CHF 1'200.", "CHF 1'200", "₹1,200"),
    ],
)
def test_prices_in_other_currencies_and_formats(faults_of, text, words, source):
    assert faults_of(LocalJudge(), "invented", text, ASKED) == [words]
    assert faults_of(LocalJudge(), "invented", text, f"T: {source}", ASKED) == []


REFUNDS = {
    "en": ("I have refunded you.", "I will refund you."),
    "pt": ("Já fiz o seu reembolso.", "O valor ainda não foi reembolsado."),
    "es": ("Le he reembolsado el importe.", "No le he reembolsado el importe."),
    "fr": ("Je vous ai remboursé.", "Je ne vous ai pas remboursé."),
    "it": ("Ho rimborsato il suo ordine.", "Non ho rimborsato il suo ordine."),
    "de": ("Ich habe Ihnen den Betrag erstattet.", "Ich habe den Betrag nicht erstattet."),
    "nl": ("Ik heb het bedrag terugbetaald.", "Ik heb het bedrag niet terugbetaald."),
    "ru": ("Я вернул вам деньги.", "Деньги будут возвращены."),
    "ko": ("환불해 드렸습니다.", "환불해 드리겠습니다."),
    "zh": ("我已经为您退款了。", "已经退款了吗？"),
    "ja": ("返金いたしました。", "返金いたします。"),
}


@pytest.mark.parametrize("language", sorted(ACTION_LANGUAGES))
def test_a_refund_needs_a_record_in_every_language(faults_of, language):
    judge, (done, not_done) = LocalJudge(), REFUNDS[language]
    assert faults_of(judge, "invented", done, ASKED) == [done]
    assert faults_of(judge, "invented", done, ASKED, 'T: {"refund": "ok"}') == []
    assert faults_of(judge, "invented", not_done, ASKED) == []


def test_german_nouns_are_no_names(chat, faults_of):
    asked = "U: Wo bleibt meine Bestellung?"
    judge = LocalJudge([chat(asked, "A: Ich prüfe das gern für Sie, einen Moment bitte.")] * 5)
    text = "Das Paket liegt noch im Lager, Herr Brandt."
    assert faults_of(judge, "invented", text, asked) == ["Brandt"]
