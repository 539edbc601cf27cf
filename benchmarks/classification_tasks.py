"""The tables and generated concepts that benchmarks/classification.py scores.

A task takes a number of examples and a generator, and returns (X, y, test X, test y).
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

TEST_ROWS = 1000


def read_monks(path):
    """The copies in common use begin with a false header."""
    table = pd.read_csv(path, sep=r"\s+", header=None, dtype=str)
    table = table[table[0] != "outcome"]
    return table.iloc[:, 1:7].set_axis([f"a{i}" for i in range(1, 7)], axis=1), table[0].to_numpy()


def load_public_tables(directory: Path):
    def read_dataset(name, target, **options):
        frame = pd.read_csv(directory / name, **options)
        features = frame.drop(columns=[target, "competitorname"], errors="ignore")
        return features.rename(columns=str), frame[target].to_numpy()

    return {
        "mushroom": read_dataset("agaricus-lepiota.data", 0, header=None),
        "house votes": read_dataset("house-votes-84.data", "Class"),
        "tic-tac-toe": read_dataset("tic-tac-toe.data", 9, header=None),
        "candy": read_dataset("candy-data.csv", "chocolate"),
    }


@cache
def load_bundled_table(name):
    features, target = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    return features, (target > target.median() if name == "diabetes" else target).to_numpy()


def split_table(table, examples, rng):
    features, target = table
    if examples > 0.8 * len(target):
        return None
    order = rng.permutation(len(target))
    train, test = order[:examples], order[examples : examples + TEST_ROWS]
    return features.iloc[train], target[train], features.iloc[test], target[test]


def _sample_term(bits, size, rng):
    columns = rng.choice(bits.shape[1], size, replace=False)
    return bits[:, columns] == rng.integers(2, size=size)


def conjunction(rows, rng):
    bits = rng.integers(2, size=(rows, 16))
    return bits, _sample_term(bits, 3, rng).all(axis=1)


def dnf(rows, rng):
    bits = rng.integers(2, size=(rows, 12))
    return bits, np.any([_sample_term(bits, 3, rng).all(axis=1) for _ in range(3)], axis=0)


def parity(rows, rng):
    bits = rng.integers(2, size=(rows, 16))
    return bits, _sample_term(bits, rng.integers(2, 7), rng).sum(axis=1) % 2


def three_of_seven(rows, rng):
    bits = rng.integers(2, size=(rows, 14))
    return bits, _sample_term(bits, 7, rng).sum(axis=1) >= 3


def word_rules(rows, rng):
    codes = rng.integers(4, size=(rows, 8))
    a, b, c, d, e = codes[:, rng.permutation(8)[:5]].T
    label = np.where((a == 0) & (b != 1), 0, np.where((c == 2) | ((d == 3) & (e != 0)), 1, 2))
    return np.array(["north", "south", "east", "west"])[codes], label


def box(rows, rng):
    points = rng.normal(size=(rows, 8))
    a, b, c = (points + rng.normal(0, 0.3, 8)).T[:3]
    return points, ((a > 0) & (b < 0.4)) | (c > 1)


def hyperplane(rows, rng):
    points = rng.normal(size=(rows, 10))
    return points, points @ rng.normal(size=10) > 0


def clusters(rows, rng):
    seed = int(rng.integers(2**31))
    return datasets.make_classification(rows, 15, n_informative=5, n_classes=3, random_state=seed)


def multiplexer(rows, rng):
    bits = rng.integers(2, size=(rows, 10))
    return bits, bits[np.arange(rows), 2 + 2 * bits[:, 0] + bits[:, 1]]


def decision_list(rows, rng):
    bits = rng.integers(2, size=(rows, 16))
    return bits, np.select(
        [_sample_term(bits, 2, rng).all(axis=1) for _ in range(4)], [1, 0, 1, 0], 1
    )


def cnf(rows, rng):
    bits = rng.integers(2, size=(rows, 20))
    return bits, np.all([_sample_term(bits, 2, rng).any(axis=1) for _ in range(3)], axis=0)


def wide_parity(rows, rng):
    bits = rng.integers(2, size=(rows, 50))
    return bits, _sample_term(bits, 3, rng).sum(axis=1) % 2


def logistic(rows, rng):
    bits = rng.integers(2, size=(rows, 12))
    return bits, (2 * bits - 1) @ rng.normal(0, 0.7, 12) + rng.logistic(size=rows) > 0


def moons(rows, rng):
    points, label = datasets.make_moons(rows, noise=0.25, random_state=int(rng.integers(2**31)))
    return np.hstack([points, rng.normal(size=(rows, 3))]), label


def friedman(rows, rng):
    points, value = datasets.make_friedman1(rows, noise=1, random_state=int(rng.integers(2**31)))
    points[rng.random(points.shape) < 0.05] = np.nan
    return points, np.digitize(value, np.quantile(value, [1 / 3, 2 / 3]))


def rare_clusters(rows, rng):
    seed, blobs = int(rng.integers(2**31)), int(rng.integers(1, 3))
    return datasets.make_classification(
        rows, 12, n_informative=4, n_clusters_per_class=blobs, weights=[0.88], random_state=seed
    )


def rare_logistic(rows, rng):
    points = rng.normal(size=(rows, 8))
    score = points @ rng.normal(0, 1.2, 8) + rng.logistic(size=rows)
    return points, score > np.quantile(score, 0.88)


def rare_risk(rows, rng):
    """Skewed amounts and yes/no flags add up to a risk."""
    amounts, flags = rng.lognormal(0, 0.7, (rows, 4)), rng.random((rows, 6)) < 0.3
    points = np.hstack([amounts, flags])
    score = points @ rng.normal(0, 1.5, 10) + rng.logistic(size=rows)
    return points, score > np.quantile(score, 0.87)


def uneven_classes(rows, rng):
    shape = {"n_informative": 5, "n_classes": 3, "n_clusters_per_class": 1, "class_sep": 1.3}
    seed = int(rng.integers(2**31))
    return datasets.make_classification(rows, 10, weights=[0.8, 0.12], random_state=seed, **shape)


def rare_digit(rows, rng):
    images, digits = load_bundled_table("digits")
    chosen = rng.permutation(len(digits))[:rows]
    return images.to_numpy()[chosen], digits[chosen] == rng.integers(10)


def generate_task(concept, noise, examples, rng):
    """Noise changes a fraction of the labels, in the test rows too."""
    features, target = concept(examples + TEST_ROWS, rng)
    target, classes = target.astype(int), int(target.max()) + 1
    changed = rng.random(len(target)) < noise
    target = (target + changed * rng.integers(1, max(classes, 2), len(target))) % classes
    return split_table((pd.DataFrame(features).rename(columns="x{}".format), target), examples, rng)


def _build_concept_tasks(clean, noisy):
    return {
        concept.__name__.replace("_", " ") + ", 10% noise" * bool(noise): partial(
            generate_task, concept, noise
        )
        for concepts, noise in ((clean, 0.0), (noisy, 0.1))
        for concept in concepts
    }


def build_task_groups(directory):
    tables = load_public_tables(directory) if directory else {}
    for name in ("iris", "wine", "breast_cancer", "digits", "diabetes"):
        tables[name.replace("_", " ")] = load_bundled_table(name)
    rules = [conjunction, dnf, parity, three_of_seven, word_rules, box, hyperplane]
    rules += [multiplexer, decision_list, cnf, wide_parity]
    numeric = [clusters, logistic, moons, friedman]
    numeric += [rare_clusters, rare_logistic, rare_risk, uneven_classes, rare_digit]
    return {
        "real": {name: partial(split_table, table) for name, table in tables.items()},
        "rules": _build_concept_tasks(rules, rules),
        "numeric": _build_concept_tasks(numeric, []),
    }
