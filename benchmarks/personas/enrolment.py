"""Speakers whom a model never heard, enrolled from a few lines and named from others."""

import random
from collections import Counter, defaultdict
from dataclasses import replace

import corpora
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from wellspoken.personas.data.bags import alone, by_speaker, make_bags, own_text
from wellspoken.personas.data.snippets import NameMask, Snippet, lone_snippets, read_snippets

# The five busiest after the leads, and the next five.
MINOR = {
    "test": [
        "Richard Burke",
        "Carol Willick",
        "Janice Litman Goralnik",
        "Emily Waltham",
        "Judy Geller",
    ],
    "validation": ["Frank Buffay Jr.", "Tag Jones", "Gunther", "Jack Geller", "Paul Stevens"],
}
# Which of each show's speakers, from the busiest down.
SHOWS = {
    "test": {"big_bang_theory": slice(10), "south_park": slice(10)},
    "validation": {"south_park": slice(10, 20)},
}
MINOR_LINES, MINOR_ASKED, MINOR_DRAWS = 16, 8, 10
IRC_DRAWS = 10
SHOW_LINES, SHOW_ASKED, SHOW_QUESTIONS, SHOW_DRAWS = 64, 16, 10, 20


def minor(trained, data, split):
    """For each draw of the enrolled lines, the share of bags that are placed right."""
    lines, names = by_speaker(alone(read_snippets(data / "train.csv"))), MINOR[split]
    later = read_snippets(data / f"{split}.csv")
    in_scene = make_bags([s for s in later if s.speaker in corpora.LEADS], MINOR_ASKED)
    leads = {"leads": in_scene, "leads_alone": list(map(alone, in_scene))}
    scores = defaultdict(list)
    before = {f"{name}_before": _right(trained, bags) for name, bags in leads.items()}
    strangers = make_bags([line for name in names for line in lines[name]], MINOR_ASKED)
    before["strangers_refused"] = _refused(trained, strangers)
    before["leads_refused"] = _refused(trained, leads["leads_alone"])
    for seed in range(MINOR_DRAWS):
        given, asked = _from_other_scenes(lines, names, random.Random(seed))
        model = _enrolled(trained, given)
        scores["among_eleven"].append(_right(model, asked))
        scores["confidence"].append(model.probabilities(asked).max(1).mean())
        scores["among_five"].append(_right(model, asked, enrolled_only=True))
        scores["baseline_among_five"].append(_nearest_centroid(given, asked))
        for name, bags in leads.items():
            scores[name].append(_right(model, bags))
    return {"characters": names} | before | _summarised(scores)


def other_show(trained, rows, ranks):
    """Enrolled from the first half of the show, and asked about from the second."""
    halves = [_lines(half) for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :])]
    fewer = Counter({name: min(len(half[name]) for half in halves) for name in list(halves[0])})
    names = [name for name, count in fewer.most_common()[ranks] if count >= SHOW_LINES]
    mask, scores = NameMask(name.casefold() for name in fewer), defaultdict(list)

    def masked(bags):
        return [[line._replace(own=mask.spoken_names(line.own)) for line in bag] for bag in bags]

    for seed in range(SHOW_DRAWS):
        draw = random.Random(seed)
        given = [draw.sample(halves[0][name], SHOW_LINES) for name in names]
        asked = [draw.sample(halves[1][name], SHOW_ASKED) for name in names * SHOW_QUESTIONS]
        model = _enrolled(trained, given)
        scores["among_enrolled"].append(_right(model, asked, enrolled_only=True))
        scores["beside_the_leads"].append(_right(model, asked))
        scores["confidence"].append(model.probabilities(asked).max(1).mean())
        scores["baseline"].append(_nearest_centroid(given, asked))
        given, asked = masked(given), masked(asked)
        scores["without_names"].append(_right(_enrolled(trained, given), asked, enrolled_only=True))
        scores["baseline_without_names"].append(_nearest_centroid(given, asked))
    return {"characters": names} | _summarised(scores)


def another_day(trained, authors):
    """Each IRC author is enrolled from lines of one day, and named from as many of another."""
    scores, size = defaultdict(list), corpora.IRC_LINES
    for seed in range(IRC_DRAWS):
        draw, given, asked = random.Random(seed), [], []
        for name, days in authors.items():
            two = draw.sample([day for day in days if len(day) >= size], 2)
            for bags, day in zip((given, asked), two, strict=True):
                bags.append([Snippet(line, speaker=name) for line in draw.sample(day, size)])
        scores["among_enrolled"].append(
            _right(_enrolled(trained, given), asked, enrolled_only=True)
        )
        scores["by_stylometry"].append(_by_stylometry(trained.matcher, given, asked))
        scores["baseline"].append(_nearest_centroid(given, asked))
    return _summarised(scores)


def _by_stylometry(matcher, given, asked):
    style = matcher.scorer.style
    ratios = style.log_ratios(style.profile(matcher.prototypes(given)), matcher.prototypes(asked))
    return np.mean(ratios[:, 0].argmax(1).numpy() == np.arange(len(given)))


def _lines(rows):
    lines = defaultdict(list)
    for row in rows:
        lines[row["speaker"]] += [
            Snippet(line.own, speaker=row["speaker"]) for line in lone_snippets([row["text"]])
        ]
    return lines


def _from_other_scenes(lines, names, draw):
    given, asked = [], []
    for name in names:
        scenes = sorted({snippet.conversation for snippet in lines[name]})
        draw.shuffle(scenes)
        counts, first = Counter(snippet.conversation for snippet in lines[name]), set()
        while len(first) < len(counts) // 2 or sum(counts[each] for each in first) < MINOR_LINES:
            first.add(scenes.pop())
        given.append(draw.sample([s for s in lines[name] if s.conversation in first], MINOR_LINES))
        asked += make_bags([s for s in lines[name] if s.conversation not in first], MINOR_ASKED)
    return given, asked


def _enrolled(model, bags):
    """As `enroll` does, but in memory."""
    names = [bag[0].speaker for bag in bags]
    return replace(model, index=model.index.enrolled(names, model.matcher.prototypes(bags)))


def _right(model, bags, enrolled_only=False):
    first = model.index.trained if enrolled_only else 0
    chosen = first + model.probabilities(bags)[:, first:].argmax(1)
    return float(np.mean(chosen == [model.known(bag[0].speaker) for bag in bags]))


def _refused(model, bags):
    shares, none = model.matcher.match(model.index, bags)
    return float(np.mean(none > (1 - none) * shares.max(1)))


def _nearest_centroid(given, asked):
    """TF-IDF of runs of 2 to 4 characters, by cosine about the centroids' mean."""
    tfidf = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), lowercase=False, sublinear_tf=True)
    centroids = tfidf.fit_transform(map(own_text, given)).toarray()
    points, centre = tfidf.transform(map(own_text, asked)).toarray(), centroids.mean(0)
    nearest = (normalize(points - centre) @ normalize(centroids - centre).T).argmax(1)
    return np.mean(
        [given[n][0].speaker == bag[0].speaker for n, bag in zip(nearest, asked, strict=True)]
    )


def _summarised(scores):
    """The mean over draws, and its standard error."""
    return {
        name: [round(np.mean(each), 4), round(np.std(each, ddof=1) / len(each) ** 0.5, 4)]
        for name, each in scores.items()
    }
