"""Continuous observations and actions, cut into a fixed number of values."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np
from gymnasium import Env, Space, Wrapper, spaces

from aixi.core.action_masks import copy_observed_mask
from aixi.core.arrays import Floats
from aixi.core.errors import InputError, InputTypeError, LimitError, validate_integer
from aixi.core.space_blocks import UNBOUNDED
from aixi.core.spaces import MAX_FIELDS

MAX_BINS = 1024
SCALE_CHECKS = (20, 200)
"""After this many observations, the scale of each unbounded component is checked."""
FAR_DEVIATIONS, NARROW_DEVIATIONS = 4.0, 0.01
type Converted = tuple[Space[Any], Callable[[Any], Any]]


def _compute_quantiles(low: float, high: float, fractions: Floats) -> Floats:
    """Quantiles: uniform between two bounds, half-normal beyond one, normal without any."""
    normal = np.vectorize(NormalDist().inv_cdf)
    if low > -UNBOUNDED and high < UNBOUNDED:
        return low + (high - low) * fractions
    if low > -UNBOUNDED:
        return np.asarray(low + normal((1 + fractions) / 2))
    return np.asarray(high + normal(fractions / 2) if high < UNBOUNDED else normal(fractions))


def _get_bounds(box: spaces.Box) -> list[tuple[float, float]]:
    if box.low.size > MAX_FIELDS:
        raise LimitError(f"a Box of shape {box.shape} cannot be binned: the limit is {MAX_FIELDS}")
    return list(zip(box.low.ravel().tolist(), box.high.ravel().tolist(), strict=True))


class _ObservationBins:
    """Maps a Box observation to its bins, and checks the scale of unbounded components."""

    def __init__(self, box: spaces.Box, bins: int) -> None:
        self.box, bounds, fractions = box, _get_bounds(box), np.arange(1, bins) / bins
        self.edges = np.array([_compute_quantiles(*pair, fractions) for pair in bounds])
        self.is_unbounded = np.abs(bounds).max(axis=1) >= UNBOUNDED
        self.first_observations: list[Floats] = []

    def __call__(self, value: Any) -> Any:
        numbers = np.array(value, float).ravel()
        if len(numbers) != len(self.edges) or np.isnan(numbers).any():
            raise InputError(f"the observation {value!r} is outside its space {self.box}")
        if len(self.first_observations) < SCALE_CHECKS[-1]:
            self.first_observations.append(numbers)
            if len(self.first_observations) in SCALE_CHECKS:
                self._validate_scale()
        return self._find_bins(numbers)

    def _find_bins(self, numbers: Floats) -> Any:
        return (numbers[:, None] >= self.edges).sum(axis=1)

    def _validate_scale(self) -> None:
        lows, highs = np.min(self.first_observations, 0), np.max(self.first_observations, 0)
        is_merged = (lows < highs) & (self._find_bins(lows) == self._find_bins(highs))
        is_far = np.maximum(lows - self.edges[:, -1], self.edges[:, 0] - highs) > FAR_DEVIATIONS
        is_narrow = (highs - lows < NARROW_DEVIATIONS) & (
            len(self.first_observations) == SCALE_CHECKS[-1]
        )
        for index in np.flatnonzero(self.is_unbounded & is_merged & (is_far | is_narrow)).tolist():
            raise InputError(
                f"component {index} of the observation ranges from {lows[index]:.6g} to "
                f"{highs[index]:.6g}, all in one bin, as it lacks a bound: give low and high "
                "to aixi.binned, bound the Box, or use the default agent without --bins"
            )


def _bin_observations(box: spaces.Box, bins: int) -> Converted:
    convert = _ObservationBins(box, bins)
    return spaces.MultiDiscrete([bins] * len(convert.edges)), convert


def _compute_action_levels(box: spaces.Box, bins: int) -> Floats:
    ends, middles = np.linspace(0, 1, bins), (np.arange(bins) + 0.5) / bins
    levels = np.array(
        [
            _compute_quantiles(*p, ends if max(map(abs, p)) < UNBOUNDED else middles)
            for p in _get_bounds(box)
        ]
    )
    return np.asarray(
        levels.astype(box.dtype).clip(box.low.reshape(-1, 1), box.high.reshape(-1, 1))
    )


def _bin_actions(box: spaces.Box, bins: int) -> Converted:
    levels = _compute_action_levels(box, bins)
    choices = spaces.MultiDiscrete([bins] * len(levels))

    def convert(value: Any) -> Any:
        if not choices.contains(np.asarray(value)):
            raise InputError(f"the action {value!r} is outside its space {choices}")
        return levels[np.arange(len(levels)), value].reshape(box.shape)

    return choices, convert


def _round_actions(box: spaces.Box, bins: int) -> Converted:
    levels = _compute_action_levels(box, bins)
    return box, lambda value: np.abs(levels - np.reshape(value, (-1, 1))).argmin(axis=1)


def _convert_space(space: Space[Any], bin_box: Callable[[spaces.Box], Converted]) -> Converted:
    """``space`` with ``bin_box`` applied to each continuous Box in it."""
    if isinstance(space, spaces.Tuple):
        parts = [_convert_space(part, bin_box) for part in space.spaces]
        return spaces.Tuple(part for part, _ in parts), lambda value: tuple(
            convert(item) for (_, convert), item in zip(parts, value, strict=True)
        )
    if isinstance(space, spaces.Dict):
        named = {key: _convert_space(part, bin_box) for key, part in space.spaces.items()}
        return spaces.Dict([(key, part) for key, (part, _) in named.items()]), lambda value: {
            key: convert(value[key]) for key, (_, convert) in named.items()
        }
    if isinstance(space, spaces.Box) and np.dtype(space.dtype).kind == "f":
        return bin_box(space)
    return space, lambda value: value


class _Binned(Wrapper[Any, Any, Any, Any]):
    """``bin_observation`` and ``bin_action`` map members of the inner spaces to this one's."""

    def __init__(self, env: Env[Any, Any], bins: int, observation_space: Space[Any]) -> None:
        super().__init__(env)
        self.observation_space, self.bin_observation = _convert_space(
            observation_space, lambda b: _bin_observations(b, bins)
        )
        self.action_space, self._convert_action = _convert_space(
            env.action_space, lambda b: _bin_actions(b, bins)
        )
        _, self.bin_action = _convert_space(env.action_space, lambda b: _round_actions(b, bins))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self.bin_observation(observation), copy_observed_mask(observation, info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(
            self._convert_action(action)
        )
        info = copy_observed_mask(observation, info)
        return self.bin_observation(observation), reward, terminated, truncated, info


def binned(env: Env[Any, Any], bins: int, low: Any = None, high: Any = None) -> Env[Any, Any]:
    """Discretise each continuous component of the observations and actions of ``env``.

    A bounded range is split evenly, and an action's values include both ends. An unbounded one is
    split at the quantiles of the standard normal, which suits values of magnitude about 1.

    A range with one bound uses the half-normal from that bound. An unbounded action takes the
    medians of the bins.

    Args:
        env: The Gymnasium environment to wrap.
        bins: The number of values for each component, from 2 to ``MAX_BINS``.
        low: Replaces the lower bounds of a Box observation. Smaller values fall in the first bin.
        high: Replaces its upper bounds. Larger values fall in the last bin.

    Raises:
        InputError: ``low`` and ``high`` are out of order or do not fit the observation space.
            Later, from ``step``: an unbounded component varies, but only within one bin.
    """
    if not isinstance(env, Env):
        raise InputTypeError(f"the environment must be a Gymnasium Env, not {env!r}")
    observation_space = env.observation_space
    if low is not None or high is not None:
        if not isinstance(observation_space, spaces.Box):
            raise InputError(f"low and high apply to a Box observation, not to {observation_space}")
        bounds = (
            observation_space.low if low is None else low,
            observation_space.high if high is None else high,
        )
        try:
            lows, highs = (
                np.broadcast_to(np.asarray(b, float), observation_space.shape) for b in bounds
            )
            observation_space = spaces.Box(lows, highs, dtype=np.float64)
        except ValueError:
            raise InputError(
                f"low and high must be in order, and fit {observation_space.shape}"
            ) from None
    return _Binned(
        env, validate_integer("the number of bins", bins, 2, MAX_BINS), observation_space
    )
