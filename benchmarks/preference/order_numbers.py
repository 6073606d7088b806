"""Do the ABCD runs of reading.py copy an order number exactly?

    python benchmarks/preference/order_numbers.py DATA WORK

Agents rarely say one back, so each reply is begun for the model.
"""

import json
import re
import sys
from pathlib import Path

import corpora

from wellspoken import Decoding
from wellspoken.data import pairs_of
from wellspoken.generation.run_decoder import RunDecoder

ORDER_NUMBER, OPENING = re.compile(r"(?i)order id: (\d{10})\b"), "To confirm, your order ID is"

if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:])
    prompts = [pair.prompt for pair in pairs_of(corpora.load(data, "abcd")["test"])]
    found = [(p, ORDER_NUMBER.search(" ".join(m.content for m in p.messages))) for p in prompts]
    prompts, numbers = zip(*((prompt, match[1]) for prompt, match in found if match), strict=True)
    row, decoding = {"prompts": len(prompts)}, Decoding(max_new_tokens=16)
    for objective in ("ranked", "mle"):
        sampler = RunDecoder(work / f"135M/abcd-{objective}", "auto").sampler
        opening = sampler.renderer.tokenizer.encode(OPENING, add_special_tokens=False)
        begun = [each.tokens + opening for each in sampler.render(prompts, decoding)]
        texts = map(sampler.renderer.text_of, sampler.sample(begun, decoding))
        copies = zip(texts, numbers, strict=True)
        row[objective] = sum(re.findall(r"\d+", text)[:1] == [number] for text, number in copies)
    print(json.dumps(row))
