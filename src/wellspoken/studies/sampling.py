"""Starting a study, or going on with one."""

import random
from collections.abc import Sequence
from pathlib import Path

from wellspoken.comparison.systems import Prompts, names_of
from wellspoken.data import ReadOptions, Source
from wellspoken.data.files import check_writable
from wellspoken.errors import InputError
from wellspoken.generation.decoding_options import Decoding
from wellspoken.studies.study import Study
from wellspoken.terminal import note


def open_study(
    path: Path,
    systems: Sequence[str],
    data: Source | None,
    size: int,
    decoding: Decoding,
    read_options: ReadOptions | None,
) -> Study:
    """The study in `path`. A new one samples `size` prompts with the decoding's seed."""
    if path.exists():
        study = Study(path)
        if systems and names_of(systems) != [study.baseline, study.system]:
            raise InputError(
                f"{path} compares {study.baseline} with {study.system}. Leave out the runs to go "
                "on with it, or give --judge a new file."
            )
        note(f"Going on with the {len(study.pairs):,} pairs stored in {path}; none is made anew.")
        return study
    if len(systems) != 2:
        raise InputError("A new study takes two runs, models or replies files; baseline first.")
    check_writable(path)
    prompts = Prompts(systems, data, read_options)
    count = len(prompts.exchanges)
    rows = random.Random(decoding.seed).sample(range(count), min(size, count))
    note(f"Sampled {len(rows):,} of {count:,} prompts for judging.")
    return Study.create(path, names_of(systems), prompts.replies(rows, decoding), decoding.seed)
