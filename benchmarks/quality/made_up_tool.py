"""Does a small model learn a tool that it has never met? Made-up chats, from templates.

python benchmarks/quality/made_up_tool.py [--model M] [--objective NAME]

The test's parcel codes are new, and so is the wording of its questions.
"""

import argparse
import json
import random
import tempfile

import wellspoken
from wellspoken.cli.process import tune_for_models

TOOL = {"name": "trace_parcel", "parameters": {"code": {"type": "string"}}}
QUESTIONS = {
    "train": [
        "Where is parcel {}?",
        "Has {} been sent yet?",
        "I am waiting for {}.",
        "Track {} please.",
    ],
    "test": ["Could you look up {} for me?", "My parcel {} is late.", "Any news of {}?"],
}
SMALL_TALK = {
    "train": ["Hello!", "Good morning.", "Hi, are you there?"],
    "test": ["Good evening!", "Hey there."],
}
TOWNS = ["Leeds", "Oslo", "Porto", "Graz", "Lyon", "Turin"]


def chats(split, count):
    draw = random.Random(split)
    for number in range(count):
        if number % 5 == 4:
            said = [("user", draw.choice(SMALL_TALK[split])), ("assistant", "Hello! Which parcel?")]
            messages = [{"role": role, "content": text} for role, text in said]
        else:
            code, town = f"{draw.choice('KQZ')}X-{draw.randrange(10**3, 10**4)}", draw.choice(TOWNS)
            call = {"name": TOOL["name"], "arguments": {"code": code}}
            messages = [
                {"role": "user", "content": draw.choice(QUESTIONS[split]).format(code)},
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "content": town},
                {"role": "assistant", "content": f"It is in {town}."},
            ]
        yield {"messages": messages, "tools": [TOOL]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--objective", default="wellspoken")
    options = parser.parse_args()
    tune_for_models()
    with tempfile.TemporaryDirectory() as out:
        data = list(chats("train", 100))
        wellspoken.train(
            data, options.model, out, objective=options.objective, epochs=1, redact=False
        )
        scores = wellspoken.evaluate(out, list(chats("test", 125)))
    shown = ("tool_prompts", "tool_name", "tool_arguments", "needless_calls", "replies", "chrf")
    print(json.dumps(vars(options) | {key: scores[key] for key in shown}))


if __name__ == "__main__":
    main()
