"""Scripts and trope quotes as the tables that `wellspoken persona` reads, and IRC's authors."""

import csv
import gzip
import json
import random
from collections import defaultdict
from itertools import chain

LEADS = ["Rachel Green", "Ross Geller", "Chandler Bing"]
LEADS += ["Monica Geller", "Joey Tribbiani", "Phoebe Buffay"]
SEASONS = {"train": range(1, 9), "validation": [9], "test": [10]}

_FEW_LINES = {"train": 16, "validation": 16, "test": 32}
_MANY_LABELS = 100
IRC_LINES, _IRC_AUTHORS = 16, 100
_IRC_BAG, _IRC_MOST = 8, {"validation": 8, "test": 16, "train": 32}  # lines


def write_all(data, work):
    if not (work / "irc-days" / "test.csv").exists():
        write_friends(data, work / "friends")
        write_tropes(data / "personas", work)
        write_few_lines(data, work / "few-lines")
        write_irc(data, work / "irc-days")


def rows_of(data, show):
    with gzip.open(data / "personas" / f"{show}.csv.gz", "rt", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def irc_authors(data):
    """Each split's authors, each as their lines by day. Held-out ones wrote much on two days."""
    days = defaultdict(lambda: defaultdict(list))
    for row in rows_of(data, "ubuntu_irc"):
        if text := row["text"].strip():
            days[row["speaker"]][row["scene"][:10]].append(text)
    authors = {name: list(own.values()) for name, own in days.items()}
    busy = sorted(n for n, own in authors.items() if sum(len(d) >= IRC_LINES for d in own) > 1)
    random.Random(0).shuffle(busy)
    held_out = {
        split: {name: authors.pop(name) for name in busy[place * _IRC_AUTHORS :][:_IRC_AUTHORS]}
        for place, split in enumerate(["test", "validation"])
    }
    return held_out | {"train": authors}


def write_friends(data, folder):
    rows = rows_of(data, "friends")
    for split, seasons in SEASONS.items():
        lines = [
            ("{season}-{episode}-{scene}".format(**row), row["speaker"], row["text"])
            for row in rows
            if int(row["season"]) in seasons
        ]
        _write_lines(folder / f"{split}.csv", lines)


def write_few_lines(data, folder):
    """South Park's busiest speakers, each with a few lines from each third of their own."""
    spoken, draw = defaultdict(list), random.Random(0)
    for row in rows_of(data, "south_park"):
        spoken[row["speaker"]].append(row["text"])
    busiest = sorted(spoken.keys() - {"Narrator"}, key=lambda name: (-len(spoken[name]), name))
    for third, (split, count) in enumerate(_FEW_LINES.items()):
        lines = []
        for name in busiest[:_MANY_LABELS]:
            size = len(spoken[name]) // 3
            own = spoken[name][third * size : (third + 1) * size]
            lines += [(name, name, text) for text in draw.sample(own, min(count, size))]
        _write_lines(folder / f"{split}.csv", lines)


def write_irc(data, folder):
    """The authors who have a bag of lines for each split, from days that no other split has."""
    splits, draw = {split: [] for split in _IRC_MOST}, random.Random(0)
    for name, days in chain.from_iterable(map(dict.items, irc_authors(data).values())):
        own = {split: [] for split in _IRC_MOST}
        for day in sorted(days, key=len):
            own[next((s for s in own if len(own[s]) < _IRC_BAG), "train")] += day
        if len(own["train"]) >= _IRC_BAG:
            for split, lines in own.items():
                kept = draw.sample(lines, min(len(lines), _IRC_MOST[split]))
                splits[split] += [(name, name, text) for text in kept]
    for split, lines in splits.items():
        _write_lines(folder / f"{split}.csv", lines)


def write_tropes(data, work):
    """A character takes the first of their tropes. Their quotes have no scenes."""
    records = map(json.loads, (data / "trope_quotes.jsonl").read_text().splitlines())
    characters = [each for each in records if each["lines"]]
    described = json.loads((data / "trope_descriptions.json").read_text())
    for each in characters:
        each["film"], each["trope"] = each["movies"][0], each["tropes"][0]
        each["speaker"] = f"{each['character']} / {each['film']}"
    characters = list({each["speaker"]: each for each in characters}.values())
    cast = [
        (c["speaker"], c["trope"], c["film"], described.get(c["trope"], {}).get("description", ""))
        for c in characters
    ]
    _write(work / "tropes.csv", ["speaker", "label", "film", "description"], cast)

    films = sorted({each["film"] for each in characters})
    random.Random(0).shuffle(films)
    film_place = {film: index / len(films) for index, film in enumerate(films)}
    for name, borders in {"tropes-by-line": (0.7, 0.85), "tropes-by-film": (0.65, 0.8)}.items():
        splits = {split: [] for split in SEASONS}
        for each in characters:
            for index, line in enumerate(each["lines"]):
                by_line = name == "tropes-by-line"
                place = index / len(each["lines"]) if by_line else film_place[each["film"]]
                split = list(splits)[sum(place >= border for border in borders)]
                splits[split].append((each["speaker"], each["speaker"], line))
        for split, lines in splits.items():
            _write_lines(work / name / f"{split}.csv", lines)
            if name == "tropes-by-line":
                label = {speaker: trope for speaker, trope, _, text in cast if text}
                _write_lines(work / "described" / f"{split}.csv", _described(lines, label, split))


def _described(lines, label, split):
    """Only the tropes that have a description, and few training lines of each character."""
    spoken, draw = defaultdict(list), random.Random(0)
    for line in lines:
        if line[1] in label:
            spoken[line[1]].append(line)
    most = 8 if split == "train" else 16
    return [line for own in spoken.values() for line in draw.sample(own, min(most, len(own)))]


def _write_lines(path, lines):
    _write(path, ["conversation_id", "speaker", "text"], lines)


def _write(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
