"""What a trained run leaves in its folder."""

from pathlib import Path

from safetensors.torch import save_file

from wellspoken.atomic import atomic_write
from wellspoken.data.characters import cast_of
from wellspoken.runs.export import write_adapter, write_model
from wellspoken.runs.model_card import adapter_card, model_card
from wellspoken.training import defaults
from wellspoken.training.stages import Run


def write_results(run: Run, weights: Path) -> None:
    factory, recipe, folder = run.factory, run.recipe, run.folder
    renderer, source = factory.renderer, factory.location
    if run.heads:
        with atomic_write(folder.heads) as draft:
            save_file(run.heads, draft)
    stated = recipe.stated()
    if recipe.lora and source and not folder.adapter.exists():
        card = adapter_card(stated)
        write_adapter(factory.for_export(weights), renderer.tokenizer, card, folder.adapter, source)
    stands_alone = recipe.objective_settings.stands_alone
    longest = defaults.reply_length(factory.config, run.data.train.examples)
    cast = cast_of(run.data.train.conversations)
    card = model_card(stated, renderer.encoder_decoder, stands_alone, longest, cast)
    plain = [(folder.plain.name, run.plain)] if recipe.keep_plain and run.plain else []
    # The chat model goes last, as its folder marks the run finished.
    for name, file in [*run.side_models.items(), *plain, (folder.model.name, weights)]:
        if not (folder.path / name).exists():
            how = renderer, longest, card, folder.path / name, source
            write_model(factory.for_export(file), *how)
