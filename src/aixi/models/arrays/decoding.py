"""An invertible decoding of arrays into the positions of a few objects and a remaining scene.

An object is an occurrence of a value that appears at most 8 times in a channel, ignoring cells
where it always appears. Occurrences are distinguished in row-major order. Of three axes, the
shortest holds the channels.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.spaces import Fields

MIN_ARRAY_CELLS = 17
"""In a smaller array, a context tree over the raw fields can already link any two cells."""
MAX_OBJECTS = 8
ABSENT = -1


class Plane(NamedTuple):
    """One channel of an array, or the whole array if it has no channels.

    Attributes:
        array: The index of the array in ``Fields.arrays``.
        fields: The observation field of each cell, in the shape of the grid.
        name: The array with the index of the channel, such as ``observation[:, :, 0]``.
    """

    array: int
    fields: Ints
    name: str


class Marker(NamedTuple):
    """A value whose first ``object_count`` occurrences in a plane, in row-major order, are objects.

    Attributes:
        plane: An index in ``list_planes``.
        background: The value that replaces an object in the scene.
        fixed_cells: The cells at which the value is part of the scene, as flat indices.
    """

    plane: int
    value: float
    background: float
    object_count: int
    fixed_cells: tuple[int, ...]


def list_planes(observations: Fields) -> list[Plane]:
    """Return the planes of every large array. Of three axes, the shortest holds the channels."""
    planes = []
    for array, (first_field, shape) in enumerate(observations.arrays):
        if math.prod(shape) < MIN_ARRAY_CELLS:
            continue
        fields = first_field + np.arange(math.prod(shape)).reshape(shape)
        name = observations.names[first_field].removesuffix("[0]" * len(shape))
        if len(shape) != 3:
            planes.append(Plane(array, fields.squeeze(), name))
            continue
        axis = min((2, 0, 1), key=shape.__getitem__)
        for channel in range(shape[axis]):
            index = ", ".join(str(channel) if other == axis else ":" for other in range(3))
            plane_fields = np.asarray(fields.take(channel, axis)).squeeze()
            planes.append(Plane(array, plane_fields, f"{name}[{index}]"))
    return planes


def find_markers(planes: list[Plane], numbers: Floats) -> tuple[Marker, ...]:
    """Return the values that occur at most a few times in each observation, most frequent first.

    Args:
        numbers: A sample of observations, shape [observation_count, field_count].
    """
    candidates = [
        *_list_candidates(index, numbers[:, plane.fields.ravel()])
        for index, plane in enumerate(planes)
    ]
    markers: list[Marker] = []
    for _, marker in sorted(candidates, key=lambda candidate: -candidate[0]):
        if sum(other.object_count for other in markers) + marker.object_count <= MAX_OBJECTS:
            markers.append(marker)
    return tuple(sorted(markers))


def _list_candidates(plane: int, cells: Floats) -> Iterator[tuple[int, Marker]]:
    """Yield each possible marker, with the number of observations in which it occurs."""
    values, counts = np.unique(cells, return_counts=True)
    background, *others = values[np.argsort(-counts, kind="stable")[: MAX_OBJECTS + 1]].tolist()
    for value in others:
        is_match = cells == value
        is_fixed = is_match.all(axis=0)
        occurrences = is_match[:, ~is_fixed].sum(axis=1)
        if 0 < occurrences.max() <= MAX_OBJECTS and not math.isnan(background):
            fixed_cells = tuple(np.flatnonzero(is_fixed).tolist())
            marker = Marker(plane, value, background, int(occurrences.max()), fixed_cells)
            yield int(np.count_nonzero(occurrences)), marker


class ArrayDecoding:
    """Splits the arrays of an observation into object coordinates and a scene, losing nothing.

    The scene is the arrays with the background in place of each object. With no markers it is the
    arrays themselves.

    Attributes:
        array_fields: The fields of the arrays, in ascending order.
        object_planes: The plane of each object.
        coordinate_sizes: The length of the axis of each coordinate, object by object.
    """

    def __init__(self, observations: Fields, markers: tuple[Marker, ...]) -> None:
        self.planes, self.markers = list_planes(observations), markers
        self.array_fields = np.sort(np.concatenate([p.fields.ravel() for p in self.planes]))
        self.object_planes = [*[self.planes[m.plane]] * m.object_count for m in markers]
        self.coordinate_sizes = [*plane.fields.shape for plane in self.object_planes]

    def list_coordinate_names(self) -> list[str]:
        names = []
        for marker in self.markers:
            plane, count = self.planes[marker.plane], marker.object_count
            axes = {1: ["index"], 2: ["row", "column"]}.get(plane.fields.ndim)
            axes = axes or [f"index on axis {axis}" for axis in range(plane.fields.ndim)]
            for rank in range(1, count + 1):
                occurrence = f" ({rank} of {count})" * (count > 1)
                target = f"{marker.value:g}{occurrence} in {plane.name}"
                names += [f"{axis} of {target}" for axis in axes]
        return names

    def decode_arrays(self, numbers: Floats) -> tuple[list[Ints], Floats]:
        """Decode observations, shape [observation_count, field_count].

        Returns:
            Each object's coordinates or ``ABSENT``, shape [axis_count, observation_count]; and a
            copy of ``numbers`` that holds the scenes.
        """
        scenes, items = numbers.copy(), np.arange(len(numbers))
        positions = []
        for marker in self.markers:
            grid = self.planes[marker.plane].fields
            is_match = numbers[:, grid.ravel()] == marker.value
            if marker.fixed_cells:
                is_match[:, marker.fixed_cells] = False
            for _ in range(marker.object_count):
                cells = is_match.argmax(axis=1)
                is_present = is_match[items, cells]
                is_match[items, cells] = False
                scenes[is_present, grid.flat[cells[is_present]]] = marker.background
                positions.append(np.where(is_present, np.unravel_index(cells, grid.shape), ABSENT))
        return positions, scenes

    def compute_attributes(self, numbers: Floats) -> Floats:
        """Return what observations can have in common wherever their objects are.

        These are the offsets between objects with their signs, the scene's cells next to each
        object, and all its cells. NaN stands for an absent object or a cell outside the grid.

        Returns:
            Shape [attribute_count, observation_count].
        """
        positions, scenes = self.decode_arrays(numbers)
        objects = list(zip(self.object_planes, positions, strict=True))
        attributes = []
        for (plane, position), (other_plane, other) in combinations(objects, 2):
            if plane.array == other_plane.array:
                is_absent = (position == ABSENT) | (other == ABSENT)
                offset = np.where(is_absent, np.nan, other - position)
                attributes += [*offset, *np.sign(offset)]
        for plane, position in objects:
            channels = np.array([p.fields for p in self.planes if p.array == plane.array])
            axes = np.eye(len(position), dtype=int)
            for step in (*axes, *-axes):
                neighbor = position + step[:, None]
                inside = neighbor.clip(0, np.array(plane.fields.shape)[:, None] - 1)
                is_valid = (neighbor == inside).all(axis=0) & (position[0] != ABSENT)
                values = scenes[np.arange(len(scenes)), channels[:, *inside]]
                attributes += [*np.where(is_valid, values, np.nan)]
        return np.vstack([*attributes, scenes[:, self.array_fields].T])
