"""A whole run: check everything, prepare the data, train each stage, export."""

import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from transformers.integrations import get_available_reporting_integrations

from wellspoken.data import Conversation, ReadOptions, Source, has_split, hold_out, read_corpus
from wellspoken.data.characters import cast_of
from wellspoken.data.preferences import Preference
from wellspoken.data.privacy.finding import count_details
from wellspoken.data.system_text import read_system_text, with_system_text
from wellspoken.errors import InputError
from wellspoken.generation.decoding_options import Decoding
from wellspoken.models.damage import naming_a_full_disk
from wellspoken.models.examples import renderable
from wellspoken.models.hardware import best_device
from wellspoken.models.loading import example_length, require_embedding
from wellspoken.models.scratch import FROM_SCRATCH
from wellspoken.runs.folder import CAST, RunFolder, model_location
from wellspoken.runs.resuming import FROZEN, TOKENS, check_same, describe, weights_checksum
from wellspoken.terminal import note
from wellspoken.training import defaults
from wellspoken.training.check import stored_check
from wellspoken.training.dry_run import Estimate, estimate_run
from wellspoken.training.fitting import advising_on_memory
from wellspoken.training.model_factory import ModelFactory
from wellspoken.training.preferences import (
    chosen_chat,
    describe_preferences,
    given_preferences,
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
    read_options: ReadOptions | None = None,
    **options: Any,
) -> Path:
    """Train `model` on `data`, and return the run folder.

    `options` are the keys of a recipe. Among them, `system` may also name a file.
    `preferences` are pairs of a chosen and a rejected reply, on which it trains last.
    """
    folder = RunFolder(out)
    recipe = _recipe(model, config, options, folder.stored_recipe() if resume else {})
    folder.check_usable(resume)
    world = PartialState(cpu=best_device().type == "cpu")
    training, validation = _conversations(data, valid, read_options, recipe.seed)
    voted = given_preferences(preferences, recipe, read_options)
    has_calls = any(turn.tool_calls for each in training + validation for turn in each.turns)
    facts = {
        "training data": describe(training),
        "validation data": describe(validation),
        "number of processes": world.num_processes,
        "preferences": describe_preferences(voted),
        CAST: cast_of(training) or None,
    }
    unrecorded = recipe.objective_settings.first_defaults
    check_same(folder, recipe.model_dump(exclude_none=True), facts, has_calls, unrecorded)

    # A chat template may print the date. Every process, and every resumed run, keeps the first.
    (started,) = broadcast_object_list([folder.started() if folder.is_started else datetime.now()])
    with advising_on_memory(recipe):
        run = prepared_run(recipe, folder, training, validation, started, voted)
    facts[TOKENS] = run.data.fingerprint()
    if recipe.lora and run.factory.location and not folder.is_finished:
        facts[FROZEN] = weights_checksum(run.factory.location)
    check_same(folder, run.recipe.model_dump(), facts, has_calls, unrecorded)
    finished = folder.is_finished
    world.wait_for_everyone()
    full_disk = naming_a_full_disk(folder.path, "Free some, and repeat the command with --resume.")
    with full_disk, folder.locked() if world.is_main_process else nullcontext():
        if not finished:
            if world.is_main_process:
                folder.begin(run.recipe.to_toml(), facts, started, run.data.train.conversations)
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
    read_options: ReadOptions | None = None,
    **options: Any,
) -> Estimate:
    """What `train` would take with these arguments, from a few real steps. Nothing is kept."""
    recipe = _recipe(model, config, options, {})
    PartialState(cpu=best_device().type == "cpu")
    chats = _conversations(data, valid, read_options, recipe.seed)
    voted = given_preferences(preferences, recipe, read_options)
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
    train, valid = renderable(train, renderer), renderable(valid, renderer)
    settings = recipe.objective_settings
    longest = example_length(recipe.max_length, config)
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
) -> Recipe:
    """`begun` is the stored recipe of the run that is to resume."""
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


def _conversations(
    data: Source, valid: Source | None, options: ReadOptions | None, seed: int
) -> tuple[list[Conversation], list[Conversation]]:
    corpus = read_corpus(data, options)
    corpus.announce()
    if not (options and options.redact) and (counts := count_details(corpus.conversations)):
        found = ", ".join(f"{kind}: {count:,}" for kind, count in counts.items())
        note(f"  A model can repeat personal details ({found}). --redact swaps them.")
    if valid is None and has_split(data, "validation", options):
        valid = data
    if valid is not None:
        validation = read_corpus(valid, options, "validation")
        validation.announce()
        return corpus.conversations, validation.conversations
    training, held_out = hold_out(corpus.conversations, seed)
    if not held_out:
        note("With one conversation there is none to hold out, so it also serves for validation.")
        return training, training
    note(f"Holding out {len(held_out):,} of them for validation.")
    return training, held_out
