import numpy as np
import pytest
from scipy import stats

import aixi
from aixi.experiments.aggregates import (
    estimate_improvement_probability,
    estimate_interquartile_mean,
)
from aixi.formats.latex import escape_latex


def test_interquartile_mean_matches_scipy_stratified_bootstrap():
    rng = np.random.default_rng(1)
    scores = [rng.normal(mean, 1, count) for mean, count in [(0, 9), (1, 10), (30, 4), (2, 12)]]

    def compute_iqm(*samples, axis=-1):
        return stats.trim_mean(np.concatenate(samples, axis=axis), 0.25, axis=axis)

    expected = stats.bootstrap(scores, compute_iqm, method="percentile", rng=rng)
    actual = estimate_interquartile_mean(scores)
    assert actual.value == pytest.approx(compute_iqm(*scores))
    assert actual[1:] == pytest.approx(tuple(expected.confidence_interval), abs=0.05)
    assert estimate_interquartile_mean([np.ones(1), np.zeros(1)]) == (0.5, None, None)


def test_improvement_probability_matches_mann_whitney():
    rng = np.random.default_rng(2)
    xs, ys = (
        [rng.integers(4, size=n).astype(float) for n in counts] for counts in [(5, 8), (7, 3)]
    )
    pairs = zip(xs, ys, strict=True)
    expected = np.mean([stats.mannwhitneyu(x, y).statistic / (len(x) * len(y)) for x, y in pairs])
    actual = estimate_improvement_probability(xs, ys)
    assert actual.lower < actual.value == pytest.approx(expected)
    assert actual.value < actual.upper
    assert estimate_improvement_probability([x + 9 for x in xs], ys) == (1, 1, 1)


def test_comparison_aggregates_normalized_scores():
    agents = {"Q_1 & co": "q-lambda(initial=30)", "random": "random", "bad": "q-lambda(alpha=9)"}
    environments = ["bandit(arms=[0, 1], score_range=[-1, 1])", "bandit(arms=[0, 0, 0, 1])"]
    results = aixi.compare(agents, environments, 3, 600, workers=1)
    expected = [(row["final_reward"] + 1) / 2 for row in results.runs[:3]]
    first, second = results.normalized_scores["Q_1 & co"].values()
    assert (first.tolist(), second.max()) == (pytest.approx(expected), 1)
    assert [row["agent"] for row in results.aggregate] == ["Q_1 & co", "random"]
    assert results.aggregate[0]["lower"] > results.aggregate[1]["upper"]
    assert results.to_frame("improvements")["probability"].tolist() == [1, 0]
    assert "P(Q_1 & co > agent)" in str(results)
    assert r"P(Q\_1 \& co \textgreater{} agent)" in results.to_latex()


def test_escape_latex_leaves_no_markup():
    assert escape_latex(r"\input{a}#~") == r"\textbackslash{}input\{a\}\#\textasciitilde{}"
    assert escape_latex("[1] Σ\n") == r"{}[1] $\Sigma$\textbackslash{}n"
