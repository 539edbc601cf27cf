"""Conversion of the minimisers in format 1 files. ``schemas.toml`` names these functions."""

from typing import Any

import numpy as np

from aixi.problems.minimization.config import MinimizerConfig
from aixi.problems.minimization.trial_log import TrialLog


def add_setting_flags(fields: dict[str, Any]) -> None:
    """A search space of format 1 had no intervals, and a list of sizes."""
    fields["sizes"] = np.array(fields["sizes"], float)
    fields["is_ordered"] = np.array([setting.ordered for setting in fields["settings"]])
    fields["is_interval"] = np.zeros(len(fields["settings"]), bool)


def rebuild_trial_log(fields: dict[str, Any]) -> None:
    """A minimiser of format 1 held its trials itself. Its surrogate is fitted again."""
    log, errors = TrialLog(fields.pop("sign")), fields.pop("errors")
    trials = zip(fields.pop("positions"), fields.pop("values"), strict=True)
    for index, (position, value) in enumerate(trials):
        point = fields["space"].decode_position(position)
        log.record_result(position, point, value, errors.get(index, ""))
    log.pending = dict.fromkeys(sorted(fields.pop("pending")))
    fields.update(log=log, config=MinimizerConfig(), chain_states={})
