import itertools
import pickle
from datetime import date, time, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from aixi import Classifier
from aixi.core.errors import InputError, LimitError

ROBOTS = pd.DataFrame(
    itertools.product("abc", "abc", "ab", "abc", "abcd", "ab"), columns=[*"uvwxyz"]
)
BITS = pd.DataFrame(np.random.default_rng(0).integers(2, size=(600, 14))).add_prefix("b")


def test_classifier_passes_sklearn_estimator_checks():
    check_estimator(Classifier(effort=0.002), on_skip=None)


@pytest.mark.parametrize(
    ("table", "concept", "rule"),
    [
        (
            ROBOTS,
            lambda t: (t.u == t.v) | (t.y == "a"),
            {
                "True if y = a or u equals v; otherwise False",
                "False if y ≠ a and u differs from v; otherwise True",
            },
        ),
        (
            ROBOTS,
            lambda t: (t == "a").sum(axis=1) == 2,
            {
                "True if exactly 2 of [u = a, v = a, w = a, x = a, y = a, z = a] hold; "
                "otherwise False"
            },
        ),
        (
            BITS,
            lambda t: (t.b1 + t.b4 + t.b5 + t.b9 + t.b13) % 2 == 1,
            {
                "True if an odd number of [b1 = 1, b4 = 1, b5 = 1, b9 = 1, b13 = 1] hold; "
                "otherwise False"
            },
        ),
    ],
)
def test_fit_recovers_noiseless_rule_and_formats_it(table, concept, rule):
    train = table.sample(120, random_state=0)
    model = Classifier().fit(train, concept(train))
    assert model.score(table, concept(table)) == 1
    assert model.rule_ in rule
    assert model.rule_weight_ > 0.5


def test_predict_proba_matches_label_noise_rate():
    clean = (BITS.b0 & BITS.b1) | (BITS.b2 & (1 - BITS.b3))
    noisy = clean ^ (np.random.default_rng(1).random(600) < 0.1)
    probabilities = Classifier(0.5).fit(BITS[:300], noisy[:300]).predict_proba(BITS[300:])
    assert (probabilities.argmax(axis=1) == clean[300:]).all()
    assert probabilities.max(axis=1).mean() == pytest.approx(
        (noisy == clean)[:300].mean(), abs=0.02
    )


def test_classifier_on_numeric_table_beats_baseline_and_is_calibrated():
    points, labels = make_classification(1200, 10, n_informative=5, n_classes=3, random_state=0)
    model = Classifier(0.5).fit(points[:200], labels[:200])
    accuracy = model.score(points[200:], labels[200:])
    baseline = LogisticRegression().fit(points[:200], labels[:200])
    assert accuracy > baseline.score(points[200:], labels[200:]) + 0.05
    assert model.predict_proba(points[200:]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


def test_fit_accepts_mixed_dtypes_and_missing_values():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "name": [f"row {i}" for i in range(90)],
            "colour": rng.choice(["red", "blue", None], 90),
            "size": pd.array(rng.choice([1, 5, 20, None], 90), "Int64"),
            "member": pd.array(rng.choice([True, False, None], 90), "boolean"),
            "code": pd.Categorical(rng.integers(3, size=90)),
            "when": pd.date_range("2020", periods=90, tz="UTC"),
            "nothing": np.nan,
        }
    )
    labels = np.where(table["size"].isna() | (table.colour == "red"), "keep", "drop")
    model = pickle.loads(pickle.dumps(Classifier(0.3).fit(table, labels)))
    assert "size is" in model.rule_
    assert model.predict(table.assign(name="new", colour="green")).tolist() == [
        "keep" if missing else "drop" for missing in table["size"].isna()
    ]
    with pytest.raises(InputError, match="'size' held numbers"):
        model.predict(table.assign(size="large"))


@pytest.mark.parametrize("seed", range(12))
def test_predict_proba_is_normalized_on_degenerate_tables(seed):
    rng = np.random.default_rng(seed)
    cells = [[0.0, 1.0], [3.0], [np.nan, 1e-300, 7.0], ["a", "b", None], [None], [1e100, -5, 0]]
    rows, width = rng.integers(1, 7), rng.integers(1, 4)
    table = pd.DataFrame({i: rng.choice(cells[rng.integers(6)], rows) for i in range(width)})
    model = Classifier(0.05).fit(table, rng.integers(3, size=rows))
    assert model.predict_proba(table).sum(axis=1) == pytest.approx(1)
    assert model.rule_ in model.explain()


def test_fit_with_invalid_input_preserves_fitted_model():
    model = Classifier(0.05).fit(BITS[:30], BITS.b0[:30])
    with pytest.raises(LimitError, match="classes"):
        model.fit(np.zeros((600, 1)), np.arange(600) % 200)
    with pytest.raises(InputError, match="infinity"):
        model.fit([[np.inf], [0]], [0, 1])
    assert model.score(BITS, BITS.b0) == 1


@pytest.mark.parametrize(
    "make_value",
    [
        lambda i: date(2000 + i, 1, 1),
        lambda i: pd.Period(str(2000 + i), "Y"),
        lambda i: pd.Timestamp(2000 + i, 1, 1),
        lambda i: timedelta(days=i),
        lambda i: time(2, 30 + i),
    ],
)
@pytest.mark.parametrize("dtype", [None, object, "category"])
def test_predict_extrapolates_every_type_of_time(make_value, dtype):
    def make_frame(values):
        return pd.DataFrame({"when": pd.Series(values, dtype=dtype)})

    train = make_frame([*map(make_value, range(20)), None])
    model = Classifier(0.05).fit(train, ["old"] * 10 + ["new"] * 11)
    assert model.predict(make_frame([make_value(-1), make_value(25)])).tolist() == ["old", "new"]


def test_predict_compares_instants_across_time_zones():
    train = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=20, freq="h", tz="UTC")})
    model = Classifier(0.05).fit(train, ["old"] * 10 + ["new"] * 10)
    local_times = train.when[2:4].dt.tz_convert("Asia/Tokyo")
    for test in (local_times, local_times.astype(object), local_times.astype(str)):
        assert model.predict(test.to_frame()).tolist() == ["old", "old"]
    with pytest.raises(InputError, match="has dates without a time zone"):
        model.predict(local_times.dt.tz_localize(None).to_frame())


@pytest.mark.parametrize(
    "codes", [[f"3.{i}" for i in range(1, 15)], [2**53 + i for i in range(14)]]
)
def test_fit_keeps_codes_that_are_equal_as_floats_distinct(codes):
    table, labels = pd.DataFrame({"code": codes * 6}), [code == codes[0] for code in codes * 6]
    assert Classifier(0.1).fit(table, labels).score(table, labels) == 1


def test_fractional_sample_weights_shift_the_probabilities():
    points, labels = np.repeat([[0], [1]], 200, axis=0), np.tile([0, 1], 200)
    by_class = Classifier(0.05).fit(points, labels, np.where(labels, 0.3, 0.1))
    assert by_class.predict_proba([[0]])[0, 1] == pytest.approx(0.75, abs=0.02)
    by_row = Classifier(0.05).fit(points, labels, np.where(labels == points[:, 0], 0.9, 0.1))
    assert by_row.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.1, 0.9], abs=0.03)
    with pytest.raises(InputError, match="negative"):
        by_row.fit(points, labels, -np.ones(400))
