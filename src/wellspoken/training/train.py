"""A whole run: check everything, prepare the data, train each stage, export."""

import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from accelerate import PartialState
from safetensors.torch import save_file
from transformers.integrations import get_available_reporting_integrations

from wellspoken.data import Conversation, ReadOptions, Source, has_split, hold_out, read_corpus
from wellspoken.errors import InputError
from wellspoken.models.hardware import best_device, tune_process
from wellspoken.models.scratch import FROM_SCRATCH
from wellspoken.personas.character import Character
from wellspoken.terminal import note
from wellspoken.training import defaults
from wellspoken.training.export import export
from wellspoken.training.learner import learnt
from wellspoken.training.preparation import prepare
from wellspoken.training.recipe import Recipe, make_recipe
from wellspoken.training.run_folder import RunFolder, describe, model_location
from wellspoken.training.stages import Run
from wellspoken.training.start import Start


def train(
    data: Source,
    model: str | Path | None = None,
    out: str | Path = "run",
    *,
    valid: Source | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    read_options: ReadOptions | None = None,
    **options: Any,
) -> Path:
    """Train `model` on `data`, and return the run folder. `options` are the keys of a recipe."""
    paths = {"model": model, "persona": options.get("persona")}
    recipe = _checked(make_recipe(config, options | {k: v and str(v) for k, v in paths.items()}))
    folder = RunFolder(out)
    folder.check_usable(resume)
    world = PartialState(cpu=best_device().type == "cpu")
    training, validation = _conversations(data, valid, read_options, recipe.seed)
    facts = {
        "training data": describe(training),
        "validation data": describe(validation),
        "number of processes": world.num_processes,
    }
    folder.check_same(recipe.model_dump(exclude_none=True), facts)

    tune_process()
    run = prepared_run(recipe, folder, training, validation)
    facts["checksum of the tokens"] = run.prepared.fingerprint()
    folder.check_same(run.recipe.model_dump(), facts)
    finished = folder.is_finished
    world.wait_for_everyone()
    with folder.locked() if world.is_main_process else nullcontext():
        if not finished:
            if world.is_main_process:
                folder.begin(run.recipe.to_toml(), facts, training)
            world.wait_for_everyone()
            weights = run.train_stages()
            if world.is_main_process:
                _export(run, weights)
        if world.is_main_process:
            shutil.rmtree(folder.checkpoints, ignore_errors=True)
    world.wait_for_everyone()
    note(f"The model is in {folder.model}. Talk to it with: wellspoken chat {folder.path}")
    return folder.path


def prepared_run(
    recipe: Recipe, folder: RunFolder, train: Sequence[Conversation], valid: Sequence[Conversation]
) -> Run:
    character = Character(recipe.persona, recipe.persona_label, train) if recipe.persona else None
    start = Start(recipe, train)
    longest = defaults.max_length(recipe.max_length, start.config)
    settings = recipe.objective_settings
    if settings.needs_encoder and not start.config.is_encoder_decoder:
        raise InputError(
            f"The {recipe.objective} objective {settings.needs_encoder}, and {recipe.model} is "
            "decoder-only. Use transformer, hred or a pretrained encoder-decoder."
        )
    prepared = prepare(train, valid, start.renderer, settings, longest, recipe.vectors, character)
    return Run(defaults.resolved(recipe, start.config, prepared.train), folder, start, prepared)


def _checked(recipe: Recipe) -> Recipe:
    if missing := set(recipe.report_to) - {"all", *get_available_reporting_integrations()}:
        raise InputError(
            f"Cannot report to {', '.join(sorted(missing))}: no such logger is installed. "
            "Install its package, such as tensorboard, wandb or mlflow."
        )
    if recipe.model in FROM_SCRATCH:
        return recipe
    return recipe.model_copy(update={"model": model_location(recipe.model)})


def _conversations(
    data: Source, valid: Source | None, options: ReadOptions | None, seed: int
) -> tuple[list[Conversation], list[Conversation]]:
    corpus = read_corpus(data, options)
    corpus.announce()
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


def _export(run: Run, weights: Path) -> None:
    if run.prepared.scorers is not None:
        run.prepared.scorers.save(run.folder.path)
    if heads := learnt(weights, "objective"):
        save_file(heads, run.folder.heads)
    lengths = [span.end - span.start for example in run.prepared.train for span in example.spans]
    longest = int(1.5 * np.quantile(lengths, 0.99))
    # The chat model goes last, as its folder marks the run finished.
    for file, folder in ((run.backward, run.folder.backward), (weights, run.folder.model)):
        if file is not None and not folder.exists():
            export(run.backbone(file).model, run.start.renderer, run.recipe, longest, folder)
