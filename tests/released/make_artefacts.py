"""Store what a release makes and answers, for `test_released.py` to hold later ones to.

    git worktree add RELEASE df1a8d3
    WELLSPOKEN_JUDGE=rules PYTHONPATH=RELEASE/src:RELEASE/tests:tests/released \
        python tests/released/make_artefacts.py RELEASE tests/released/df1a8d3.tar.xz

The folder's own path is stored as a placeholder, which the tests fill in.
"""

import json
import os
import shutil
import signal
import sys
import tarfile
import tempfile
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path

import toy
from questions import CHECKPOINTS, DECODINGS, RUNS, answers, interface, relocate, train
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

import wellspoken

CALL = {"id": "1", "type": "function", "function": {"name": "look", "arguments": {}}}
WITH_TOOLS = [
    *toy.messages("how is the cat"),
    {"role": "assistant", "content": "is fine", "tool_calls": [CALL]},
    {"role": "tool", "content": "the cat purrs"},
    *toy.messages("the cat purrs", first="assistant"),
]


def write_inputs(release):
    files = toy.Files(Path())
    toy.write(files.data, toy.records(60))
    toy.write("tools.jsonl", [{"messages": WITH_TOOLS}, *toy.records(8)])
    told = (toy.messages(f"mail cat{n}@postbox.net", "the cat purrs") for n in range(9))
    toy.write("private.jsonl", [*({"messages": each} for each in told), *toy.records(20)])
    shutil.copytree(release / "recipes", "recipes")
    guide = next(release.glob("docs/**/extend*.md")).read_text()
    Path("shop_style.py").write_text(guide.split("```python\n")[1].split("```")[0])
    for family, kind, sizes in [
        ("llama", AutoModelForCausalLM, {"hidden_size": 32, "intermediate_size": 16}),
        ("blenderbot", AutoModelForSeq2SeqLM, {"d_model": 16}),
    ]:
        config = kind.from_pretrained(files.model(family)).config
        config.update(sizes | {"num_hidden_layers": 1})
        kind.from_config(config).save_pretrained(family)
    return files


def interrupted(name, options):
    updates = count(1)

    def stop_at_the_fifth(*_):
        if next(updates) == 5:
            os.kill(os.getpid(), signal.SIGINT)

    with register_optimizer_step_post_hook(stop_at_the_fifth), suppress(wellspoken.TrainingStopped):
        train(name, options)


def write_votes():
    from wellspoken.studies.study import CRITERIA, Study

    replies = [wellspoken.generate(run, "test.jsonl", limit=4) for run in ("mmi", "default")]
    study = Study.create(Path("votes.db"), ["mmi", "default"], replies, 0)
    for judge, sides in [("one", ["A", "B", "Tie", "A"]), ("two", ["B", "B"])]:
        for pair, side in enumerate(sides):
            study.vote(judge, pair, dict.fromkeys(CRITERIA, side))


def write_everything(release):
    files = write_inputs(release)
    sys.path.insert(0, "")
    __import__("shop_style")
    for name, options in RUNS.items():
        train(name, options)
    for name, options in CHECKPOINTS.items():
        interrupted(name, options)
        train("unbroken", options)
        Path("unbroken/model/model.safetensors").rename(f"{name}.safetensors")
        shutil.rmtree("unbroken")
    for name, run, data in [
        ("replies", "default", "test"),
        ("other-replies", "attribute", "test"),
        ("tool-replies", "default", "tools"),
    ]:
        greedy = DECODINGS["greedy"]
        wellspoken.generate(run, f"{data}.jsonl", decoding=greedy, output=f"{name}.jsonl")
    toy.train_personas("personas", files, width=4)
    wellspoken.load_personas("personas").enroll("Di", ["the cat purrs", "we go now"])
    write_votes()
    Path("answers.json").write_text(json.dumps(answers()))
    Path("interface.json").write_text(json.dumps(interface()))


def main(release, archive):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_everything(release)
        relocate(Path(), str(Path.cwd()), "{ROOT}")
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(".", filter=lambda file: None if "__pycache__" in file.name else file)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
