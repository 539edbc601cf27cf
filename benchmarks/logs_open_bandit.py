"""Estimates from the Thompson-sampling logs of the Open Bandit Dataset, beside its random logs."""

import argparse
from pathlib import Path
from time import process_time

import aixi

OBSERVATION = ["position", *(f"user_feature_{index}" for index in range(4))]


def read_sample(directory, logger, campaign):
    return aixi.read_log(
        directory / logger / campaign / f"{campaign}.csv",
        observation=OBSERVATION,
        action="item_id",
        reward="click",
        propensity="propensity_score",
    )


def format_percentages(value):
    return f"{value.mean:.2%} ({value.lower:.2%} to {value.upper:.2%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="obp/dataset/obd in obp's source")
    directory = parser.parse_args().data
    for campaign in ("all", "men", "women"):
        for logger in ("bts", "random"):
            log, start_time = read_sample(directory, logger, campaign), process_time()
            fitted = aixi.fit_policy(log)
            print(
                f"{campaign}, {logger}: logged {format_percentages(fitted.baseline_value)}, "
                f"departs {fitted.departs}, {process_time() - start_time:.1f} s"
            )
            if logger == "bts":
                items = log.schema.action.labels
                uniform = dict.fromkeys(items, 1 / len(items))
                value = aixi.evaluate_policy(lambda _, uniform=uniform: uniform, log)
                print(f"{campaign}, {logger}: uniform policy {format_percentages(value)}")


if __name__ == "__main__":
    main()
