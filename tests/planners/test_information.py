import numpy as np
import pytest

from aixi.planners.value_iteration.information import InformationPrior, InformationValues


def compute_prices(counts, **keywords):
    """Price the actions of one state to which they all return, with no estimation error."""
    counts = np.concatenate([np.zeros(len(counts)), counts])
    pairs = np.flatnonzero(counts)
    edges = np.stack([pairs, np.ones_like(pairs), counts[pairs].astype(int)], axis=1)
    values, errors = np.zeros((2, len(counts) // 2)), np.zeros(len(counts))
    mdp = values, 1.0, counts, errors, edges, np.ones(len(pairs)), np.array([0.0, 1.0])
    information = InformationValues(*mdp, 0.0, 100.0, InformationPrior(), **keywords)
    return information.prices[len(counts) // 2 :]


def test_a_try_that_may_be_misattributed_keeps_a_fraction_of_the_first_price():
    counts = np.array([0.0, 1.0, 3.0])
    first_price, *later_prices = compute_prices(counts)
    assert first_price == pytest.approx(100 / (2 + 2))
    assert later_prices == pytest.approx([0, 0])
    assert compute_prices(counts, misattribution=0.2) == pytest.approx(first_price * 0.2**counts)
