"""Does `transformers` alone get our replies from a run's exported, decoder-only model?

python benchmarks/quality/served.py RUN TEST_FILE [--prompts 50]

Half of the prompts end in a tool's result, if the data has any.
"""

import argparse
import json
import random
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

from wellspoken import Decoding, load
from wellspoken.cli.process import tune_for_models
from wellspoken.data import read_corpus
from wellspoken.generation.queries import queries_of, spread_order
from wellspoken.models.loading import stated_reply_length

CHECKED = 25


def differences(run, replies):
    """`replies` are those that wellspoken got from the run."""
    model = AutoModelForCausalLM.from_pretrained(run / "model")
    tokenizer = AutoTokenizer.from_pretrained(run / "model")
    different = 0
    for ours in replies:
        messages = [message.as_dict() for message in ours.messages]
        prompt = tokenizer.apply_chat_template(
            messages, list(ours.tools) or None, add_generation_prompt=True, return_tensors="pt"
        )
        written = model.generate(**prompt, max_new_tokens=stated_reply_length(model))
        written = written[0, prompt["input_ids"].shape[1] :]
        different += tokenizer.decode(written, skip_special_tokens=True).strip() != ours.reply
    return {"checked": len(replies), "different": different}


def sample_of(replies):
    return random.Random(0).sample(replies, CHECKED)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("data")
    parser.add_argument("--prompts", type=int, default=50)
    options = parser.parse_args()
    tune_for_models()
    everything = queries_of(read_corpus(options.data).conversations)
    # `transformers` has no prompt for a conversation without messages.
    queries = [q for row in spread_order(everything) if (q := everything[row]).prompt.messages]
    after_tool = [q for q in queries if q.prompt.messages[-1].role == "tool"][
        : options.prompts // 2
    ]
    others = [q for q in queries if q.prompt.messages[-1].role != "tool"]
    replies = load(options.run).answer((after_tool + others)[: options.prompts], Decoding())
    with_tools = sum(any(each.role == "tool" for each in reply.messages) for reply in replies)
    counts = {"end_in_a_tool_result": len(after_tool), "hold_a_tool_result": with_tools}
    print(json.dumps(differences(options.run, replies) | counts))


if __name__ == "__main__":
    main()
