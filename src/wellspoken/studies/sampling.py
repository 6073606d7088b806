"""Starting a study, or going on with one."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wellspoken.comparison.prompt_set import gather_prompts
from wellspoken.data import ReadOptions, Source
from wellspoken.data.files import check_writable
from wellspoken.errors import InputError
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.systems import ServerOptions, names_of
from wellspoken.studies.study import Study
from wellspoken.terminal import note


def open_study(
    path: Path,
    systems: Sequence[str],
    data: Source | None,
    size: int,
    decoding: Decoding,
    read_options: ReadOptions | None,
    server: ServerOptions | None = None,
) -> Study:
    """The study in `path`. A new one samples `size` prompts with the decoding's seed."""
    if path.exists():
        study = Study(path)
        names = [Path(name).name for name in (study.baseline, study.system)]
        if systems and [Path(system).name for system in systems] != names:
            raise InputError(
                f"{path} compares {study.baseline} with {study.system}. Leave out the runs to go "
                "on with it, or give --judge a new file."
            )
        note(f"Going on with the {len(study.pairs):,} pairs stored in {path}; none is made anew.")
        return study
    if len(systems) != 2:
        raise InputError("A new study takes two runs, models or replies files; baseline first.")
    check_writable(path)
    prompts = gather_prompts(systems, data, read_options=read_options, server=server)
    count = len(prompts.queries)
    chosen = random.Random(decoding.seed).sample(prompts.queries, min(size, count))
    note(f"Sampled {len(chosen):,} of {count:,} prompts for judging.")
    replies = replace(prompts, queries=chosen).replies(decoding)
    study = Study.create(path, names_of(prompts.systems), replies, decoding.seed)
    prompts.finish()
    return study
