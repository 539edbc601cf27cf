"""The functions that ``schemas.toml`` names under ``upgrades`` and ``convert``."""

from typing import Any

import numpy as np

lazy from aixi.models.context_mixing.state import STATE


def rename_stream_state_fields(fields: dict[str, Any]) -> None:
    """Format 1 stored the same record layout under other field names."""
    fields["states"] = fields["states"].view(STATE)


def sparsify_q_values(fields: dict[str, Any]) -> None:
    """Q(λ) stored a dense row of values, and one of illegal actions, for each observation."""
    rows, masks = fields["values"], fields.pop("illegal_masks")
    fields["values"] = {key: dict(enumerate(row.tolist())) for key, row in rows.items()}
    fields["packed_masks"] = {key: np.packbits(~mask).tobytes() for key, mask in masks.items()}


def keep_posterior_mean(fields: dict[str, Any]) -> None:
    """The MDL agent of format 1 planned with the posterior mean of free parameters."""
    fields["uses_optimistic_estimate"] = False


def add_table_source_fields(fields: dict[str, Any]) -> None:
    fields.update(source_rows={}, empty_lines=(), unevaluated_formulas={})
