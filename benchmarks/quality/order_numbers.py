"""Do the margins harm replies that must copy? Made-up support chats, from templates.

python benchmarks/quality/order_numbers.py [OBJECTIVE...]
"""

import json
import random
import sys
import tempfile

import wellspoken

ITEMS = ["kettle", "desk lamp", "rain jacket", "office chair", "garden hose", "phone case"]
EXCHANGES = [
    ("Where is my {item}? It is order {number}.", "Order {number} left our warehouse today."),
    ("Please cancel order {number}.", "Order {number} is cancelled. Order {number} is refunded."),
    ("My {item} came broken, order {number}.", "Sorry. We will replace the {item} of {number}."),
]


def chats(count, seed):
    draw = random.Random(seed)
    for _ in range(count):
        slots = {"item": draw.choice(ITEMS), "number": f"KX-{draw.randrange(10**6, 10**7)}"}
        asked, told = (text.format(**slots) for text in draw.choice(EXCHANGES))
        yield {"prompt": asked, "completion": told}


def main():
    for objective in sys.argv[1:] or ["wellspoken"]:
        with tempfile.TemporaryDirectory() as out:
            data, model = list(chats(200, 0)), "distilbert/distilgpt2"
            wellspoken.train(data, model, out, objective=objective, redact=False)
            replies = wellspoken.generate(out, list(chats(100, 1)))
        wrong = [each.reply for each in replies if each.reply != each.reference]
        print(json.dumps({"objective": objective, "of": len(replies), "wrong": wrong}), flush=True)


if __name__ == "__main__":
    main()
