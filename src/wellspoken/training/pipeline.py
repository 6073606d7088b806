"""`train`, from top to bottom: configure, read, prepare, train, export."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from transformers.integrations import get_available_reporting_integrations

from wellspoken.choices import FROM_SCRATCH, Precision, Quantization
from wellspoken.data import ReadOptions, Source
from wellspoken.data.files.outputs import check_outside
from wellspoken.data.preferences import Preference
from wellspoken.data.system_text import read_system_text, with_system_text
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.models.distributed import together
from wellspoken.models.hardware import best_device
from wellspoken.models.integrity import naming_a_full_disk
from wellspoken.models.loading import example_length, require_embedding
from wellspoken.rendering.examples import renderable
from wellspoken.runs.folder import RunFolder, model_location
from wellspoken.runs.resuming import FROZEN, TOKENS, check_same, weights_checksum
from wellspoken.terminal import note
from wellspoken.training import defaults
from wellspoken.training.config import TrainConfig
from wellspoken.training.data import (
    Documents,
    TrainingData,
    inherited_conversations,
    read_training_data,
)
from wellspoken.training.memory_estimate import advising_on_memory
from wellspoken.training.model_factory import ModelFactory
from wellspoken.training.preferences import chosen_chat, preference_stage
from wellspoken.training.preparation import prepare
from wellspoken.training.profiler import Estimate, estimate_run
from wellspoken.training.recipes import make_config
from wellspoken.training.results import write_results
from wellspoken.training.run import Run
from wellspoken.training.samples import SampleWriter, TimeBudget
from wellspoken.training.selection import stored_selection


def train(
    data: Source,
    model: str | Path | None = None,
    out: str | Path = "run",
    *,
    valid: Source | None = None,
    documents: Documents | None = None,
    preferences: Source | None = None,
    config: str | Path | TrainConfig | None = None,
    resume: bool = False,
    swaps: str | Path | None = None,
    objective: str | None = None,
    system: str | Path | None = None,
    epochs: float | None = None,
    max_steps: int | None = None,
    batch_size: int | None = None,
    batch_tokens: int | None = None,
    accumulation: int | None = None,
    learning_rate: float | None = None,
    warmup_steps: int | None = None,
    weight_decay: float | None = None,
    max_length: int | None = None,
    save_steps: int | None = None,
    patience: int | None = None,
    seed: int | None = None,
    lora: bool | None = None,
    lora_rank: int | None = None,
    quantize: Quantization | None = None,
    train_markers: bool | None = None,
    gradient_checkpointing: bool | None = None,
    precision: Precision | None = None,
    vectors: str | None = None,
    persona: str | Path | None = None,
    persona_label: str | None = None,
    memory: bool | None = None,
    threshold: float | None = None,
    keep_plain: bool | None = None,
    preference_beta: float | None = None,
    report_to: Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    read_options: ReadOptions | None = None,
    **options: Any,
) -> Path:
    """Train `model` on `data`, and return the run folder, `out`.

    Args:
        valid: Validation data. By default its validation split, or 5% of `data`.
        documents: A file or a folder of help articles, for the run's memory.
        preferences: Pairs of a chosen and a rejected reply, on which it trains last.
        config: A recipe file or a `TrainConfig`. `model` and the arguments from `objective` on are
            its fields, and override it.
        resume: Go on with the run in `out`, if there is one.
        swaps: A CSV file in which to list what redaction swapped.
        options: Fields of `ReadOptions`, such as `reply_as="Agent"` or `redact=False`.
    """
    # The arguments that are fields of the config go into it.
    options |= {name: value for name, value in locals().items() if name in TrainConfig.model_fields}
    folder = RunFolder(out)
    begun = folder.stored_recipe() if resume else {}
    config = _configure(config, options, begun)
    folder.check_usable(resume)
    check_outside(swaps, folder.path)
    world = PartialState(cpu=best_device().type == "cpu")

    begun_in = folder if begun else None
    read = read_training_data(data, valid, preferences, config, swaps, begun_in, documents)
    config = config.model_copy(update={"read_options": read.read_options})
    facts = read.facts | {"number of processes": world.num_processes}
    check_same(folder, config.stated(), facts, read.has_tool_calls)

    # A chat template may print the date. Every process, and every resumed run, keeps the first.
    (started,) = broadcast_object_list([folder.started() if folder.is_started else datetime.now()])
    with advising_on_memory(config):
        run = prepare_run(config, folder, read, started)
    facts[TOKENS] = run.data.fingerprint()
    if config.lora and run.factory.location and not folder.is_finished:
        facts[FROZEN] = weights_checksum(run.factory.location)
    check_same(folder, {}, facts, read.has_tool_calls)

    is_finished = folder.is_finished
    with _working_in(folder):
        if not is_finished:
            if world.is_main_process:
                inherited = inherited_conversations(config.model, config.read_options)
                own = run.data.train.conversations
                folder.begin(run.config.to_toml(), facts, started, own, inherited)
            world.wait_for_everyone()
            with advising_on_memory(run.config):
                weights = _train_weights(run, read.preferences)
            if world.is_main_process:
                write_results(run, weights)
        if world.is_main_process:
            _conclude(run)
    return folder.path


def dry_run(
    data: Source,
    model: str | Path | None = None,
    *,
    valid: Source | None = None,
    documents: Documents | None = None,
    preferences: Source | None = None,
    config: str | Path | TrainConfig | None = None,
    swaps: str | Path | None = None,
    read_options: ReadOptions | None = None,
    **options: Any,
) -> Estimate:
    """What `train` would take, from a few real steps. `options` are its other arguments."""
    chosen = _configure(config, options | {"model": model, "read_options": read_options}, {})
    PartialState(cpu=best_device().type == "cpu")
    read = read_training_data(data, valid, preferences, chosen, swaps, documents=documents)
    with TemporaryDirectory() as scratch:
        return estimate_run(
            chosen,
            lambda: prepare_run(chosen, RunFolder(scratch), read),
            lambda run: _train_weights(run, read.preferences),
        )


def prepare_run(
    config: TrainConfig, folder: RunFolder, read: TrainingData, date: datetime | None = None
) -> Run:
    """A run that is ready for its first update, with the config's defaults worked out."""
    budget = TimeBudget()
    train, valid = (with_system_text(chats, config.system) for chats in (read.train, read.valid))
    config = defaults.with_memory_decided(config, train, bool(read.documents))
    character = None
    if config.persona:
        from wellspoken.personas.character import Character  # Slow to import.

        character = Character(config.persona, config.persona_label, train)
    # The chat template must show the system text and tools of the preferences too.
    factory = ModelFactory(config, train, [*valid, *map(chosen_chat, read.preferences)], date)
    config, model_config, renderer = factory.config, factory.model_config, factory.renderer
    settings, longest = config.objective_settings, example_length(config.max_length, model_config)
    if settings.needs_encoder and not model_config.is_encoder_decoder:
        raise InputError(
            f"The {config.objective} objective {settings.needs_encoder}, and {config.model} is "
            "decoder-only. Use transformer, hred or a pretrained encoder-decoder."
        )
    train, valid = (renderable(chats, renderer, longest) for chats in (train, valid))
    data = prepare(train, valid, renderer, settings, longest, config.vectors, character)
    highest = max(int(each.tokens.max()) for each in (*data.train.examples, *data.valid.examples))
    require_embedding(highest, factory.embedding_rows, renderer.tokenizer)
    reply_length = defaults.reply_length(model_config, data.train.examples)
    samples = SampleWriter(folder, valid, renderer, reply_length, budget)
    config = defaults.resolved(config, model_config, data.train.examples)
    decoding = Decoding(max_new_tokens=reply_length)
    return Run(config, folder, factory, data, samples, decoding, read.documents)


def _train_weights(run: Run, preferences: Sequence[Preference]) -> Path:
    """The objective's steps, such as those in `default/recipe.py`, and then any preferences."""
    weights = run.config.objective_settings.train(run)
    if preferences:
        weights = run.train(preference_stage(preferences, run.config), start=weights)
    return weights


def _configure(
    base: str | Path | TrainConfig | None, options: dict[str, Any], begun: dict[str, Any]
) -> TrainConfig:
    """`begun` is the stored recipe of the run that is to resume."""
    reading = options.pop("read_options") or ReadOptions()
    paths = {key: str(options[key]) for key in ("model", "persona") if options.get(key)}
    options = (
        reading.stated() | options | paths | {"system": read_system_text(options.get("system"))}
    )
    config = make_config(base, options, begun)
    if missing := set(config.report_to) - {"all", *get_available_reporting_integrations()}:
        raise InputError(
            f"Cannot report to {', '.join(sorted(missing))}: no such logger is installed. "
            "Install its package, such as tensorboard, wandb or mlflow."
        )
    if config.precision == "float16" and best_device().type != "cuda":
        raise InputError("Training in float16 needs a GPU's loss scaling. Leave out --precision.")
    if config.model in FROM_SCRATCH:
        return config
    return config.model_copy(update={"model": model_location(config.model)})


@contextmanager
def _working_in(folder: RunFolder) -> Iterator[None]:
    """Hold the folder's lock, and say how to go on if the work is cut short."""
    world, remedy = PartialState(), "repeat the command with --resume"
    try:
        with (
            together(),  # The main process exports alone.
            naming_a_full_disk(folder.path, f"Free some, and {remedy}."),
            folder.locked() if world.is_main_process else nullcontext(),
        ):
            yield
    except KeyboardInterrupt:
        note(f"What is done so far is in {folder.path}. To go on, {remedy}.")
        raise


def _conclude(run: Run) -> None:
    folder = run.folder
    shutil.rmtree(folder.checkpoints, ignore_errors=True)
    if selected := stored_selection(folder):
        note(f"Kept {selected['kept']}: {selected['reason']}.")
    note(f"The model is in {folder.model}. Talk to it with: wellspoken chat {folder.path}")
    run.samples.check_export()
