import numpy as np
import pytest

from wellspoken.cli.tables import scores_table, show
from wellspoken.errors import InputError
from wellspoken.generation.reply import Reply
from wellspoken.metrics.bootstrap import paired_bootstrap
from wellspoken.metrics.counts import mean
from wellspoken.metrics.diversity import Distinct
from wellspoken.metrics.evaluator import ScoredReplies


def measured(count, seen=(), **measures):
    replies = tuple(Reply((f"prompt {row}",), "", "") for row in range(count))
    return ScoredReplies(replies, np.isin(np.arange(count), seen), measures)


def test_the_interval_of_a_mean_is_the_paired_normal_one():
    random = np.random.default_rng(0)
    baseline = random.normal(100, 10, size=400)
    gain = random.normal(1, 1, size=400)
    result = paired_bootstrap(
        measured(400, length=mean(baseline + gain)), measured(400, length=mean(baseline))
    )["length"]
    margin = 1.96 * gain.std() / 20
    assert result.difference == pytest.approx(
        gain.mean() + np.array([0, -margin, margin]), abs=0.02
    )
    assert result.ratio.estimate == pytest.approx(1 + gain.mean() / baseline.mean())


def test_only_unseen_prompts_are_resampled_on_request():
    system, baseline = (measured(3, [0], length=mean(v)) for v in ([90, 4, 4], [1, 2, 2]))
    assert paired_bootstrap(system, baseline, unseen=True)["length"].ratio == (2, 2, 2)


def test_there_is_no_ratio_to_a_baseline_that_can_be_zero():
    system, baseline = (measured(3, echo=mean(values)) for values in ([1, 2, 3], [0, 0, 1]))
    assert paired_bootstrap(system, baseline)["echo"].ratio is None


def test_intervals_for_pooled_distinct_are_centred_and_cover_the_truth():
    random = np.random.default_rng(0)

    def system(exponent):
        texts = [" ".join(map(str, random.zipf(exponent, 6))) for _ in range(100)]
        return measured(100, dist_2=Distinct(texts, 2))

    gaps = [
        paired_bootstrap(system(1.5), system(2.5), resamples=200)["dist_2"].difference
        for _ in range(100)
    ]
    estimates, lows, highs = np.array(gaps).T
    truth = estimates.mean()
    assert np.mean((lows < truth) & (truth < highs)) >= 0.9
    assert np.mean(lows + highs) / 2 == pytest.approx(truth, abs=0.1)
    assert np.mean(highs - lows) < 1.5 * 2 * 1.96 * estimates.std()


def test_a_system_does_not_differ_from_itself_on_any_metric(sample_evaluator, answer_sample):
    scored = sample_evaluator.score(answer_sample(lambda exchange: exchange.context[-1]))
    result = paired_bootstrap(scored, scored, resamples=20)
    assert {name: gap.difference for name, gap in result.items()} == dict.fromkeys(
        scored.measures, (0, 0, 0)
    )


def test_less_text_does_not_win_unnoticed(sample_evaluator, answer_sample, capsys):
    full = answer_sample(lambda exchange: exchange.reply)
    clipped = answer_sample(lambda exchange: " ".join(exchange.reply.split()[:3]))
    scored = {"full": full, "clipped": clipped, "fewer": full[:5]}
    scored = {name: sample_evaluator.score(replies) for name, replies in scored.items()}
    full, clipped, fewer = map(sample_evaluator.report, scored.values())
    assert min(clipped["dist_1"], fewer["dist_1"]) > full["dist_1"]

    with pytest.raises(InputError, match="same prompts"):
        paired_bootstrap(scored["fewer"], scored["full"])

    show(scores_table(clipped | dict.fromkeys(["would_send", "human_would_send"]), "clipped"))
    lines = capsys.readouterr().out.splitlines()
    at = next(number for number, line in enumerate(lines) if "Dist-2" in line)
    assert f"{clipped['adjusted_distinct']:.2f}" in lines[at + 1]
    assert f"{clipped['length']:.2f}" in lines[at + 2]
