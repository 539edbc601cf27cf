"""An upper bound on a POMDP's value, from bounds at some beliefs and the value's convexity."""

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.inference.belief import Belief, Successors
from aixi.jit.decorators import inline, kernel
from aixi.planners.point_based.partition import Partition
from aixi.planners.point_based.selection import find_argmax

NO_POINT = -1
SUPERSEDED = -1
_POINT = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "changed", "corner_version", "previous")]
    + [("value", np.float64), ("gain", np.float64)]
)


class Sawtooth:
    """V(b) ≤ c·b − maxᵢ (c·bᵢ − vᵢ)·minₛ b(s)/bᵢ(s), where vᵢ bounds V(bᵢ) and c each state.

    It is also at most maxₐ b·informed[:, a]. The points of each block form a linked list, newest
    first, so that a child is compared only with the points that are new to it and in its block.
    """

    def __init__(self, informed: Floats, partition: Partition) -> None:
        self._blocks = partition.blocks
        self._newest_points = np.full(len(partition.members), NO_POINT)
        self.informed = np.ascontiguousarray(informed)
        self.corners = informed.max(axis=1)
        self._points = np.zeros(0, _POINT)
        self._states, self._weights = np.zeros(0, np.uint32), np.zeros(0)
        self._count = self._filled = 0
        self._clock = self._corner_version = 1

    def record_bound(self, belief: Belief, value: float, point: int) -> int:
        """Record V(belief) ≤ value. Takes and returns the belief's point, at first NO_POINT."""
        self._clock += 1
        if len(belief.states) == 1:
            self.corners[belief.states[0]] = min(value, self.corners[belief.states[0]])
            self._corner_version += 1
            return NO_POINT
        if point == NO_POINT:
            start, stop = self._filled, self._filled + len(belief.states)
            if stop > len(self._states):
                self._states = np.resize(self._states, 2 * stop)
                self._weights = np.resize(self._weights, 2 * stop)
            # The most probable states come first, which exits the ratio loop soonest.
            order = np.argsort(-belief.weights, kind="stable")
            self._states[start:stop] = belief.states[order]
            self._weights[start:stop] = belief.weights[order]
            self._filled = stop
        else:
            start, stop, _, *others = self._points[point].item()
            self._points[point] = (start, stop, SUPERSEDED, *others)
        point, block = self._count, self._blocks[belief.states[0]]
        if point == len(self._points):
            self._points = np.resize(self._points, 2 * point + 4)
        self._points[point] = (start, stop, self._clock, 0, self._newest_points[block], value, 0.0)
        self._newest_points[block], self._count = point, point + 1
        return point

    def tighten_bounds(
        self,
        children: Successors,
        rewards: Floats,
        discount: float,
        point_versions: Ints,
        values: Floats,
        action_values: Floats,
    ) -> int:
        """Lower children's ``values`` and their ``action_values`` until the highest is current.

        Only points newer than ``point_versions[action]`` are tried. Returns the operation count.
        """
        return _tighten_bounds(
            (self._points[: self._count], self._states, self._weights, self.corners),
            (self._blocks, self._newest_points),
            (self._clock, self._corner_version),
            self.informed,
            tuple(children),  # type: ignore[arg-type]
            rewards,
            discount,
            (point_versions, values, action_values),
        )


@kernel
def _tighten_bounds(
    bound: tuple[np.ndarray, Ints, Floats, Floats],
    lists: tuple[Ints, Ints],
    versions: tuple[int, int],
    informed: Floats,
    children: tuple[Ints, Ints, Floats, Ints, Ints, Floats],
    rewards: Floats,
    discount: float,
    cached: tuple[Ints, Floats, Floats],
) -> int:
    points, point_states, point_weights, corners = bound
    blocks, newest_points = lists
    clock, corner_version = versions
    first_child, _, probabilities, starts, states, weights = children
    point_versions, values, action_values = cached
    dense, changed_points = np.zeros(len(corners), np.float64), np.empty(len(points), np.int64)
    operations = 0
    while True:
        action = find_argmax(action_values)
        if point_versions[action] == clock:
            return operations
        first_visit, block, count = action_values[action] == np.inf, -1, 0
        next_value = 0.0
        for child in range(first_child[action], first_child[action + 1]):
            span, plane = range(starts[child], starts[child + 1]), 0.0
            for index in span:
                dense[states[index]] = weights[index]
                plane += weights[index] * corners[states[index]]
            if first_visit:
                values[child] = -np.inf
                for other in range(len(rewards)):
                    total = 0.0
                    for index in span:
                        total += weights[index] * informed[states[index], other]
                    values[child] = max(values[child], total)
            elif blocks[states[starts[child]]] != block:
                block = blocks[states[starts[child]]]
                version = point_versions[action]
                count = _list_new_points(points, newest_points[block], version, changed_points)
            gain = max(plane - values[child], 0.0)
            for index in range(count):
                point = points[changed_points[index]]
                if dense[point_states[point["start"]]] > 0:
                    if point["corner_version"] != corner_version:
                        _update_gain(point, point_states, point_weights, corners)
                        point["corner_version"] = corner_version
                    gain = _compute_max_gain(gain, point, point_states, point_weights, dense)
            for index in span:
                dense[states[index]] = 0.0
            values[child] = plane - gain
            next_value += probabilities[child] * values[child]
            operations += 8 * count + len(span)
        action_values[action] = rewards[action] + discount * next_value
        if not first_visit:  # A first visit only ranks the action, without the points.
            point_versions[action] = clock


@inline
def _list_new_points(points: np.ndarray, point: int, version: int, indices: Ints) -> int:
    """Write the list from ``point`` to ``indices`` while it is newer than ``version``, and return
    the count. Superseded points are unlinked on the way; the head of a list is never one.
    """
    count = 0
    while point != NO_POINT and points[point]["changed"] > version:
        indices[count], previous = point, points[point]["previous"]
        while previous != NO_POINT and points[previous]["changed"] == SUPERSEDED:
            previous = points[previous]["previous"]
        points[point]["previous"] = previous
        point, count = previous, count + 1
    return count


@inline
def _update_gain(point: np.void, states: Ints, weights: Floats, corners: Floats) -> None:
    """Store the distance of ``point`` below the plane through the corners."""
    plane = 0.0
    for index in range(point["start"], point["stop"]):
        plane += weights[index] * corners[states[index]]
    point["gain"] = plane - point["value"]


@inline
def _compute_max_gain(
    gain: float, point: np.void, states: Ints, weights: Floats, dense: Floats
) -> float:
    """Return max(``gain``, the reduction of the bound by ``point`` at the belief ``dense``)."""
    point_gain: float = point["gain"]
    if point_gain <= gain:
        return gain
    min_ratio = 1.0
    for index in range(point["start"], point["stop"]):
        if dense[states[index]] < min_ratio * weights[index]:
            if dense[states[index]] * point_gain <= gain * weights[index]:
                return gain
            min_ratio = dense[states[index]] / weights[index]
    return min_ratio * point_gain
