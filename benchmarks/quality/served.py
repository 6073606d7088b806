"""Does `transformers` alone get the scored replies from the exported weights?"""

import random

from transformers import AutoModelForCausalLM, AutoTokenizer

from wellspoken.data import pairs_of, read_corpus
from wellspoken.generation.replies_file import read_replies

CHECKED = 25


def differences(run, data, scored):
    """For a decoder-only model."""
    model = AutoModelForCausalLM.from_pretrained(run / "model")
    tokenizer = AutoTokenizer.from_pretrained(run / "model")
    pairs = zip(pairs_of(read_corpus(data).conversations), read_replies(scored), strict=False)
    different = 0
    for pair, ours in random.Random(0).sample(list(pairs), CHECKED):
        messages = [{"role": turn.role, "content": turn.content} for turn in pair.context]
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )
        written = model.generate(**prompt)[0, prompt["input_ids"].shape[1] :]
        different += tokenizer.decode(written, skip_special_tokens=True).strip() != ours.reply
    return {"checked": CHECKED, "different": different}
