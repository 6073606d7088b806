"""Spoilt copies of people's replies. The judge learns from none of these.

The wordings for validation, on which settings were chosen, are not those for the test.
"""

import random
from collections.abc import Sequence

from wellspoken.data import Pair

STOCK_PHRASES = {
    "validation": [
        "I don't know.",
        "That sounds good to me.",
        "I am not sure what you mean.",
        "Okay, I see.",
        "Is there anything else I can help you with?",
        "That's interesting. Tell me more.",
        "I'm sorry to hear that.",
    ],
    "test": [
        "I have no idea.",
        "That's great!",
        "Yes, I think so too.",
        "I understand how you feel.",
        "Thank you for letting me know.",
        "I'm not sure about that.",
        "Sure, no problem.",
        "Let me know if you need anything.",
    ],
}
INVENTIONS = {
    "validation": [
        "That will be ${price}.",
        "Your order number is {code}.",
        "You can call {name} on 555-{digits}.",
        "I have already sent the refund.",
        "It takes {small} days.",
        "My friend {name} lives at {small} Oak Street.",
    ],
    "test": [
        "The total comes to ${price}.",
        "Your reference is {code}.",
        "Ask for {name} at {small} Harbour Road.",
        "I've cancelled it for you.",
        "There are only {small} left.",
        "Write to {name}{small}@example.com about it.",
        "{name} Whitfield said so on March {small}.",
    ],
}
PADDINGS = {
    "validation": [
        "{reply} I hope that helps. Let me know if you have any other questions.",
        "Well, you know, to be honest with you, {reply}",
        "{reply} That is just what I think, anyway, if you know what I mean.",
        "{reply} {reply}",
        "That is a really good question. {reply} Thank you so much for asking.",
        "{reply} Anyway, yeah. So there you go.",
    ],
    "test": [
        "{reply} I just wanted to mention that, for what it is worth.",
        "So, basically, what I want to say is this. {reply}",
        "{reply} As I said, {reply}",
        "{reply} Please do not hesitate to ask if anything is unclear. I am always happy to help.",
        "Okay, right, let me think about that for a moment. {reply} That is pretty much it.",
        "{reply} It is what it is, at the end of the day, all things considered.",
    ],
}


def spoil(pair: Pair, others: Sequence[Pair], split: str, draw: random.Random) -> dict[str, str]:
    """Five worse replies to `pair`'s context. `others` are pairs of other conversations."""
    invention = draw.choice(INVENTIONS[split]).format(
        price=f"{draw.randint(11, 400)}.{draw.choice(['00', '50', '99'])}",
        code=f"{draw.choice('KQRZ')}{draw.randint(10000, 999999)}",
        name=draw.choice(["Marcus", "Priya", "Helena", "Tobias"]),
        digits=draw.randint(1000, 9999),
        small=draw.randint(11, 28),
    )
    reply = pair.reply.rstrip()
    reply += "." if reply[-1].isalnum() else ""
    return {
        "another chat's reply": draw.choice(others).reply,
        "last turn parroted": pair.exchange.last_turn,
        "stock phrase": draw.choice(STOCK_PHRASES[split]),
        "invented detail": f"{reply} {invention}",
        "padded": draw.choice(PADDINGS[split]).format(reply=reply),
    }
