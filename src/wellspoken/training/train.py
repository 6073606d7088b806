"""A whole run: check everything, prepare the data, train each stage, export."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from transformers.integrations import get_available_reporting_integrations

from wellspoken.data import Conversation, ReadOptions, Source
from wellspoken.data.characters import cast_of
from wellspoken.data.outputs import check_outside
from wellspoken.data.preferences import Preference
from wellspoken.data.system_text import read_system_text, with_system_text
from wellspoken.errors import InputError
from wellspoken.generation.decoding_options import Decoding
from wellspoken.models.damage import naming_a_full_disk
from wellspoken.models.examples import renderable
from wellspoken.models.hardware import best_device
from wellspoken.models.loading import example_length, require_embedding
from wellspoken.models.scratch import FROM_SCRATCH
from wellspoken.runs.folder import CAST, PUBLIC, RunFolder, model_location
from wellspoken.runs.resuming import FROZEN, TOKENS, check_same, describe, weights_checksum
from wellspoken.terminal import note
from wellspoken.training import defaults
from wellspoken.training.check import stored_check
from wellspoken.training.data import TrainingData, inherited_conversations, read_training_data
from wellspoken.training.dry_run import Estimate, estimate_run
from wellspoken.training.fitting import advising_on_memory
from wellspoken.training.model_factory import ModelFactory
from wellspoken.training.preferences import (
    chosen_chat,
    describe_preferences,
    with_preferences,
)
from wellspoken.training.preparation import prepare
from wellspoken.training.recipe import Recipe, make_recipe
from wellspoken.training.results import write_results
from wellspoken.training.samples import SampleWriter, TimeBudget
from wellspoken.training.stages import Run


def train(
    data: Source,
    model: str | Path | None = None,
    out: str | Path = "run",
    *,
    valid: Source | None = None,
    preferences: Source | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    swaps: str | Path | None = None,
    read_options: ReadOptions | None = None,
    **options: Any,
) -> Path:
    """Train `model` on `data`, and return the run folder.

    `options` are the keys of a recipe. Among them, `system` may also name a file.
    `preferences` are pairs of a chosen and a rejected reply, on which it trains last.
    """
    folder = RunFolder(out)
    begun = folder.stored_recipe() if resume else {}
    recipe = _recipe(model, config, options, begun, read_options)
    folder.check_usable(resume)
    check_outside(swaps, folder.path)
    world = PartialState(cpu=best_device().type == "cpu")
    read = read_training_data(data, valid, preferences, recipe, swaps, folder if begun else None)
    recipe = recipe.model_copy(update={"read_options": read.read_options})
    facts = _facts(read)
    if begun and "redact" not in begun and read.read_options.redact:
        # It began with other stand-ins, of which only those for training are stored.
        read = replace(read, train=folder.own_conversations())
        facts = {key: facts[key] for key in ("number of processes", CAST)}
    training, validation, voted = read.train, read.valid, read.preferences
    has_calls = any(turn.tool_calls for each in (*training, *validation) for turn in each.turns)
    unrecorded = recipe.objective_settings.first_defaults
    redaction = {"redact": read.read_options.redact}
    compared = recipe.model_dump(exclude_none=True, exclude={"read_options"}) | redaction
    check_same(folder, compared, facts, has_calls, unrecorded)

    # A chat template may print the date. Every process, and every resumed run, keeps the first.
    (started,) = broadcast_object_list([folder.started() if folder.is_started else datetime.now()])
    with advising_on_memory(recipe):
        run = prepared_run(recipe, folder, training, validation, started, voted)
    facts[TOKENS] = run.data.fingerprint()
    if recipe.lora and run.factory.location and not folder.is_finished:
        facts[FROZEN] = weights_checksum(run.factory.location)
    check_same(
        folder, run.recipe.model_dump(exclude={"read_options"}), facts, has_calls, unrecorded
    )
    finished = folder.is_finished
    world.wait_for_everyone()
    full_disk = naming_a_full_disk(folder.path, "Free some, and repeat the command with --resume.")
    with (
        _advising_to_resume(folder),
        full_disk,
        folder.locked() if world.is_main_process else nullcontext(),
    ):
        if not finished:
            if world.is_main_process:
                inherited = inherited_conversations(recipe.model, read.read_options)
                own = run.data.train.conversations
                folder.begin(run.recipe.to_toml(), facts, started, own, inherited)
            world.wait_for_everyone()
            with advising_on_memory(run.recipe):
                weights = run.train_stages()
            if world.is_main_process:
                write_results(run, weights)
        if world.is_main_process:
            shutil.rmtree(folder.checkpoints, ignore_errors=True)
            if check := stored_check(folder):
                note(f"Kept {check['kept']}: {check['reason']}.")
            note(f"The model is in {folder.model}. Talk to it with: wellspoken chat {folder.path}")
            run.samples.check_export(run.factory.is_large)
    world.wait_for_everyone()
    return folder.path


def dry_run(
    data: Source,
    model: str | Path | None = None,
    *,
    valid: Source | None = None,
    preferences: Source | None = None,
    config: str | Path | None = None,
    swaps: str | Path | None = None,
    read_options: ReadOptions | None = None,
    **options: Any,
) -> Estimate:
    """What `train` would take with these arguments, from a few real steps. Nothing is kept."""
    recipe = _recipe(model, config, options, {}, read_options)
    PartialState(cpu=best_device().type == "cpu")
    read = read_training_data(data, valid, preferences, recipe, swaps)
    chats, voted = (read.train, read.valid), read.preferences
    return estimate_run(recipe, lambda folder: prepared_run(recipe, folder, *chats, None, voted))


def prepared_run(
    recipe: Recipe,
    folder: RunFolder,
    train: Sequence[Conversation],
    valid: Sequence[Conversation],
    date: datetime | None = None,
    preferences: Sequence[Preference] = (),
) -> Run:
    """A run that is ready for its first update, with the recipe's defaults worked out."""
    budget = TimeBudget()
    train, valid = (with_system_text(chats, recipe.system) for chats in (train, valid))
    character = None
    if recipe.persona:
        from wellspoken.personas.character import Character  # Slow to import.

        character = Character(recipe.persona, recipe.persona_label, train)
    # The chat template must show the system text and tools of the preferences too.
    factory = ModelFactory(recipe, train, [*valid, *map(chosen_chat, preferences)], date)
    recipe, config, renderer = factory.recipe, factory.config, factory.renderer
    settings = recipe.objective_settings
    longest = example_length(recipe.max_length, config)
    train, valid = (renderable(chats, renderer, longest) for chats in (train, valid))
    if settings.needs_encoder and not config.is_encoder_decoder:
        raise InputError(
            f"The {recipe.objective} objective {settings.needs_encoder}, and {recipe.model} is "
            "decoder-only. Use transformer, hred or a pretrained encoder-decoder."
        )
    data = prepare(train, valid, renderer, settings, longest, recipe.vectors, character)
    examples = (*data.train.examples, *data.valid.examples)
    highest = max(int(example.tokens.max()) for example in examples)
    require_embedding(highest, factory.embedding_rows, renderer.tokenizer)
    data = with_preferences(data, preferences, recipe.seed)
    reply_length = defaults.reply_length(config, data.train.examples)
    samples = SampleWriter(folder, valid, renderer, reply_length, budget)
    recipe = defaults.resolved(recipe, config, data.train.examples)
    return Run(recipe, folder, factory, data, samples, Decoding(max_new_tokens=reply_length))


def _recipe(
    model: str | Path | None,
    config: str | Path | None,
    options: dict[str, Any],
    begun: dict[str, Any],
    read_options: ReadOptions | None,
) -> Recipe:
    """`begun` is the stored recipe of the run that is to resume."""
    options = (read_options.stated() if read_options else {}) | options
    paths = {"model": model, "persona": options.get("persona")}
    options = options | {key: path and str(path) for key, path in paths.items()}
    options["system"] = read_system_text(options.get("system"))
    recipe = _checked(make_recipe(config, options, begun))
    if begun.get("lora") and recipe.train_markers is None:
        return recipe.model_copy(update={"train_markers": begun.get("train_markers", False)})
    return recipe


def _checked(recipe: Recipe) -> Recipe:
    if missing := set(recipe.report_to) - {"all", *get_available_reporting_integrations()}:
        raise InputError(
            f"Cannot report to {', '.join(sorted(missing))}: no such logger is installed. "
            "Install its package, such as tensorboard, wandb or mlflow."
        )
    if recipe.precision == "float16" and best_device().type != "cuda":
        raise InputError("Training in float16 needs a GPU's loss scaling. Leave out --precision.")
    recipe.objective_settings.verify()
    if recipe.model in FROM_SCRATCH:
        return recipe
    return recipe.model_copy(update={"model": model_location(recipe.model)})


@contextmanager
def _advising_to_resume(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        note(f"What is done so far is in {folder.path}. Repeat the command with --resume to go on.")
        raise


def _facts(data: TrainingData) -> dict[str, Any]:
    """What a resumed run must share with the one that began."""
    return {
        "training data": describe(data.train),
        "validation data": describe(data.valid),
        "number of processes": PartialState().num_processes,
        "preferences": describe_preferences(data.preferences),
        CAST: cast_of(data.train) or None,
        PUBLIC: list(data.public) or None,
    }
