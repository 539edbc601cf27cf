"""Run Optuna's GPSampler on the test functions, and store its results in a JSON file.

It needs Optuna, SciPy and PyTorch but not aixi, so it can run in a separate environment.
"""

import argparse
import json
from pathlib import Path
from time import process_time

import optuna
from minimization_functions import FUNCTIONS, Problem

CALLS = 50


def run_gp_sampler(problem, seed):
    """Return the noise-free value of the best point after ``CALLS`` calls."""

    def evaluate_trial(trial):
        for name, domain in problem.domains.items():
            if isinstance(domain, tuple):
                trial.suggest_float(name, *domain[:2], log="log" in domain)
            elif domain > 0:
                trial.suggest_int(name, 0, domain - 1)
            else:
                trial.suggest_categorical(name, range(-domain))
        return problem.evaluate_noisy(**trial.params)

    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed))
    study.optimize(evaluate_trial, CALLS)
    return problem.evaluate_exact(study.best_params)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the JSON file; runs already in it are kept")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--functions", nargs="+", choices=FUNCTIONS, default=list(FUNCTIONS))
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    runs = json.loads(options.output.read_text()) if options.output.exists() else {}
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        for name in options.functions:
            if str(seed) not in (results := runs.setdefault(name, {})):
                start_time = process_time()
                value = run_gp_sampler(Problem(FUNCTIONS[name], seed), seed)
                results[str(seed)] = {"value": value, "seconds": process_time() - start_time}
                options.output.write_text(json.dumps(runs))


if __name__ == "__main__":
    main()
