"""The terms of a regression function, and their basis functions."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.gaussian_process.covariance import build_matern_spectrum, compute_fourier_features

MAX_LABELS = 32
LEVEL_TOLERANCE = 1e-4
MAX_DEVIATIONS = 12.0
"""Standardized inputs are clipped to this, which bounds the extrapolation of every term."""


class Input(NamedTuple):
    """A column of the data, read as an ordered number or as an unordered label."""

    column: int
    is_label: bool = False


class Term(NamedTuple):
    """A summand of the regression function.

    With ``length_scale`` 0 it is the product of at most two inputs. Otherwise it is a Gaussian
    process on its inputs, whose length scale is in standard deviations.
    """

    inputs: tuple[Input, ...]
    length_scale: float = 0.0


INTERCEPT = Term(())


class Encoding(NamedTuple):
    """Maps data to coordinates: a standard score for a number, an indicator for each label.

    Each array has shape [coordinate_count]. A number has the level NaN.
    """

    columns: Ints
    levels: Floats
    means: Floats
    scales: Floats

    def encode_rows(self, data: Floats) -> Floats:
        """Return the coordinates of ``data``, shape [row_count, coordinate_count]."""
        values = data.take(self.columns, axis=1)
        if not (is_number := np.isnan(self.levels)).all():
            values = np.where(is_number, values, np.abs(values - self.levels) < LEVEL_TOLERANCE)
        values -= self.means
        values *= self.scales
        return np.minimum(
            np.maximum(values, -MAX_DEVIATIONS, out=values), MAX_DEVIATIONS, out=values
        )

    def select_coordinates(self, indices: Ints) -> Encoding:
        return Encoding._make(array[indices] for array in self)


class Basis(NamedTuple):
    """Products of pairs of coordinates, then random Fourier features.

    Attributes:
        factors: The two coordinates of each product, shape [2, product_count].
        frequencies: Shape [coordinate_count, cosine_count]. Row 0 holds the phases, since
            coordinate 0 is the constant 1.
    """

    encoding: Encoding
    factors: Ints
    frequencies: Floats

    def compute_sums(self, data: Floats, weights: Floats) -> Floats:
        """Return the weighted sum of the basis functions at each row of ``data``."""
        coordinates, left, right = self.encoding.encode_rows(data), self.factors[0], self.factors[1]
        products = coordinates.take(left, axis=1) * coordinates.take(right, axis=1)
        sums: Floats = products @ weights[: len(left)]
        if len(weights) > len(left):
            cosines = compute_fourier_features(coordinates, self.frequencies)
            sums += cosines @ weights[len(left) :].astype(np.float32)
        return sums


def merge_bases(bases: Sequence[Basis]) -> tuple[Basis, list[Ints]]:
    """Return one basis with the functions of all ``bases``, and the indices of each one's."""
    positions: dict[bytes, int] = {}
    factors, maps = [], []
    for basis in bases:
        rows = np.column_stack(basis.encoding)
        maps.append(np.array([positions.setdefault(row.tobytes(), len(positions)) for row in rows]))
        factors.append(maps[-1][basis.factors])
    product_counts = [basis.factors.shape[1] for basis in bases]
    cosine_counts = [basis.frequencies.shape[1] for basis in bases]
    ends = np.cumsum(product_counts + cosine_counts)
    blocks = np.split(np.arange(ends[-1]), ends[:-1])
    frequencies = np.zeros((len(positions), ends[-1]), np.float32)
    for basis, rows, block in zip(bases, maps, blocks[len(bases) :], strict=True):
        frequencies[np.ix_(rows, block)] = basis.frequencies
    columns, *arrays = np.array([np.frombuffer(key) for key in positions]).T.copy()
    merged = Basis(
        Encoding(columns.astype(np.int64), *arrays),
        np.hstack(factors),
        frequencies[:, sum(product_counts) :].copy(),
    )
    return merged, [np.concatenate(blocks[index :: len(bases)]) for index in range(len(bases))]


class Design:
    """The coordinates of the training rows under every input.

    Attributes:
        indices: The coordinates of each input. Inputs that never vary are left out.
        coordinates: Shape [row_count, coordinate_count].
    """

    def __init__(
        self, encoding: Encoding, indices: Mapping[Input, Ints], coordinates: Floats
    ) -> None:
        self.encoding, self.indices, self.coordinates = encoding, indices, coordinates

    @classmethod
    def from_data(
        cls, data: Floats, columns: Sequence[int], label_columns: Collection[int]
    ) -> Self:
        """Offer each of ``columns`` as a number, and those in ``label_columns`` also as labels."""
        rows, indices = [(0, math.nan, -1e30, 1e-30)], {}  # The constant 1.
        means, deviations = data.mean(axis=0), data.std(axis=0)
        for column in columns:
            if deviations[column] < 1e-7:
                continue
            indices[Input(column)] = np.array([len(rows)])
            rows.append((column, math.nan, means[column], 1 / deviations[column]))
            if column not in label_columns:
                continue
            levels, counts = np.unique(data[:, column], return_counts=True)
            if 2 < len(levels) <= min(MAX_LABELS, len(data) / 3):
                indices[Input(column, True)] = len(rows) + np.arange(len(levels))
                rows += [
                    (column, *pair, 1.5) for pair in zip(levels, counts / len(data), strict=True)
                ]
        sources, levels, means, scales = np.array(rows).T
        encoding = Encoding(sources.astype(np.int64), levels, means, scales)
        return cls(encoding, indices, encoding.encode_rows(data))

    def has_inputs(self, term: Term) -> bool:
        return all(item in self.indices for item in term.inputs)

    def count_coordinates(self, term: Term) -> list[int]:
        return [len(self.indices[item]) for item in term.inputs]

    def compute_features(self, term: Term) -> Floats:
        """Return the term's basis functions at the rows, shape [row_count, function_count]."""
        if term.length_scale:
            indices, frequencies = self._list_frequencies(term)
            cosines = compute_fourier_features(self.coordinates[:, indices], frequencies)
            return np.asarray(cosines.astype(float) * math.sqrt(2 / cosines.shape[1]))
        left, right = self._list_factors(term)
        return np.asarray(self.coordinates[:, left] * self.coordinates[:, right])

    def build_basis(self, terms: Sequence[Term]) -> tuple[Basis, Floats]:
        """Return the basis of ``terms``, which list products first, and its amplitudes.

        The basis functions times the amplitudes are those of ``compute_features``.
        """
        inputs = {item for term in terms for item in term.inputs}
        used = np.sort(np.concatenate([[0], *[self.indices[item] for item in inputs]]))
        factors = np.hstack([self._list_factors(term) for term in terms if not term.length_scale])
        amplitudes, blocks = [np.ones(factors.shape[1])], [np.zeros((len(used), 0), np.float32)]
        for indices, frequencies in [self._list_frequencies(t) for t in terms if t.length_scale]:
            count = frequencies.shape[1]
            blocks.append(np.zeros((len(used), count), np.float32))
            blocks[-1][used.searchsorted(indices)] = frequencies
            amplitudes.append(np.full(count, math.sqrt(2 / count)))
        encoding = self.encoding.select_coordinates(used)
        return Basis(encoding, used.searchsorted(factors), np.hstack(blocks)), np.hstack(amplitudes)

    def _list_factors(self, term: Term) -> Ints:
        left, right, *_ = [self.indices[item] for item in term.inputs] + [np.zeros(1, int)] * 2
        return np.stack([np.repeat(left, len(right)), np.tile(right, len(left))])

    def _list_frequencies(self, term: Term) -> tuple[Ints, Floats]:
        indices = np.concatenate([[0], *[self.indices[item] for item in term.inputs]])
        input_count = len(term.inputs)
        count = min(16 * input_count + 16 * (input_count > 2), 112)
        frequencies = build_matern_spectrum(len(indices) - 1, count).astype(np.float32)
        frequencies[1:] /= term.length_scale * math.sqrt(input_count)
        return indices, frequencies
