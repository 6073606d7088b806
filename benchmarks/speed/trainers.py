"""One epoch by either library, with all else alike. Each imports only what it uses itself."""

from functools import partial
from itertools import count

import torch

from wellspoken.data import ReadOptions
from wellspoken.data.preferences import read_preferences
from wellspoken.models.hardware import best_device, dtype_of
from wellspoken.models.kernels.packing import Packing
from wellspoken.models.loading import load_tokenizer
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import render
from wellspoken.rendering.renderer import Renderer

LEARNING_RATE, RATE_FOR_PAIRS, BETA = 1e-4, 1e-5, 0.1


def examples_of(model, conversations):
    return render(conversations, Renderer(load_tokenizer(model), False), 1024).examples


def pair_records(conversations):
    """One pair for each conversation, so that no two share a prompt: its ending, and another's."""
    chats = [each.as_record()["messages"] for each in conversations]
    return [
        {"prompt": own[:-1], "chosen": own[-1:], "rejected": other[-1:]}
        for own, other in zip(chats, chats[1:] + chats[:1], strict=True)
    ]


def with_wellspoken(options, settings, train, valid, clock, folder):
    from accelerate import PartialState

    from wellspoken.cli.process import tune_for_models
    from wellspoken.runs.folder import RunFolder
    from wellspoken.training.data import TrainingData
    from wellspoken.training.dpo import Dpo, pair_examples
    from wellspoken.training.objective import Stage
    from wellspoken.training.pipeline import prepare_run
    from wellspoken.training.recipes import make_config
    from wellspoken.training.trainer import StageTrainer

    PartialState(cpu=best_device().type == "cpu")
    tune_for_models()
    pairs = read_preferences(pair_records(train)) if settings.pop("pairs", False) else ()
    settings |= {"model": options.model, "batch_size": options.batch_size, "epochs": 1}
    if options.model != "transformer" and not pairs:
        # The default, a budget of tokens, sized to give as many updates as the batch size would.
        updates = len(train) // settings.pop("batch_size")
        settings["batch_tokens"] = _budget(examples_of(options.model, train), updates)
    settings |= {"warmup_steps": 0, "weight_decay": 0, "precision": options.precision}
    settings["learning_rate"] = RATE_FOR_PAIRS if pairs else LEARNING_RATE
    read = TrainingData(train, valid, pairs, ReadOptions(redact=False), {})
    run = prepare_run(make_config(None, settings), RunFolder(folder), read)
    setup, (stage,) = run.setup(), run.config.objective_settings.stages()
    if pairs:
        plain_dpo = partial(Dpo, beta=BETA, nll_weight=0)
        stage = Stage("pairs", plain_dpo, make_examples=partial(pair_examples, pairs))

    def count_tokens(_, inputs):
        batch = inputs[0]
        clock.count(tokens=int((batch.tokens >= 0).sum()), reply_tokens=len(batch.targets))
        clock.count(distinct_tokens=len(Packing.of(batch.tokens).tokens))

    learner, plan = run.learner(stage, setup), run.plan(stage, setup)
    learner.register_forward_pre_hook(count_tokens)
    trainer = StageTrainer(learner, plan, run.config, folder)
    trainer.args.eval_strategy = trainer.args.save_strategy = "no"
    trainer.train()
    return learner.backbone.model


def _budget(examples, updates):
    from wellspoken.training.batch_sampler import plan
    from wellspoken.training.config import TrainConfig

    configs = (TrainConfig(model="any", batch_tokens=tokens) for tokens in count(64, 16))
    return next(c.batch_tokens for c in configs if len(plan(examples, c, 1, 1)) <= updates)


def with_trl(options, settings, train, valid, clock, folder):
    import trl
    from datasets import Dataset
    from peft import LoraConfig

    has_pairs, has_lora = settings.pop("pairs", False), settings.pop("lora", False)
    rows = pair_records(train) if has_pairs else labelled(examples_of(options.model, train))

    class Counted(trl.DPOTrainer if has_pairs else trl.SFTTrainer):
        def training_step(self, model, inputs, *rest):
            real = inputs.get("attention_mask", torch.ones_like(inputs["input_ids"]))
            replies = inputs["completion_mask"] if has_pairs else inputs["labels"] != -100
            clock.count(tokens=int(real.sum()), reply_tokens=int(replies.sum()))
            return super().training_step(model, inputs, *rest)

    batch_size, dtype = options.batch_size, dtype_of(options.precision)
    # Frozen weights are held in the type of the products, which is quickest.
    held = dtype if settings.pop("narrow_weights", has_lora) else torch.float32
    if settings.get("packing"):
        # Rows of four conversations, with slack so that there are as many updates as without.
        typical = sum(len(row["input_ids"]) for row in rows) / len(rows)
        settings["max_length"], batch_size = int(4.15 * typical), batch_size // 4
    if settings.pop("accumulate", False):
        settings["gradient_accumulation_steps"], batch_size = batch_size, 1
    arguments = (trl.DPOConfig if has_pairs else trl.SFTConfig)(
        output_dir=folder,
        num_train_epochs=1,
        per_device_train_batch_size=batch_size,
        learning_rate=RATE_FOR_PAIRS if has_pairs else LEARNING_RATE,
        optim=settings.pop("optim", "adamw_torch_fused"),
        bf16=dtype == torch.bfloat16,
        use_cpu=best_device().type == "cpu",
        model_init_kwargs={"dtype": held},
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        **settings,
    )
    trainer = Counted(
        options.model,
        args=arguments,
        train_dataset=Dataset.from_list(rows),
        peft_config=LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")
        if has_lora
        else None,
    )
    trainer.train()
    return trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)


def labelled(examples):
    """Tokens and labels are ours, so that both libraries train exactly the same positions."""
    rows = []
    for example in examples:
        batch = collate([example])
        labels = torch.full_like(batch.tokens[0], -100).index_copy(0, batch.position, batch.targets)
        rows.append({"input_ids": example.tokens.tolist(), "labels": labels.tolist()})
    return rows
