"""aixi.Classifier beside extra trees and CatBoost, on the same examples.

Each run adds its learners to the results file and prints the summary of the whole file. So
CatBoost, which has no build for Python 3.15, can run under another interpreter.
"""

import argparse
import time
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from classification_tasks import build_task_groups, read_monks
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

LEARNERS = ("aixi", "extra-trees", "catboost")
CASE = ["group", "task", "examples"]
TIMED_ROWS = 1000


def build_learner(name, features):
    """Return the learner at its defaults, on one thread. Imports are local to each learner."""
    text_columns = make_column_selector(dtype_exclude="number")(features)
    if name == "aixi":
        import aixi

        return aixi.Classifier()
    if name == "catboost":
        from catboost import CatBoostClassifier

        return CatBoostClassifier(
            cat_features=text_columns, thread_count=1, verbose=False, allow_writing_files=False
        )
    trees = ExtraTreesClassifier(random_state=0)
    if not text_columns:
        return trees
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, text_columns), remainder="passthrough")
    return make_pipeline(columns, trees)


def sample_task(name, task, examples, seed):
    """Return None if the table is too small, or if the examples are all of one class."""
    data = task(examples, np.random.default_rng([zlib.crc32(name.encode()), examples, seed]))
    return data if data and len(set(data[1])) > 1 else None


def measure_seconds(function, *arguments):
    start_time = time.process_time()
    function(*arguments)
    return time.process_time() - start_time


def evaluate_learner(name, features, target, test_features, test_target):
    classes, labels = np.unique(target, return_inverse=True)
    model = build_learner(name, features)
    fit_seconds = measure_seconds(model.fit, features, labels)
    probabilities = model.predict_proba(test_features)
    timed_rows = test_features.sample(TIMED_ROWS, replace=True, random_state=0)
    predict_seconds = min(measure_seconds(model.predict_proba, timed_rows) for _ in range(3))
    return {
        "error": 100 * np.mean(classes[probabilities.argmax(axis=1)] != test_target),
        "brier": ((probabilities - (test_target[:, None] == classes)) ** 2).sum(axis=1).mean(),
        "fit_seconds": fit_seconds,
        "predict_ms": 1000 * predict_seconds,
    }


def run_learners(learners, groups, sizes, seeds):
    return pd.DataFrame(
        {"group": group, "task": name, "examples": examples, "seed": seed, "learner": learner}
        | evaluate_learner(learner, *data)
        for group, tasks in groups.items()
        for name, task in tasks.items()
        for examples in sizes
        for seed in seeds
        if (data := sample_task(name, task, examples, seed))
        for learner in learners
    )


def print_summary(results):
    """Print the means over the draws that every learner has run."""
    draws = results.groupby([*CASE, "seed"]).learner.transform("nunique")
    shared = results[draws == results.learner.nunique()]
    measures = ["error", "brier", "fit_seconds", "predict_ms"]
    cases = shared.pivot_table(measures, CASE, "learner", sort=False)
    print(cases[["error", "predict_ms"]].round(1).to_string(), end="\n\n")
    print(cases.groupby("group", sort=False).mean().T.round(3).to_string())


def print_monks_rules(directory):
    for number in (1, 2, 3):
        train, test = (
            read_monks(directory / f"monks-{number}.{part}") for part in ("train", "test")
        )
        model = build_learner("aixi", train[0]).fit(*train)
        print(f"MONK's {number}: {model.score(*test):.1%}  {model.rule_}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the directory that holds concepts/")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS[:2])
    parser.add_argument("--groups", nargs="+", help="default: all")
    parser.add_argument("--sizes", nargs="+", type=int, default=[40, 160, 640])
    parser.add_argument("--seeds", type=int, default=2, help="draws of each task")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--results", type=Path, help="a CSV file that collects the runs")
    options = parser.parse_args()
    directory = options.data and options.data / "concepts"
    if directory and "aixi" in options.learners:
        print_monks_rules(directory)
    groups = build_task_groups(directory)
    groups = {name: groups[name] for name in options.groups or groups}
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    results = run_learners(options.learners, groups, options.sizes, seeds)
    if options.results:
        if options.results.exists():
            results = pd.concat([pd.read_csv(options.results), results], ignore_index=True)
            results = results.drop_duplicates([*CASE, "seed", "learner"], keep="last")
        results.to_csv(options.results, index=False)
    print_summary(results)


if __name__ == "__main__":
    main()
