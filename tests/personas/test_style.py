"""The style model, and what it lets a persona model say of speakers whom it never saw."""

import json
import random
import shutil
from math import log

import numpy as np
import pytest
import torch
import toy
from scipy.sparse import csr_matrix
from scipy.stats import norm, poisson

import wellspoken as api
from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.personas.data.snippets import NameMask, Snippet
from wellspoken.personas.recognition import Recognition
from wellspoken.personas.style.model import StyleModel
from wellspoken.personas.style.prototypes import Prototypes
from wellspoken.personas.style.stylometry import FEATURES, count_features, term_columns
from wellspoken.personas.style.training import train_style

# The same words, told apart only by how they are written.
MANNERS = {
    "Loud": lambda line: f"{line.upper()}!!",
    "Unsure": lambda line: f"{line.replace(' ', '... ')}?",
    "Proper": lambda line: f"{line.capitalize()}.",
}
GUESTS = {f"Guest {n}": [f"ahoy{n}", "sir", "madam", f"pardon{n}"] for n in range(12)}


def lines(pet_words, count=8, seed=5):
    draw = random.Random(seed)
    return [toy.line(pet_words, draw) for _ in range(count)]


def prototypes(points, counts, sizes):
    counts = csr_matrix(np.array(counts, np.float32))
    counts.resize(len(sizes), FEATURES)
    return Prototypes(np.array(points, np.float32), counts, np.array(sizes, np.float32))


@pytest.fixture
def own_copy(toy_personas, tmp_path):
    return shutil.copytree(toy_personas, tmp_path / "copy")


def test_the_ratios_are_those_of_poisson_counts_and_of_gaussian_means():
    style = StyleModel(DEFAULT_VECTORS, 1).requires_grad_(False)
    style.fit_background(
        prototypes([[0]], [[29.5, 69.5]], [10])
    )  # Rates of 0.3 and 0.7, once smoothed.
    profile = style.profile(prototypes([[50.0]], [[12, 8]], [100]))
    ((by_stylometry,), (by_embedding,)) = style.log_ratios(
        profile, prototypes([[8.0]], [[4, 1]], [16])
    )[0]

    background = np.array([0.3, 0.7])
    own = background * (np.array([12, 8]) + 4) / (20 * background + 4)
    nats = poisson.logpmf([4, 1], 5 * own) - poisson.logpmf([4, 1], 5 * background)
    assert by_stylometry == pytest.approx(0.05 * nats.sum(), rel=1e-4)
    variance = 1 / (1 / 0.006 + 100)
    theirs, anyones = (
        norm(50 * variance, (variance + 1 / 16) ** 0.5),
        norm(0, (0.006 + 1 / 16) ** 0.5),
    )
    assert by_embedding == pytest.approx(0.25 * log(theirs.pdf(0.5) / anyones.pdf(0.5)), rel=1e-4)


def test_a_transcribers_quotes_and_dots_are_no_part_of_style():
    assert (count_features(["It’s “so”…"]) != count_features(['It\'s "so"...'])).nnz == 0
    assert (count_features(["so"]) != count_features(["SO"])).nnz > 0


def test_a_word_and_a_pair_of_words_are_looked_up_where_they_are_counted():
    counts = count_features(["oh my god"]).toarray()[0]
    assert counts[term_columns(["my", "my god", "god my"])].tolist() == [1, 1, 0]


def test_names_are_masked_but_not_the_same_words_in_lower_case():
    assert NameMask(["ada lane", "man"]).spoken_names("Ada, man!") == "Someone, man!"


def test_episodes_teach_what_carries_over_to_other_speakers(toy_files):
    def voice(number):
        """Only one line in four gives the speaker away."""
        return [f"pet{number}", "well", "so", "then"]

    script = [Snippet(line, speaker=f"{n}") for n in range(9) for line in lines(voice(n), 200, n)]
    trained = train_style(script, str(toy_files.vectors), seed=0)
    untrained = StyleModel(str(toy_files.vectors), 0)
    untrained.counts, untrained.lines = trained.counts, trained.lines

    def surprise(style):
        def bags(size, seed):
            said = [line for n in range(20, 26) for line in lines(voice(n), size, seed + n)]
            return style.prototypes(said).summed(
                [range(n * size, (n + 1) * size) for n in range(6)]
            )

        ratios = style.log_ratios(style.profile(bags(64, 0)), bags(16, 100)).sum(1)
        return torch.nn.functional.cross_entropy(ratios, torch.arange(6))

    assert surprise(trained) < 0.8 * surprise(untrained)


def test_with_the_pretrained_weights_a_habit_counts_for_more_than_a_topic():
    given = ["i dont know... the printer driver wont load", "I don't know. My wireless card fails."]
    asked = [
        "i dont get it... my wireless card is dead",
        "I don't get it. The printer driver hangs.",
    ]

    def lead_of_the_right_author(style):
        profile = style.profile(style.prototypes(given))
        ratios = style.log_ratios(profile, style.prototypes(asked))[:, 0]
        return float(2 * ratios.trace() - ratios.sum())

    pretrained = StyleModel.pretrained("", 0).requires_grad_(False)
    pretrained.fit_background(pretrained.prototypes([*given, *asked, *lines(["well"], 200)]))
    lead = lead_of_the_right_author(pretrained)
    pretrained.of_feature.zero_()
    assert lead > 0 > lead_of_the_right_author(pretrained)


def test_a_whole_cast_of_another_play_is_enrolled_and_told_apart_by_manner(
    wellspoken, own_copy, tmp_path
):
    rows = [
        {"conversation_id": 0, "speaker": name, "text": manner(line)}
        for line in lines(["well"], 12)
        for name, manner in (MANNERS | {"ADA": str}).items()
    ]
    play = toy.write(tmp_path / "new.jsonl", [*rows, rows[0] | {"speaker": "Extra"}])
    code, _, notes = wellspoken("persona", "enroll", own_copy, "--data", play)
    assert code == 0 and "knows: 'ADA'" in notes and "8 lines: 'Extra'" in notes
    personas = api.load_personas(own_copy)
    assert personas.labels[3:] == list(MANNERS)
    for name, manner in MANNERS.items():
        assert personas.identify(map(manner, lines(["well"], seed=6)))["answer"] == name
    assert personas.identify(lines(toy.VOICES["Ada"]))["answer"] == "Ada"

    assert "nobody new" in wellspoken("persona", "enroll", own_copy, "--data", play)[2]
    with pytest.raises(api.InputError, match="was trained on"):
        personas.enroll_cast(play, speakers=["extra", "ada"])
    assert api.load_personas(own_copy).labels == personas.labels
    assert wellspoken("persona", "enroll", own_copy, "--data", play, "--speaker", "extra")[0] == 0
    assert api.load_personas(own_copy).labels[-1] == "Extra"
    assert "NAME" in wellspoken("persona", "enroll", own_copy)[2]


@pytest.mark.parametrize("guests", [{}, GUESTS])
def test_a_stranger_is_none_of_these(wellspoken, toy_files, tmp_path, guests):
    script = toy.script(30) + [
        row | {"conversation_id": 99} for row in toy.script(10 * bool(guests), voices=guests)
    ]
    folder = toy.train_personas(tmp_path / "m", toy_files, script, speakers=list(toy.VOICES))
    personas, strange = api.load_personas(folder), lines(["sir", "madam", "ahoy"], 16)
    found = personas.identify(strange)
    assert found["answer"] is None and sum(found["labels"].values()) == pytest.approx(1)
    assert personas.identify(lines(toy.VOICES["Bo"]))["none_of_these"] < 0.2
    shown = wellspoken("persona", "identify", folder, *strange)[1]
    assert shown.index("None of these") < min(map(shown.index, toy.VOICES))
    scales = json.loads((folder / "persona.json").read_text())["calibrations"]["stranger"]["scales"]
    assert (scales[1] > 0) == bool(guests)


def test_the_style_embedding_puts_a_new_speakers_lines_together(toy_files, toy_personas, tmp_path):
    options = {"vectors": DEFAULT_VECTORS, "epochs": 1, "streams": ["own"]}
    personas = api.load_personas(toy.train_personas(tmp_path / "m", toy_files, **options))
    voices = [["arr", "matey"], ["invoice", "budget"]]
    first, again, other = (
        personas.embed_style(lines(voices[voice], seed=seed))
        for voice, seed in [(0, 1), (0, 2), (1, 1)]
    )
    assert np.linalg.norm(first - again) < np.linalg.norm(first - other)
    with pytest.raises(api.InputError, match="no style embedding"):
        api.load_personas(toy_personas).embed_style("hello")


def test_recognition_is_of_eight_lines_and_a_caricature_makes_up_for_nobody():
    # The first speaker is plain from any line. The second is from 5 of 8, each right half the time.
    logs = np.array([[90, 0]] * 2 + [[0, 1], [1.01, 0]] * 50)
    found = Recognition.of(logs, np.array([0] * 2 + [1] * 100))
    assert found.rate == pytest.approx((1 + 93 / 256) / 2, abs=0.04) and 0 < found.error < 0.1
