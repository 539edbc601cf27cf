"""The planning, prediction and optimisation features that features.py times."""

import shlex
from functools import partial
from pathlib import Path

import numpy as np
from feature_jobs import Feature, Job, make_command_feature
lazy import optuna
lazy import pandas as pd
lazy from classification import build_learner
lazy from known_models import make_peer_searches
lazy from stream_compression import make_ppmd_coder

lazy import aixi
lazy from aixi.problems.games.matches import create_match
lazy from aixi.problems.streams.evaluation import evaluate


def make_solve_job(states, rng):
    lines = [f"discount: 0.95\nstates: {states}\nactions: 3\nobservations: 4"]
    for state in range(states):
        observation, mistaken = rng.choice(4, 2, replace=False)
        lines += [f"O: * : {state} : {observation} 0.8", f"O: * : {state} : {mistaken} 0.2"]
        for action in range(3):
            lines += [
                f"T: {action} : {state} : {to} 0.5" for to in rng.choice(states, 2, replace=False)
            ]
            lines.append(f"R: {action} : {state} : * : * {rng.random():.2f}")
    Path("a.pomdp").write_text("\n".join(lines))
    return Job(
        "solve a.pomdp --horizon 4", lambda: aixi.solve(aixi.read_pomdp("a.pomdp").pomdp, 0.95, 4)
    )


def make_integer_job(length, rng):
    square, step, period = map(int, rng.integers(2, 9, 3))
    terms = [square * n * n + step * (n % period) for n in range(length)]
    Path("terms.txt").write_text(" ".join(map(str, terms)))
    return Job("predict terms.txt", lambda: aixi.predict(terms))


def _write_text(size, rng, name="a.txt"):
    """Words from a Zipf law."""
    words = [bytes(rng.integers(97, 123, length, np.uint8)) for length in rng.integers(2, 11, 999)]
    text = b" ".join(words[rank] for rank in rng.zipf(1.2, size // 3) % len(words))[:size]
    Path(name).write_bytes(text)
    return text


def make_predict_job(size, rng):
    text = _write_text(size, rng)
    return Job("predict a.txt --as bytes", lambda: aixi.predict(text))


def make_evaluate_job(size, rng):
    text = _write_text(size, rng)

    return Job("predict --evaluate a.txt --as bytes", lambda: evaluate(text))


def make_predictor_job(size, rng):
    text = _write_text(size, rng)

    def run_predictor():
        predictor = aixi.Predictor(range(256))
        for symbol in text:
            predictor.probabilities()
            predictor.update(symbol)

    return Job(None, run_predictor)


def make_complexity_job(size, rng):
    text = _write_text(size, rng)

    return Job(
        "complexity a.txt --as bytes",
        lambda: aixi.complexity(text),
        lambda: make_ppmd_coder(6)(text),
    )


def make_distance_job(size, rng):
    texts = [_write_text(size, rng, name) for name in ("a.txt", "b.txt")]
    return Job("complexity a.txt b.txt --as bytes", lambda: aixi.distance(*texts))


def make_learn_job(rows, rng):
    numbers = rng.normal(size=(rows, 10)).round(2)
    noisy = numbers[:, 0] * numbers[:, 1] + numbers[:, 2] + 0.3 * rng.normal(size=rows)
    target, header = noisy > 0, ",".join("abcdefghijy")
    np.savetxt("a.csv", np.c_[numbers, target], "%g", ",", header=header, comments="")

    def fit_extra_trees():
        features = pd.DataFrame(numbers)
        build_learner("extra-trees", features).fit(features, target)

    return Job(
        "learn a.csv --target y", lambda: aixi.Classifier().fit(numbers, target), fit_extra_trees
    )


def make_minimize_job(calls, rng):
    centre = dict(zip("abcd", rng.random(4).round(2).tolist(), strict=True))

    def compute_quadratic(**point):
        return sum((point[name] - best) ** 2 for name, best in centre.items())

    def run_optuna():
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        optuna.create_study().optimize(
            lambda trial: compute_quadratic(
                **{name: trial.suggest_float(name, 0, 1) for name in centre}
            ),
            calls,
        )

    settings = " ".join(f"--set {name}=0.0..1.0" for name in centre)
    variables = " ".join(f"-v {name}={{{name}}}" for name in centre)
    formula = " + ".join(f"({name} - {best})^2" for name, best in centre.items())
    program = shlex.quote(f"BEGIN {{ print {formula} }}")
    return Job(
        f"minimize {settings} --calls {calls} awk {variables} {program}",
        lambda: aixi.minimize(compute_quadratic, dict.fromkeys(centre, (0.0, 1.0)), calls),
        run_optuna,
    )


def make_play_job(rounds, rng):
    throws = rng.choice(list("rps"), rounds, p=[0.5, 0.3, 0.2]).tolist()

    def play_match():
        match = create_match("rps", seed=0)
        for throw in throws:
            match.play_move(throw)

    return Job("play rps --seed 0", play_match, standard_input="\n".join(throws))


def make_search_job(function, steps, rng):
    bits = "".join(map(str, rng.integers(2, size=24)))
    return Job(None, lambda: getattr(aixi, function)(bits, steps=steps, workers=1))


def make_plan_job(horizon, rng):
    world, planner = aixi.make_env("tiger").world, aixi.Expectimax(aixi.Horizon(horizon))

    def run_planner():
        planner.plan(aixi.WorldModel(world), np.ones(3, bool))

    return Job(None, run_planner, lambda: make_peer_searches().run_exact(horizon))


def _make_search_feature(function, measure_cold):
    return Feature(partial(make_search_job, function), "steps", (10**5, 10**8), "", measure_cold)


TOOL_FEATURES = frozendict(
    {
        "solve": Feature(make_solve_job, "states", (10, 2000)),
        "expectimax": Feature(make_plan_job, "deep", (2, 7), "pomdp-py", False),
        "predict-integers": Feature(make_integer_job, "terms", (10, 10_000), measure_cold=False),
        "predict-text": Feature(make_predict_job, "bytes", (1000, 10**6)),
        "predict-evaluate": Feature(make_evaluate_job, "bytes", (1000, 10**6), measure_cold=False),
        "predictor": Feature(make_predictor_job, "bytes", (100, 10_000), measure_cold=False),
        "complexity": Feature(make_complexity_job, "bytes", (1000, 10**6), "PPMd", False),
        "distance": Feature(make_distance_job, "bytes", (1000, 200_000), measure_cold=False),
        "shortest-program": _make_search_feature("shortest_program", True),
        "universal-prior": _make_search_feature("universal_prior", False),
        "learn": Feature(make_learn_job, "rows", (50, 5000), "ExtraTrees"),
        "minimize": Feature(make_minimize_job, "calls", (10, 100), "Optuna-TPE"),
        "play": Feature(make_play_job, "rounds", (10, 1000)),
        "demo": make_command_feature("demo solomonoff"),
    }
)
