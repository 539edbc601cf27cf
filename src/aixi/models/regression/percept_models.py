"""The regression models of one observation field, and of the reward with the termination."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.model_class import Search
from aixi.models.regression.basis import Term
from aixi.models.regression.censoring import impute_censored_values
from aixi.models.regression.noise import MIN_MASS, MIN_SCALE, RESOLUTION, Noise, compute_midpoints
from aixi.models.regression.regression import (
    NEGLIGIBLE_NOISE,
    SEARCH_NOISE,
    Candidates,
    Examples,
    Regression,
    RegressionStack,
    Structure,
    fit_regression,
)
from aixi.models.regression.term_search import list_inputs

OUTLIER_SPREADS, DETERMINISTIC_SPREADS = 3.0, 0.3
"""The errors that count as jumps, and as negligible, in mean absolute deviations of the target."""
EXTRAPOLATION_MARGIN = 0.3
"""How far a simulated reading may leave the range seen, as a fraction of that range."""
MIN_REWARD_FRACTION = 3e-4
"""``Candidates.min_fraction`` for rewards, whose small differences decide between actions."""
UNCERTAIN_VARIANCE, UNCERTAIN_LOGIT_VARIANCE = 1.0, 4.0
"""``Candidates.uncertain_variance`` is this over √(the rows of the class)."""


class FieldModel(NamedTuple):
    """The next reading: ``persistence`` times the last one, plus a regression, plus noise.

    Attributes:
        levels: The values of a discrete field. Empty for a continuous one.
        low, high: The range of simulated readings.
        is_deterministic: Whether the noise is small beside the predicted changes.
    """

    field: int
    persistence: float
    regression: Regression
    noise: Noise
    levels: Floats
    low: float
    high: float
    is_deterministic: bool
    missing_fraction: float

    @property
    def description_nats(self) -> float:
        return self.regression.description_nats + self.noise.description_nats

    @property
    def columns(self) -> set[int]:
        return self.regression.columns | ({self.field} if self.persistence else set())

    def predict_rows(self, data: Floats) -> Floats:
        return self.persistence * data[:, self.field] + self.regression.predict_rows(data)

    def compute_nats(self, data: Floats, values: Floats) -> float:
        """Return the code length of ``values`` at a fixed resolution, with the description."""
        masses = self.noise.compute_masses(
            self.predict_rows(data), values - RESOLUTION, values + RESOLUTION
        )
        return self.description_nats - float(np.nansum(np.log(np.maximum(masses, MIN_MASS))))

    def restrict_values(self, values: Floats) -> Floats:
        """Return the nearest values that the field can take."""
        if len(self.levels):
            return self.levels[compute_midpoints(self.levels).searchsorted(values)]
        return np.minimum(np.maximum(values, self.low), self.high)


def _fit_robustly(
    data: Floats, values: Floats, candidates: Candidates, structure: Structure | None
) -> Search[Regression]:
    """Fit a regression, and again with less weight on rare jumps if they dominate the errors."""
    regression = yield from fit_regression(Examples(data, values), candidates, structure)
    squares = (values - regression.predict_rows(data)) ** 2
    spread = _compute_spread(values)
    outlier_sum = squares[squares > (OUTLIER_SPREADS * spread) ** 2].sum()
    if outlier_sum <= max(squares.sum() / 2, SEARCH_NOISE * values.var() * len(values)):
        return regression
    weights = 1 / np.maximum(squares / spread**2, 1) ** 2
    return (
        yield from fit_regression(Examples(data, values, False, weights), candidates, structure)
    )


def _compute_spread(values: Floats) -> float:
    """Return the mean absolute deviation from the median."""
    return float(np.abs(values - np.median(values)).mean()) + 1e-12


def find_simulated_range(values: Floats) -> tuple[float, float]:
    """Return the range of ``values`` with margins. An extreme value that recurs is a bound."""
    extremes = np.array([values.min(), values.max()])
    is_open = (values[:, None] == extremes).sum(axis=0) == 1
    low, high = extremes + EXTRAPOLATION_MARGIN * np.ptp(extremes) * is_open * [-1, 1]
    return float(low), float(high)


def fit_field(
    field: int, data: Floats, values: Floats, candidates: Candidates, previous: FieldModel | None
) -> Search[FieldModel]:
    """Fit the model of the readings ``values``, which follow the rows of ``data`` or are NaN."""
    is_present = ~np.isnan(values)
    data, values = data[is_present], values[is_present]
    latent = impute_censored_values(data[:, [*candidates.columns, *candidates.history]], values)
    persistence = float((latent - data[:, field]).var() < latent.var())
    changes = latent - persistence * data[:, field]
    is_comparable = previous and previous.persistence == persistence
    structure = previous.regression.structure if previous and is_comparable else None
    if is_constant := np.ptp(changes) < MIN_SCALE:  # Rounding errors, as in a clock's ticks.
        candidates, structure = Candidates(), None
    regression = yield from _fit_robustly(data, changes, candidates, structure)
    predictions = persistence * data[:, field] + regression.predict_rows(data)
    levels, counts = np.unique(values, return_counts=True)
    is_discrete = len(levels) < len(values) / 4 and (counts == 1).sum() < len(values) / 20
    typical_error, wide_error = np.quantile(np.abs(latent - predictions), [0.75, 0.97])
    # A discrete field that seldom changes is random, though most of its errors are small.
    error = wide_error if is_discrete else typical_error
    return FieldModel(
        field,
        persistence,
        regression,
        Noise.from_rows(predictions, latent),
        levels if is_discrete else np.zeros(0),
        *find_simulated_range(values),
        bool(is_constant or error <= DETERMINISTIC_SPREADS * _compute_spread(changes)),
        1 - len(values) / len(is_present),
    )


class OutcomeClass(NamedTuple):
    """A cluster of rewards that ends the episode, or one that does not.

    Attributes:
        gate: The logit of this class, given that no earlier class occurs. None for the last.
        low, high: The range of the class's expected reward.
    """

    is_terminal: bool
    gate: Regression | None
    regression: Regression
    noise: Noise
    low: float
    high: float


class OutcomeModel(NamedTuple):
    """The reward and the termination, as a mixture of experts whose classes are observed.

    Attributes:
        cuts: The standard scores that separate the clusters of rewards.
        stack: ``regressions``: the reward of each class, then the gates.
        compared_row_count: The rows when the models with and without cuts were last compared.
        limits: The range to which each column is clipped, shape [2, column_count]. A smooth gate
            reverts to its intercept beyond the data, where a plan would then see no risk.
        classes: By 2·cluster + termination, from the rarest to the most frequent.
    """

    cuts: Floats
    classes: dict[int, OutcomeClass]
    stack: RegressionStack
    compared_row_count: int
    limits: Floats

    @property
    def is_exact(self) -> bool:
        """Whether the rewards are all but determined by the inputs."""
        gates = [c.gate for c in self.classes.values() if c.gate]
        noises = [c.regression.structure.noise for c in self.classes.values() if c.low < c.high]
        return not gates and max(noises, default=0) < NEGLIGIBLE_NOISE

    @property
    def terms(self) -> list[Term]:
        return [*regression.terms for regression in self.regressions]

    @property
    def columns(self) -> set[int]:
        return {column for regression in self.regressions for column in regression.columns}

    @property
    def regressions(self) -> list[Regression]:
        return _list_regressions(self.classes.values())

    @property
    def description_nats(self) -> float:
        nats = sum([r.description_nats for r in self.regressions])
        return nats + sum(
            [c.noise.description_nats for c in self.classes.values() if c.low < c.high]
        )

    def predict_classes(self, data: Floats) -> tuple[Floats, Floats]:
        """Return each class's probability and mean reward, shape [class_count, row_count]."""
        data = np.minimum(np.maximum(data, self.limits[0]), self.limits[1])
        outputs, count = self.stack.predict_rows(data).T, len(self.classes)
        probabilities = np.ones((count, len(data)))
        probabilities[:-1] = expit(outputs[count:])
        probabilities[1:] *= (1 - probabilities[:-1]).cumprod(axis=0)
        lows, highs = np.array([(c.low, c.high) for c in self.classes.values()]).T[..., None]
        return probabilities, np.minimum(np.maximum(outputs[:count], lows), highs)

    def compute_masses(self, data: Floats, lows: Floats, highs: Floats, is_last: Bools) -> Floats:
        """Return the probability of each row's reward interval and termination flag."""
        masses = np.zeros(len(data))
        for outcome, probabilities, means in zip(
            self.classes.values(), *self.predict_classes(data), strict=True
        ):
            if (is_match := is_last == outcome.is_terminal).any():
                masses += (
                    is_match * probabilities * outcome.noise.compute_masses(means, lows, highs)
                )
        return masses

    def draw_rewards(self, probabilities: Floats, means: Floats, uniform: Floats) -> Floats:
        """Return rewards of shape [row_count, sample_count], given ``predict_classes``.

        ``uniform``, shape [row_count, sample_count, 2], selects the class and the residual.
        """
        indices = (probabilities.cumsum(axis=0)[:-1] <= uniform[..., 0]).sum(axis=0)
        pairs = zip(self.classes.values(), means, strict=True)
        return np.choose(indices, [c.noise.draw_values(mean, uniform[..., 1]) for c, mean in pairs])

    def draw_sample(self, spread: float, rng: np.random.Generator) -> OutcomeModel:
        return self._replace(stack=self.stack.draw_sample(self.regressions, spread, rng))


def _list_regressions(classes: Collection[OutcomeClass]) -> list[Regression]:
    return [c.regression for c in classes] + [c.gate for c in classes if c.gate]


def fit_outcomes(
    data: Floats,
    rewards: Floats,
    is_last: Bools,
    cuts: Floats,
    candidates: Candidates,
    reward_columns: Sequence[int],
    previous: OutcomeModel | None,
) -> Search[OutcomeModel]:
    """Fit the model whose clusters of rewards are separated by ``cuts``.

    The rewards within a class may read ``reward_columns`` besides ``candidates``.
    """
    keys: Ints = 2 * cuts.searchsorted(rewards) + is_last
    known = previous.classes if previous else {}
    distinct, counts = np.unique(keys, return_counts=True)
    classes: dict[int, OutcomeClass] = {}
    is_remaining = np.ones(len(keys), bool)
    for key in distinct[np.argsort(counts, kind="stable")].tolist():
        is_member, gate, old = keys == key, None, known.get(key)
        rows, values = data[is_member], rewards[is_member]
        if (is_remaining & ~is_member).any():
            examples = Examples(data[is_remaining], 1.0 * is_member[is_remaining], is_binary=True)
            variance = UNCERTAIN_LOGIT_VARIANCE / len(values) ** 0.5
            structure = old.gate.structure if old and old.gate else None
            gate = yield from fit_regression(
                examples, candidates._replace(uncertain_variance=variance), structure
            )
        is_remaining &= ~is_member
        low, high = float(values.min()), float(values.max())
        own = candidates._replace(
            columns=[*candidates.columns, *reward_columns],
            min_fraction=MIN_REWARD_FRACTION,
            uncertain_variance=UNCERTAIN_VARIANCE / len(values) ** 0.5,
        )
        structure = old.regression.structure if old and old.low < old.high else None
        regression = yield from fit_regression(
            Examples(rows, values), own if low < high else Candidates(), structure
        )
        margin = EXTRAPOLATION_MARGIN * (high - low)
        noise = Noise.from_rows(regression.predict_rows(rows), values)
        classes[key] = OutcomeClass(
            bool(key % 2), gate, regression, noise, low - margin, high + margin
        )
    stack = RegressionStack.from_regressions(_list_regressions(classes.values()))
    terms = [*outcome.gate.terms for outcome in classes.values() if outcome.gate]
    smooth = [item.column for item in list_inputs(term for term in terms if term.length_scale)]
    limits = np.repeat([[-np.inf], [np.inf]], data.shape[1], axis=1)
    limits[:, smooth] = data[:, smooth].min(axis=0), data[:, smooth].max(axis=0)
    return OutcomeModel(
        cuts, classes, stack, previous.compared_row_count if previous else 0, limits
    )
