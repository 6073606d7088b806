"""Five minor characters, enrolled from 16 lines each, against the nearest TF-IDF centroid."""

import random
import shutil
import tempfile
from collections import Counter, defaultdict

import corpora
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import wellspoken
from wellspoken.personas.bags import alone, by_speaker, deal
from wellspoken.personas.snippets import read_snippets

LINES, DRAWS = 16, 10


def measure_enrolment(folder, data):
    """The share of bags of 8 lines that are placed right, for each draw of the 16 lines."""
    everyone = alone(read_snippets(data / "train.csv"))
    lines = by_speaker(everyone)
    counts = Counter({name: len(own) for name, own in lines.items() if name[0] != "#"})
    minor = [name for name, _ in counts.most_common(11) if name not in corpora.LEADS]
    tfidf = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(s.own for s in everyone)
    leads = deal(
        [s for s in alone(read_snippets(data / "test.csv")) if s.speaker in corpora.LEADS], 8
    )

    def centroids(bags):
        return normalize(np.vstack([tfidf.transform(s.own for s in bag).mean(0).A for bag in bags]))

    scores = defaultdict(list)
    for seed in range(DRAWS):
        given, asked = _apart(lines, minor, random.Random(seed))
        with tempfile.TemporaryDirectory() as scratch:
            personas = wellspoken.load_personas(shutil.copytree(folder, f"{scratch}/model"))
            for name, bag in zip(minor, given, strict=True):
                personas.enroll(name, bag)
        truth = np.array([minor.index(bag[0].speaker) for bag in asked])
        ours, trained = personas._model.probabilities(asked), len(corpora.LEADS)
        scores["among_five"].append(np.mean(ours[:, trained:].argmax(1) == truth))
        scores["among_eleven"].append(np.mean(ours.argmax(1) == truth + trained))
        nearest = (centroids(asked) @ centroids(given).T).argmax(1)
        scores["centroid_among_five"].append(np.mean(nearest == truth))
        lost = personas._model.probabilities(leads).argmax(1) >= trained
        scores["leads_taken_for_enrolled"].append(lost.mean())
    return {"characters": minor, **scores}


def _apart(lines, names, draw):
    """Lines to enroll from, and bags to ask about from other scenes."""
    given, asked = [], []
    for name in names:
        scenes = sorted({snippet.conversation for snippet in lines[name]})
        first = set(draw.sample(scenes, len(scenes) // 2))
        given.append(draw.sample([s for s in lines[name] if s.conversation in first], LINES))
        asked += deal([s for s in lines[name] if s.conversation not in first], 8)
    return given, asked
