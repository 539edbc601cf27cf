"""Conversion of the classifiers in format 1 files. ``schemas.toml`` names these functions."""

from typing import Any, override

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.models.supervised.features import DesignMatrix, compress_outliers
from aixi.models.supervised.packed_trees import pack_trees
from aixi.models.supervised.probit import LowRankProbit
from aixi.models.supervised.regressions import FittedRegression
from aixi.serialization.instances import validate_instance
from aixi.serialization.schemas import Record


class TanhDesignMatrix(DesignMatrix):
    """The features on which the regressions of format 1 were fitted.

    Spline features are tanh(2x), and a missing value sets no indicator.
    """

    @override
    def transform_rows(self, values: Floats, is_used: Bools | None = None) -> Floats:
        imputed = self.impute_missing(values)

        def standardize_columns(table: Floats) -> Floats:
            return np.asarray((imputed[:, table[0].astype(np.int64)] - table[1]) / table[2])

        parts = (
            compress_outliers(standardize_columns(self.linear_terms)),
            np.sqrt(2) * (values[:, self.indicators[0].astype(np.int64)] == self.indicators[1]),
            2 * imputed[:, values.shape[1] :],
            np.tanh(2 * standardize_columns(self.knots)),
        )
        return np.asarray(np.hstack(parts) - self.centres)


def upgrade_classifier(fields: dict[str, Any]) -> None:
    if "mixture_" in fields:
        fields["time_types_"] = None


def upgrade_mixture(fields: dict[str, Any]) -> None:
    fields["class_factors"] = np.ones(len(fields["classes"]))


def upgrade_ensemble(fields: dict[str, Any]) -> None:
    fields["is_feature_used"] = np.ones(len(fields["design"].source_columns), bool)


def upgrade_forest(fields: dict[str, Any]) -> None:
    fields["trees"] = validate_instance(pack_trees(fields["trees"], fields.pop("is_text")))


def upgrade_regressions(fields: dict[str, Any]) -> None:
    fields["models"] = fields.pop("fits")


def convert_fit(fit: Record) -> FittedRegression:
    """Factor each posterior covariance at full rank, so that the predictions do not change."""
    basis, means = fit["basis"], fit["probit"]["means"]
    eigenvalues, vectors = np.linalg.eigh(fit["probit"]["covariances"])
    factors = (vectors * np.sqrt(eigenvalues.clip(0))[:, None]).mT
    weights = np.concatenate([means[:, None], factors], axis=1)
    probit = validate_instance(LowRankProbit(weights, np.zeros(len(means)), fit["probit"]["flips"]))
    rows = weights.reshape(-1, means.shape[1])
    slopes, intercepts = basis.convert_weights(rows, fit["config"]["scale"])
    return FittedRegression(basis, slopes, intercepts, probit)
