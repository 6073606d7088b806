"""A system is a training recipe; a trial is one way of decoding it, on one split."""

import json
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

FLUENCY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHECKPOINT_VALIDATION = 60  # conversations
COMPARED = ["dist_2", "chrf", "similarity", "bleu", "repeats", "echo", "length", "perplexity"]
COMPARED += ["specificity", "repetitiveness", "relatedness", "informativeness"]
RECIPES = Path(__file__).parents[2] / "recipes"

FILES = {
    "dailydialog": "dialogues_{}.txt",
    "personachat": {
        "train": "train_partial_self_original_no_cands.txt",
        "validation": "valid_self_original_no_cands.txt",
        "test": "test_self_original_no_cands.txt",
    },
}
# After a corpus's name: no personas, which would fill a short context, so both speakers can train.
TURNS_ONLY = "-turns"


@dataclass(frozen=True)
class System:
    """`recipe["model"]` may be "@name" to start from another system. No recipe reuses `name`'s."""

    name: str
    recipe: dict | None
    corpus: str = "dailydialog"
    validation: list[dict] = field(default_factory=lambda: [{}])
    test: list[dict] = field(default_factory=list)
    against: str | None = None  # The system whose greedy replies give paired intervals.
    fluency: bool = False
    served: bool = False  # Check some of its test replies against `transformers` alone.
    conversations: int | None = None  # An evenly spaced subset to train on.
    sample: int | None = None  # Trains on so many of them, but is scored as one that knows all.
    validation_prompts: int | None = 600
    test_prompts: int | None = None
    judged: int = 0  # How many replies of each trial the judge reads.
    says: str | None = None  # One reply for every prompt, in place of a model.

    @property
    def start(self):
        if self.says:
            return None
        model = self.recipe["model"] if self.recipe else f"@{self.name}"
        return model[1:] if model.startswith("@") else None

    def trials(self):
        splits = {"validation": self.validation, "test": self.test}
        return [Trial(self, split, each) for split in splits for each in splits[split]]


@dataclass(frozen=True)
class Trial:
    system: System
    split: str
    decoding: dict

    @property
    def key(self):
        return " ".join(
            [self.system.name, self.split, *(f"{k}={v}" for k, v in self.decoding.items())]
        )

    @property
    def baseline(self):
        if self.system.against:
            return Trial(System(self.system.against, None, self.system.corpus), self.split, {})
        return None

    @property
    def prompts(self):
        return self.system.test_prompts if self.split == "test" else self.system.validation_prompts


@dataclass(frozen=True)
class Place:
    data: Path
    work: Path
    vectors: str | None = None  # For training, in place of the default.
    precision: str = "auto"

    def file(self, corpus, split):
        names = FILES[corpus]
        return (
            self.data / corpus / (names.format(split) if isinstance(names, str) else names[split])
        )

    def conversations(self, corpus, split):
        return _read(self.file(corpus.removesuffix(TURNS_ONLY), split), corpus, split)

    def training(self, corpus, count):
        chats = self.conversations(corpus, "train")
        step = max(len(chats) // (count or len(chats)), 1)
        return chats[step - 1 :: step][:count]

    def run(self, name):
        return self.work / name

    def replies(self, trial):
        return self.work / "replies" / f"{trial.key}.jsonl"

    @property
    def results_file(self):
        return self.work / "results.jsonl"

    def results(self):
        lines = self.results_file.read_text().splitlines() if self.results_file.exists() else []
        return {result["key"]: result for result in map(json.loads, lines)}

    def results_by_system(self):
        """For systems that have one trial each."""
        return {result["system"]: result for result in self.results().values()}

    def is_trained(self, name):
        return (self.run(name) / "model").exists()

    def can_train(self, system):
        return not system.start or self.is_trained(system.start)

    def can_score(self, trial):
        return all(self.replies(each).exists() for each in (trial, trial.baseline) if each)


@cache
def _read(file, corpus, split):
    from wellspoken.data import Conversation, read_corpus

    chats = read_corpus(file).conversations
    if not corpus.endswith(TURNS_ONLY):
        return chats
    turns = (tuple(turn for turn in chat.turns if turn.is_spoken) for chat in chats)
    return [Conversation(each, both_sides=split == "train") for each in turns]


def train_and_reply(system, place):
    import torch

    import wellspoken
    from wellspoken.cli.process import tune_for_models
    from wellspoken.models.hardware import dtype_of

    if system.says:
        _reply_constantly(system, place)
        return
    tune_for_models()
    run, valid = place.run(system.name), place.conversations(system.corpus, "validation")
    if system.recipe and not place.is_trained(system.name):
        recipe, started = dict(system.recipe), time.process_time()
        if system.start:
            recipe["model"] = place.run(system.start)
        if "config" in recipe:
            recipe["config"] = RECIPES / recipe["config"]
        data = place.training(system.corpus, system.sample or system.conversations)
        checks = valid[:CHECKPOINT_VALIDATION]
        recipe = {"vectors": place.vectors, "precision": place.precision} | recipe
        wellspoken.train(data, out=run, valid=checks, resume=True, redact=False, **recipe)
        notes = {"cpu_seconds": time.process_time() - started, "recipe": system.recipe}
        notes["precision"] = str(dtype_of(recipe["precision"])).removeprefix("torch.")
        (run / "benchmark.json").write_text(json.dumps(notes))
    model = wellspoken.load(run)
    for trial in system.trials():
        if not place.replies(trial).exists():
            wellspoken.generate(
                model,
                place.conversations(system.corpus, trial.split),
                limit=trial.prompts,
                decoding=wellspoken.Decoding(**trial.decoding),
                output=place.replies(trial),
            )
    torch.cuda.empty_cache()


def _reply_constantly(system, place):
    from wellspoken.data import pairs_of
    from wellspoken.generation.replies_file import write_replies
    from wellspoken.generation.reply import Reply

    for trial in system.trials():
        pairs = pairs_of(place.conversations(system.corpus, trial.split))
        replies = (Reply(pair.exchange.context, pair.reply, system.says) for pair in pairs)
        write_replies(replies, place.replies(trial))


@cache
def _evaluator(place, corpus, count, fluency):
    from wellspoken.metrics.evaluator import Evaluator

    return Evaluator(
        place.training(corpus, count), fluency_model=FLUENCY_MODEL if fluency else None
    )


@cache
def _judge(place, corpus):
    from wellspoken.judges.local import LocalJudge

    return LocalJudge(place.conversations(corpus, "train"))


@cache
def _scored(evaluator, replies):
    from wellspoken.generation.replies_file import read_replies

    return evaluator.score(read_replies(replies))


def score(trial, place):
    from judging import judged
    from served import differences, sample_of

    from wellspoken.metrics.bootstrap import paired_bootstrap

    system, run = trial.system, place.run(trial.system.name)
    evaluator = _evaluator(place, system.corpus, system.conversations, system.fluency)
    scored = _scored(evaluator, place.replies(trial))
    result = {"key": trial.key, "system": system.name, "corpus": system.corpus}
    result |= {"split": trial.split, "decoding": trial.decoding, "scores": evaluator.report(scored)}
    baseline = trial.baseline and _scored(evaluator, place.replies(trial.baseline))
    if system.judged:
        both = scored.replies, baseline and baseline.replies
        result["judge"] = judged(_judge(place, system.corpus), *both, system.judged)
    if baseline:
        metrics = [name for name in COMPARED if name in scored.measures]
        compared = paired_bootstrap(scored, baseline, metrics, unseen=True)
        result["against"] = {"system": system.against} | {
            k: v._asdict() for k, v in compared.items()
        }
    if system.served and trial.split == "test" and not trial.decoding:
        result["served"] = differences(run, sample_of(scored.replies))
    if (run / "benchmark.json").exists():
        result |= json.loads((run / "benchmark.json").read_text())
    result["validations"] = {log.stem: _validations(log) for log in run.glob("logs/*.jsonl")}
    return result


def _validations(log):
    entries = map(json.loads, log.read_text().splitlines())
    return [entry for entry in entries if any(key.startswith("eval_") for key in entry)]
