import itertools
import math

import numpy as np
import pytest

import aixi
from aixi import Interval, Ordered
from aixi.problems.minimization.config import MinimizerConfig


def count_distinct_points(history):
    return len({tuple(point.values()) for point, _ in history})


def test_minimize_solves_additive_function_of_twelve_booleans():
    weights = np.random.default_rng(0).normal(size=12)
    space = {f"s{i}": [False, True] for i in range(12)}
    result = aixi.minimize(lambda **point: weights @ list(point.values()), space, calls=20)
    assert list(result.best_point.values()) == (weights < 0).tolist()
    assert result.best_value == min(value for _, value in result.history)


def test_minimize_accepts_wide_ranges_and_unhashable_values():
    def f(size, layers, rate):
        return (size / 1e6 - 300) ** 2 / 1e4 + len(layers or []) + abs(math.log10(rate) + 2)

    space = {
        "size": range(10**9),
        "layers": [[8], [8, 8], None],
        "rate": Ordered([1e-3, 0.01, 0.1]),
    }
    best = aixi.minimize(f, space, calls=25).best_point
    assert best == {"size": pytest.approx(3e8, rel=0.1), "layers": None, "rate": 0.01}


@pytest.mark.parametrize("f", [lambda a, b: 1.0, lambda a, b: hash((a, len(b))) % 7])
def test_minimize_exhausts_small_space_without_repeats(f):
    history = aixi.minimize(f, {"a": range(6), "b": ["x", "yy", "x", "zzz"]}).history
    assert len(history) == count_distinct_points(history) == 18


def test_explain_does_not_change_seeded_history():
    def f(x, y):
        return math.sin(x) + (y - 4) ** 2

    space = {"x": range(30), "y": range(9)}
    minimizer = aixi.Minimizer(space, calls=10, seed=3)
    while not minimizer.done:
        minimizer.step(f)
        minimizer.explain()
    assert minimizer.history == aixi.minimize(f, space, 10, seed=3).history
    assert minimizer.history != aixi.minimize(f, space, 10, seed=4).history


def test_minimize_records_failures_and_avoids_their_region():
    def f(x, y):
        if x > 19:
            raise RuntimeError("too hot")
        return math.nan if y == 0 else (x - 15) ** 2 + (y - 9) ** 2

    result = aixi.minimize(f, {"x": range(40), "y": range(20)}, calls=30)
    failed = [index for index, trial in enumerate(result.history) if math.isnan(trial.value)]
    assert result.best_point == {"x": 15, "y": 9}
    assert failed == list(result.errors)
    assert "RuntimeError: too hot" in result.errors.values()
    assert sum(index >= 15 for index in failed) <= 4  # Half of all points fail.


def test_minimize_returns_partial_result_on_keyboard_interrupt():
    def f(x):
        observed.append(x)
        if len(observed) == 4:
            raise KeyboardInterrupt
        return x

    observed = []
    result = aixi.minimize(f, {"x": range(99)})
    assert result.interrupted
    assert [value for _, value in result.history] == observed[:3]


def test_minimize_warns_when_every_call_fails():
    with pytest.warns(UserWarning, match="must be a number"):
        assert aixi.minimize(lambda x: "low", {"x": [1, 2]}).best_point is None


def test_minimize_detects_noise_and_returns_posterior_mean():
    def f(x, y):
        return ((x - 60) ** 2 + (y - 30) ** 2) / 1000 + rng.normal(0, 0.5)

    rng = np.random.default_rng(0)
    result = aixi.minimize(f, {"x": range(100), "y": range(100)}, calls=40)
    assert result.noisy
    assert math.dist(result.best_point.values(), (60, 30)) < 15
    assert abs(result.best_value) < 0.4 < -min(value for _, value in result.history)


@pytest.mark.parametrize(
    ("noise", "noisy", "flagged"), [(0, None, False), (3, None, True), (3, False, False)]
)
def test_noise_in_a_small_space_is_flagged_without_a_repeat(noise, noisy, flagged):
    rng, minimizer = np.random.default_rng(0), aixi.Minimizer({"x": range(40)}, noisy=noisy)
    for x in range(30):
        minimizer.tell({"x": x}, (x - 12) ** 2 / 10 + noise * rng.normal())
    assert minimizer.ask()["x"] >= 30
    assert minimizer.result().looks_noisy is flagged


def test_minimize_repeats_points_when_noisy():
    rng = np.random.default_rng(0)
    result = aixi.minimize(
        lambda k: (k != "b") + rng.normal(0, 0.7), {"k": list("abc")}, 30, noisy=True
    )
    assert (len(result.history), result.best_point) == (30, {"k": "b"})


def test_noisy_estimate_is_unbiased_beyond_the_modelled_results():
    rng, minimizer = np.random.default_rng(0), aixi.Minimizer({"k": list("abc")}, noisy=True)
    for k in "abc" * 400:
        minimizer.tell({"k": k}, (k != "b") + rng.normal())
    result = minimizer.result()
    assert (result.best_point, result.best_value) == ({"k": "b"}, pytest.approx(0, abs=0.3))


def test_ask_excludes_pending_points():
    minimizer = aixi.Minimizer({"x": range(6)})
    for x in range(3):
        minimizer.tell({"x": np.int64(x)}, x)
    assert sorted(minimizer.ask()["x"] for _ in range(3)) == [3, 4, 5]
    with pytest.raises(ValueError, match="all 6 points"):
        minimizer.ask()


def test_ask_explores_more_with_larger_remaining_budget():
    def measure_step_distance(seed, calls):
        rng, minimizer = np.random.default_rng(seed), aixi.Minimizer({"x": range(48)}, calls, seed)
        tried = rng.choice(48, 8, replace=False)
        for x in tried:
            minimizer.tell({"x": x}, math.cos(x / 3 + seed) + 0.02 * x)
        return np.abs(tried - minimizer.ask()["x"]).min()

    last, early = (
        sum(measure_step_distance(seed, calls) for seed in range(12)) for calls in (9, 10**6)
    )
    assert last < early


@pytest.mark.parametrize("unit", [1e-300, 1e300, -1e308])
def test_minimize_is_invariant_to_value_scale(unit):
    def f(x):
        return unit * (((x - 31) / 70) ** 2 - 0.5) * math.copysign(1, unit)

    assert aixi.minimize(f, {"x": range(100)}, calls=12).best_point == {"x": 31}


def test_explain_ranks_relevant_setting_first():
    minimizer = aixi.Minimizer({name: range(9) for name in "abcd"}, calls=15, maximize=True)
    while not minimizer.done:
        minimizer.step(lambda a, b, c, d: 7 - (c - 3) ** 2)
    assert minimizer.best_value == 7
    assert minimizer.explain().details[1].split()[1] == "c"


def test_minimize_converges_on_mixed_space_with_intervals():
    def f(rate, ratio, depth, kind):
        return (
            (math.log10(rate) + 3.3) ** 2
            + (ratio - depth / 10) ** 2
            + abs(depth - 3)
            + (kind != "b")
        )

    space = {
        "rate": Interval(1e-6, 1, log=True),
        "ratio": (-1.0, 1.0),
        "depth": range(8),
        "kind": list("abc"),
    }
    best = aixi.minimize(f, space, calls=40).best_point
    assert best.pop("kind") == "b"
    assert best == pytest.approx({"rate": 10**-3.3, "ratio": 0.3, "depth": 3}, rel=0.1)


def test_minimize_reaches_the_bounds_of_intervals():
    result = aixi.minimize(lambda x, y: x - y, {"x": (0.1, 0.7), "y": (-3, 0.3)}, calls=15)
    assert result.best_point == {"x": 0.1, "y": 0.3}


def test_short_search_spends_no_call_on_testing_for_noise():
    rng = np.random.default_rng(0)
    history = aixi.minimize(lambda x: rng.normal(), {"x": (0.0, 1.0)}, calls=10).history
    assert count_distinct_points(history) == 10


def test_tell_keeps_a_value_between_grid_points():
    minimizer = aixi.Minimizer({"x": (0.0, 1.0)})
    minimizer.tell({"x": 1e-12}, 2)
    minimizer.tell({"x": 2e-12}, 1)
    assert (minimizer.best_point, minimizer.result().noisy) == ({"x": 2e-12}, False)


def test_pending_points_in_an_interval_are_spread_out():
    minimizer = aixi.Minimizer({"x": (0.0, 1.0), "y": (0.0, 1.0)})
    for _ in range(8):
        minimizer.step(lambda x, y: math.sin(7 * x) + math.cos(9 * y))
    points = [tuple(minimizer.ask().values()) for _ in range(4)]
    assert min(math.dist(*pair) for pair in itertools.combinations(points, 2)) > 0.02


def test_results_outside_the_space_inform_the_surrogate():
    minimizer = aixi.Minimizer({"x": (0.0, 1.0)}, calls=8)
    for x in (-0.9, -0.6, -0.2, 1.2, 1.5, 1.9, 50):
        minimizer.tell_outside({"x": x}, (x - 0.8) ** 2)
    assert minimizer.best_point is None
    minimizer.tell({"x": 0.6}, 0.04)
    assert minimizer.ask()["x"] == pytest.approx(0.8, abs=0.05)


def test_minimize_improves_beyond_the_modelled_results():
    def f(**point):
        return sum((x - 0.3) ** 2 for x in point.values()) ** 0.5

    config = MinimizerConfig(max_modelled_results=16)
    minimizer = aixi.Minimizer(dict.fromkeys("ab", (0.0, 1.0)), calls=50, config=config)
    values = [minimizer.step(f).value for _ in range(50)]
    assert min(values) < min(values[:20]) / 2


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({}, "space is empty"),
        ({"x": []}, "'x' has no values"),
        ({"x": range(5, 0)}, "'x' has no values"),
        ({"x": "abc"}, "list or a range"),
        ({"x": range(10**30)}, "limit"),
        ({"x": (1, 10)}, r"range\(1, 11\).*Ordered"),
        ({"x": (0.1, 1.0, "log")}, "log=True"),
        ({"x": (1.0, 0.5)}, "'x'.*low < high"),
        ({"x": (0.0, math.inf)}, "finite"),
        ({"x": (1.0, 1.0 + 1e-15)}, "too narrow"),
        ({"y": [1]}, "keywords"),
        ([1, 2], "must map"),
    ],
)
def test_minimize_raises_on_invalid_space(space, message):
    with pytest.raises((TypeError, ValueError), match=message):
        aixi.minimize(lambda x: 0, space)


@pytest.mark.parametrize(
    ("point", "value"),
    [({"x": 9}, 0), ({"x": 0.5}, 0), ({}, 0), ({"x": 1, "y": 1}, 0), ({"x": 1}, "3")],
)
def test_tell_with_invalid_result_preserves_history(point, value):
    minimizer = aixi.Minimizer({"x": range(3)})
    with pytest.raises((TypeError, ValueError)):
        minimizer.tell(point, value)
    assert minimizer.history == []
