"""Training, replying and scoring, as each becomes possible. What is finished is skipped."""

import argparse
import json
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from multiprocessing import get_context
from pathlib import Path

from systems import Place, score, train_and_reply


def shared_arguments(description, work="runs/quality"):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", metavar="SYSTEM")
    parser.add_argument("--work", type=Path, default=Path(work))
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--vectors", metavar="FILE", help="word vectors to train with")
    parser.add_argument("--precision", default="auto", help="as in the rows to be compared with")
    parser.add_argument("--unscored", action="store_true", help="train and reply, and no more")
    return parser


def place_of(options):
    return Place(options.data, options.work, options.vectors, options.precision)


def complete(systems, place, options):
    """Append each missing score to the work folder's results. Exits if any stays missing."""
    (place.work / "replies").mkdir(parents=True, exist_ok=True)
    scored = place.results()
    asked = [each for each in systems if each.name in (options.only or [each.name])]
    unscored = [t for system in asked for t in system.trials() if t.key not in scored]
    untrained = _needed(systems, [trial.system for trial in unscored], place)
    with (
        ProcessPoolExecutor(options.workers, get_context("spawn")) as trainers,
        ProcessPoolExecutor(max(options.workers // 3, 1), get_context("spawn")) as scorers,
    ):
        _work(untrained, [] if options.unscored else list(unscored), place, trainers, scorers)
    if missing := {trial.key for trial in unscored} - place.results().keys():
        raise SystemExit(f"Not scored yet: {sorted(missing)}")


def _work(untrained, unscored, place, trainers, scorers):
    running = {}
    while True:
        for system in [each for each in untrained if place.can_train(each)]:
            untrained.remove(system)
            running[trainers.submit(train_and_reply, system, place)] = system.name
        for trial in [each for each in unscored if place.can_score(each)]:
            unscored.remove(trial)
            running[scorers.submit(score, trial, place)] = trial.key
        if not running:
            break
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            name = running.pop(future)
            print(name, repr(future.exception() or "done"), flush=True)
            if not future.exception() and future.result():
                with place.results_file.open("a") as file:
                    print(json.dumps(future.result()), file=file)


def _needed(systems, wanted, place):
    """The `wanted` systems, with any untrained ones that they start from or are compared with."""
    names = {each.name for each in wanted}
    for system in reversed(systems):
        if system.name in names:
            names |= {n for n in (system.start, system.against) if n and not place.is_trained(n)}
    return [system for system in systems if system.name in names]
