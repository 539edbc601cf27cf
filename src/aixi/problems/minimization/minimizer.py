"""``minimize``, and its ask/tell form.

The first call is at the centre of the ordered settings, and up to five more are random. Later calls
maximise expected improvement under a mixture of Gaussian processes, with prior 2^−(code length of
the hyperparameters), estimated from Metropolis samples. In a space of more than 4,096 points, one
call is repeated if the results look noisy, unless ``noisy`` is False.

Scores are rounded before they are compared, so that a seed gives the same run whatever the
processor's vector instructions.
"""

import copy
import inspect
import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import AixiError, InputError, InputTypeError, validate_integer
from aixi.core.explanation import Explanation
from aixi.problems.minimization.acquisition import ExpectedImprovement
from aixi.problems.minimization.candidate_search import CandidateSearch
from aixi.problems.minimization.config import MinimizerConfig
from aixi.problems.minimization.space import Point, Position, Space
from aixi.problems.minimization.surrogate import Surrogate
from aixi.problems.minimization.trial_log import Trial, TrialLog

MAX_SIZE_WITHOUT_REPEATS = 4096
"""In a larger space, one call may be repeated to find out whether the function is noisy."""
MIN_NOISE_TEST_POINTS = 12


@dataclass(frozen=True)
class Result:
    best_point: Point | None
    """None if no call has succeeded."""
    best_value: float
    """The lowest value seen. For a noisy function, the lowest posterior mean."""
    history: list[Trial] = field(repr=False)
    errors: dict[int, str] = field(repr=False)
    """Why each failed call failed, by its index in ``history``."""
    noisy: bool = False
    interrupted: bool = False
    looks_noisy: bool = False
    """No point was repeated, but the posterior favours noise, so ``best_value`` may be biased."""


class Minimizer:
    """Suggests where to call a function next, given the results so far and ``calls`` in all.

    ``noisy`` says whether calls at one point can differ. By default that is believed once two have.

    >>> minimizer = Minimizer({"x": range(3)}, seed=0)
    >>> while not minimizer.done:
    ...     point = minimizer.ask()
    ...     minimizer.tell(point, (point["x"] - 1) ** 2)
    >>> minimizer.best_point, len(minimizer.history)
    ({'x': 1}, 3)
    """

    def __init__(
        self,
        space: Mapping[str, Any],
        calls: int = 50,
        seed: int | None = 0,
        *,
        noisy: bool | None = None,
        maximize: bool = False,
        config: MinimizerConfig | None = None,
    ) -> None:
        if noisy not in (None, True, False):
            raise InputTypeError(f"noisy must be True, False or None, not {noisy!r}")
        self.space, self.config = Space(space), config or MinimizerConfig()
        self.calls = validate_integer("the number of calls", calls)
        self.rng = np.random.default_rng(
            None if seed is None else validate_integer("the seed", seed, 0)
        )
        self._noisy = noisy
        self._log = TrialLog(-1.0 if maximize else 1.0)
        self._chain_states: dict[str, Ints] = {}

    @property
    def history(self) -> list[Trial]:
        return [Trial(dict(point), value) for point, value in self._log.trials]

    @property
    def errors(self) -> dict[int, str]:
        return dict(self._log.errors)

    @property
    def best_point(self) -> Point | None:
        return self._find_best()[0]

    @property
    def best_value(self) -> float:
        return self._find_best()[1]

    @property
    def exhausted(self) -> bool:
        """Whether no point is left to ask."""
        return len(self._get_excluded()) >= self.space.size

    @property
    def done(self) -> bool:
        return len(self._log.trials) >= self.calls or self.exhausted

    def ask(self) -> Point:
        """Return the next point to evaluate. It is not suggested again while it is pending.

        Raises:
            InputError: Every point is evaluated or pending.
        """
        position = self._select_position()
        self._log.pending[position] = None
        return self.space.decode_position(position)

    def reserve(self, point: Mapping[str, Any]) -> None:
        """Mark as pending a point that ``ask`` did not return."""
        self._log.pending[self.space.encode_point(point)[0]] = None

    def tell(self, point: Mapping[str, Any], value: float | None, error: str = "") -> None:
        """Record a result at any point. None, NaN or ±∞ is a failure, which ``error`` explains."""
        self._log.record_result(*self.space.encode_point(point), value, error)

    def tell_outside(self, point: Mapping[str, Any], value: float | None, error: str = "") -> None:
        """``tell`` for a point that may be outside the space, such as one of a wider search.

        Such a point counts as a call and informs the surrogate if it is near, but is never best.
        """
        if self.space.contains_point(point):
            self.tell(point, value, error)
        else:
            position = self.space.extrapolate_position(point)
            self._log.append_trial(
                position, {name: point[name] for name in self.space.names}, value, error
            )

    def step(self, f: Callable[..., Any]) -> Trial:
        """Ask, call ``f`` with the point as keywords, and tell. An exception is a failure."""
        position = self._select_position()
        point = self.space.decode_position(position)
        try:
            self._log.record_result(position, point, f(**point), "")
        except (Exception, SystemExit) as error:
            kind = "" if isinstance(error, AixiError) else f"{type(error).__name__}: "
            self._log.record_result(position, point, None, f"{kind}{error}")
        return Trial(dict(point), self._log.trials[-1].value)

    def result(self, interrupted: bool = False) -> Result:
        looks_noisy = (
            len(self._log.first_values) >= MIN_NOISE_TEST_POINTS
            and self._has_distinct_values()
            and self._is_noise_unknown()
            and self._fit_report_surrogate().is_probably_noisy()
        )
        flags = self._is_noisy(), interrupted, looks_noisy
        return Result(*self._find_best(), self.history, self.errors, *flags)

    def explain(self) -> Explanation:
        """The leading classes of functions, and the relevance of each setting."""
        heading = f"After {len(self._log.trials):,} calls"
        if not self._has_distinct_values():
            return Explanation.of(f"{heading}, no two values differ yet")
        return self._fit_report_surrogate().build_explanation(heading)

    def _is_noisy(self) -> bool:
        return self._log.has_differing_repeats if self._noisy is None else bool(self._noisy)

    def _is_noise_unknown(self) -> bool:
        return self._noisy is None and not self._log.has_repeats

    def _has_distinct_values(self) -> bool:
        return len(set(self._log.list_modelled_values())) > 1

    def _get_excluded(self) -> set[Position]:
        log = self._log
        if self._is_noisy():
            return log.pending.keys() | (log.failed - log.first_values.keys())
        return log.pending.keys() | log.failed | log.first_values.keys()

    def _fit_surrogate(self, config: MinimizerConfig, rng: np.random.Generator) -> Surrogate:
        observations = self._log.build_observations()
        return Surrogate(
            self.space, observations, self._is_noisy(), self._chain_states, config, rng
        )

    def _fit_report_surrogate(self) -> Surrogate:
        """Fit at full effort, without an effect on later suggestions."""
        config = copy.replace(self.config, min_effort=1.0)
        if self._is_noisy():
            config = copy.replace(config, max_modelled_results=config.max_reported_results)
        return self._fit_surrogate(config, copy.deepcopy(self.rng))

    def _select_position(self) -> Position:
        if self.exhausted:
            raise InputError(f"all {self.space.size:,} points of the space have been asked")
        if not self._log.trials and not self._log.pending:
            return self.space.sample_centre(self.rng)
        position = self._suggest_position()
        return position or self.space.sample_position(self._get_excluded(), self.rng)

    def _suggest_position(self) -> Position | None:
        """Return the acquisition function's choice, or None if there are too few results."""
        log, config = self._log, self.config
        initial_calls = min(
            len(self.space.sizes) + 2, self.calls // 4 + 1, config.max_initial_calls
        )
        if len(log.list_modelled_values()) < initial_calls or not self._has_distinct_values():
            return None
        surrogate = self._fit_surrogate(config, self.rng)
        self._chain_states = surrogate.chain_states
        call_count = len(log.trials) + len(log.pending)
        may_repeat = self._is_noise_unknown() and self.space.size > MAX_SIZE_WITHOUT_REPEATS
        min_call_count = max(min(self.calls / 2, 30), MIN_NOISE_TEST_POINTS)
        if may_repeat and call_count >= min_call_count and surrogate.is_probably_noisy():
            best = tuple(surrogate.positions[surrogate.eligible_rows[0]].tolist())
            is_on_grid = all(index % 1 == 0 for index in best)
            if is_on_grid and best in log.first_values.keys() - log.pending - log.failed:
                return best
        acquisition = ExpectedImprovement(surrogate, max(self.calls - call_count, 1))
        search = CandidateSearch(surrogate, acquisition, self._get_excluded(), self.rng)
        return search.select_position()

    def _find_best(self) -> tuple[Point | None, float]:
        if self._log.best is None:
            return None, math.nan
        point, value = self._log.best
        if self._is_noisy() and self._has_distinct_values():
            index, cost = self._fit_report_surrogate().estimate_best()
            point, value = self._log.trials[index].point, self._log.sign * cost
        return dict(point), value


def minimize(
    f: Callable[..., Any],
    space: Mapping[str, Any],
    calls: int = 50,
    seed: int | None = 0,
    *,
    noisy: bool | None = None,
    maximize: bool = False,
) -> Result:
    """Search for the minimum of ``f`` by Bayesian optimisation.

    Args:
        f: Called with a point as keywords. An exception or NaN is recorded as a failure.
        space: Maps each keyword to a list (unordered), a range, ``Ordered`` values, or an
            ``Interval``. A tuple of two floats is an interval.
        calls: The maximum number of calls of ``f``.
        seed: Seeds the search.
        noisy: Whether calls at one point can differ. None infers it from repeated points.
        maximize: Search for the maximum instead.

    Returns:
        The best point and the history. After Ctrl-C, the results so far.

    Raises:
        InputError: ``space`` is empty or ``calls`` is not positive.
        InputTypeError: ``f`` does not accept the keywords of ``space``.
    """
    minimizer = Minimizer(space, calls, seed, noisy=noisy, maximize=maximize)
    _validate_signature(f, minimizer.space.names)
    try:
        while not minimizer.done:
            minimizer.step(f)
    except KeyboardInterrupt:
        return minimizer.result(interrupted=True)
    result = minimizer.result()
    if result.best_point is None:
        warnings.warn(f"every call failed; the first: {result.errors[0]}", stacklevel=2)
    return result


def _validate_signature(f: Callable[..., Any], names: list[str]) -> None:
    try:
        inspect.signature(f).bind(**dict.fromkeys(names))
    except ValueError:  # Some compiled functions have no signature.
        pass
    except TypeError as error:
        raise InputTypeError(f"f must be a function of the keywords {names}: {error}") from None
