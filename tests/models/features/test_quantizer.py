from itertools import pairwise

import numpy as np
import pytest

from aixi.models.features.quantizer import Quantizer, find_edges


def test_exact_symbols_follow_first_appearance():
    quantizer = Quantizer()
    assert [*map(quantizer.add_value, [5.0, -1.0, 5.0, 0.0])] == [1, 2, 1, 3]
    assert quantizer.get_symbol(7.0) == quantizer.get_symbol(8.0) == 4


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 3e-9), (1e290, -1e292)])
def test_each_cluster_is_an_interval_in_any_units(scale, offset):
    rng, quantizer = np.random.default_rng(0), Quantizer()
    clusters = rng.integers(3, size=300)
    values = (np.array([0, 10, 25])[clusters] + rng.normal(0, 0.5, 300)) * scale + offset
    assert quantizer.fit_intervals(values).tolist() == (clusters + 1).tolist()
    assert [*map(quantizer.get_symbol, values)] == (clusters + 1).tolist()


@pytest.mark.parametrize("distribution", ["uniform", "normal"])
def test_one_cluster_is_cut_once_at_the_least_squares_optimum(distribution):
    values = np.sort(getattr(np.random.default_rng(0), distribution)(size=1000))
    midpoints = [(low + high) / 2 for low, high in pairwise(values)]

    def compute_squares(edge):
        return sum(
            part.var() * len(part) for part in (values[values < edge], values[values > edge])
        )

    assert find_edges(values) == pytest.approx([min(midpoints, key=compute_squares)])
