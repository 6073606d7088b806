"""The default recipe from the command's start to its export, beside the same steps in TRL.

    python benchmarks/speed/whole_run.py TRAIN_FILE [--conversations 24] [--alone]

TRL fine-tunes for three epochs, drafts a reply to each training prompt, and trains by DPO to prefer
the person's. It has no validation, checkpoints or check of its replies.
The plain stage is timed from the command's start. The result is added to results/whole-run.jsonl.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import trl
from costs import measured
from datasets import Dataset
from trainers import examples_of, labelled

from wellspoken.data import read_corpus, write_json_lines
from wellspoken.models.hardware import best_device, dtype_of

DRAFTS_AT_ONCE, DRAFT_TOKENS = 16, 32
RESULTS = Path(__file__).parents[1] / "results/whole-run.jsonl"


def drafted_pairs(model, tokenizer, conversations):
    chats = [each.as_record()["messages"] for each in conversations]
    pairs = [
        {"prompt": chat[:place], "chosen": [chat[place]]}
        for chat in chats
        for place in range(1, len(chat))
        if chat[place]["role"] == "assistant"
    ]
    pairs.sort(key=lambda pair: len(str(pair["prompt"])))
    tokenizer.padding_side = "left"
    for start in range(0, len(pairs), DRAFTS_AT_ONCE):
        some = pairs[start : start + DRAFTS_AT_ONCE]
        prompts = tokenizer.apply_chat_template(
            [pair["prompt"] for pair in some],
            add_generation_prompt=True,
            padding=True,
            return_tensors="pt",
        ).to(model.device)
        written = model.generate(**prompts, max_new_tokens=DRAFT_TOKENS, use_cache=True)
        drafts = tokenizer.batch_decode(written[:, prompts["input_ids"].shape[1] :], True)
        for pair, draft in zip(some, drafts, strict=True):
            yield pair | {"rejected": [{"role": "assistant", "content": draft}]}


def with_trl(name, folder):
    """One example a pass: on a CPU, the quickest of the settings in `training.py`."""
    conversations, plain = read_corpus(folder / "train.jsonl").conversations, str(folder / "plain")
    common = {"output_dir": folder / "trl", "save_strategy": "no", "report_to": "none"}
    common |= {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 4}
    common |= {"activation_checkpointing": False, "model_init_kwargs": {"dtype": torch.float32}}
    common |= {"bf16": dtype_of("auto") == torch.bfloat16, "use_cpu": best_device().type == "cpu"}

    rows = Dataset.from_list(labelled(examples_of(name, conversations)))
    arguments = trl.SFTConfig(**common, num_train_epochs=3, learning_rate=7e-5)
    trainer = trl.SFTTrainer(name, args=arguments, train_dataset=rows)
    trainer.train()
    trainer.save_model(plain)
    pairs = list(drafted_pairs(trainer.model.eval(), trainer.processing_class, conversations))
    del trainer
    arguments = trl.DPOConfig(**common, num_train_epochs=1, learning_rate=1e-5)
    trainer = trl.DPOTrainer(plain, args=arguments, train_dataset=Dataset.from_list(pairs))
    trainer.train()
    trainer.save_model()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--conversations", type=int, default=24)
    parser.add_argument("--alone", action="store_true", help="leave out TRL")
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        with_trl(options.model, options.child)
        return

    count, chats = options.conversations, read_corpus(options.data).conversations
    row = {
        "data": options.data.parent.name,
        "model": Path(options.model).name,
        "conversations": count,
    }
    with TemporaryDirectory() as scratch:
        train, valid, run = (Path(scratch, name) for name in ("train.jsonl", "valid.jsonl", "run"))
        for file, some in (train, chats[:count]), (valid, chats[count:][: max(count // 10, 1)]):
            write_json_lines((each.as_record() for each in some), file)
        flags = "--valid", valid, "--model", options.model, "--out", run
        flags += "--no-redact", "--no-mend"  # TRL changes nothing in the data either.
        started = time.time()
        row["wellspoken"] = measured([sys.executable, "-m", "wellspoken", "train", train, *flags])
        row["plain_stage"] = round((run / "logs/likelihood.jsonl").stat().st_mtime - started)
        row["has_memory"] = (run / "memory").exists()
        if not options.alone:
            row["trl"] = measured([sys.executable, *sys.argv, "--child", scratch])
    with RESULTS.open("a") as file:
        print(json.dumps(row), file=file)


if __name__ == "__main__":
    main()
