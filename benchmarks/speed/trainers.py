"""One timed epoch, by either library."""

import resource
import tempfile
import time
from itertools import count
from pathlib import Path

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from wellspoken.data import Conversation, read_corpus
from wellspoken.models.hardware import best_device, dtype_of

LEARNING_RATE = 1e-4


class Clock:
    """Counts time and tokens from the end of the first update to the end of the last."""

    def __init__(self):
        self.ticks, self.reply_tokens, self.all_tokens, self.peak = [], 0, 0, 0
        register_optimizer_step_post_hook(self.tick)

    def count(self, reply_tokens, all_tokens):
        if self.ticks:
            self.reply_tokens += reply_tokens
            self.all_tokens += all_tokens

    def tick(self, *_):
        if torch.cuda.is_available():
            torch.cuda.synchronize()
            self.peak = torch.cuda.max_memory_allocated()
        else:
            self.peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        self.ticks.append(time.perf_counter())


def measure(options, name, settings):
    train, valid = (
        _as_chats(Path(options.data, f"dialogues_{split}.txt"), size)
        for split, size in (("train", options.conversations), ("validation", 32))
    )
    clock = Clock()
    with tempfile.TemporaryDirectory() as folder:
        trainer = _trl if name.startswith("trl") else _wellspoken
        model = trainer(options, dict(settings), train, valid, clock, Path(folder))
    seconds = clock.ticks[-1] - clock.ticks[0]
    result = {
        "reply_tokens_per_second": clock.reply_tokens / seconds,
        "tokens_per_second": clock.all_tokens / seconds,
        "seconds_per_update": seconds / (len(clock.ticks) - 1),
        "updates": len(clock.ticks),
        "peak_gb": clock.peak / 1e9,
    }
    if options.validate:
        result |= {"validation_loss": _loss(model, options.model, valid), "gflops": _best_gflops()}
    return result


def _as_chats(file, size):
    """Evenly spaced dialogues, with the second speaker as the assistant."""
    dialogues = read_corpus(file).conversations
    chosen = dialogues[:: len(dialogues) // size][:size]
    return [Conversation(each.turns[: len(each.turns) // 2 * 2]) for each in chosen]


def _wellspoken(options, settings, train, valid, clock, folder):
    from accelerate import PartialState

    from wellspoken.cli.process import tune_for_models
    from wellspoken.runs.folder import RunFolder
    from wellspoken.training.recipe import make_recipe
    from wellspoken.training.train import prepared_run
    from wellspoken.training.trainer import StageTrainer

    PartialState(cpu=best_device().type == "cpu")
    tune_for_models()
    settings |= {"model": options.model, "batch_size": options.batch_size, "epochs": 1}
    if options.model != "transformer":
        # The default, a budget of tokens, sized to give as many updates as the batch size would.
        budget = _budget(_examples(options.model, train), len(train) // settings.pop("batch_size"))
        settings["batch_tokens"] = budget
    settings |= {"learning_rate": LEARNING_RATE, "warmup_steps": 0, "weight_decay": 0}
    run = prepared_run(make_recipe(None, settings), RunFolder(folder), train, valid)
    (stage,) = run.recipe.objective_settings.stages()
    learner = run.learner(stage)
    learner.register_forward_pre_hook(
        lambda _, inputs: clock.count(len(inputs[0].targets), int((inputs[0].tokens >= 0).sum()))
    )
    trainer = StageTrainer(learner, run.plan(stage), run.recipe, folder)
    trainer.args.eval_strategy = trainer.args.save_strategy = "no"
    trainer.train()
    return learner.backbone.model


def _budget(examples, updates):
    from wellspoken.training.planning import plan
    from wellspoken.training.recipe import Recipe

    recipes = (Recipe(model="any", batch_tokens=tokens) for tokens in count(64, 16))
    return next(r.batch_tokens for r in recipes if len(plan(examples, r, 1, 1)) <= updates)


def _trl(options, settings, train, valid, clock, folder):
    from datasets import Dataset
    from peft import LoraConfig
    from trl import SFTConfig, SFTTrainer

    from wellspoken.models.batch import collate

    # Tokens and labels are ours, so that both libraries train exactly the same positions.
    rows = []
    for example in _examples(options.model, train):
        batch, mask = collate([example]), torch.zeros(len(example.tokens), dtype=torch.long)
        mask[batch.position] = 1
        labels = batch.tokens[0].masked_fill(mask == 0, -100)
        rows.append({"input_ids": example.tokens.tolist(), "labels": labels.tolist()})

    class Counted(SFTTrainer):
        def training_step(self, model, inputs, *rest):
            real = inputs.get("attention_mask", torch.ones_like(inputs["input_ids"]))
            clock.count(int((inputs["labels"] != -100).sum()), int(real.sum()))
            return super().training_step(model, inputs, *rest)

    batch_size = options.batch_size
    if settings.get("packing"):
        # Rows of four conversations, with slack so that there are as many updates as without.
        typical = sum(len(row["input_ids"]) for row in rows) / len(rows)
        settings["max_length"], batch_size = int(4.15 * typical), batch_size // 4
    if settings.pop("accumulate", False):
        settings["gradient_accumulation_steps"], batch_size = batch_size, 1
    lora = LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")
    peft_config = lora if settings.pop("lora", False) else None
    arguments = SFTConfig(
        output_dir=folder,
        num_train_epochs=1,
        per_device_train_batch_size=batch_size,
        learning_rate=LEARNING_RATE,
        optim="adamw_torch_fused",
        bf16=dtype_of("auto") == torch.bfloat16,
        use_cpu=best_device().type == "cpu",
        model_init_kwargs={"dtype": torch.float32},
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        **settings,
    )
    dataset = Dataset.from_list(rows)
    trainer = Counted(options.model, arguments, train_dataset=dataset, peft_config=peft_config)
    trainer.train()
    return trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)


def _examples(model, conversations):
    from wellspoken.models.examples import render
    from wellspoken.models.loading import load_tokenizer
    from wellspoken.models.renderer import Renderer

    return render(conversations, Renderer(load_tokenizer(model), False), 1024).examples


@torch.no_grad()
def _loss(model, name, conversations):
    """By the plain formula in float32, in a new copy of the model that neither library touched."""
    from wellspoken.models.batch import collate
    from wellspoken.models.loading import load_model

    trained = model.merge_and_unload() if hasattr(model, "merge_and_unload") else model
    model = load_model(name).to(best_device())
    model.load_state_dict(trained.state_dict())
    nats = tokens = 0
    for example in _examples(name, conversations):
        batch = collate([example]).to(best_device())
        logits = model(batch.tokens, logits_to_keep=batch.position - 1).logits[0]
        nats += float(torch.nn.functional.cross_entropy(logits, batch.targets, reduction="sum"))
        tokens += len(batch.targets)
    return nats / tokens


def _best_gflops():
    """The machine's limit: the best of ten large square products, in the training precision."""
    size = 8192 if torch.cuda.is_available() else 2048
    dtype = dtype_of("auto")
    matrix, times = torch.randn(size, size, device=best_device()).to(dtype), []
    for _ in range(10):
        started = time.perf_counter()
        float((matrix @ matrix.T)[0, 0])
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times) / 1e9
