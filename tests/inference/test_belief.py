import numpy as np
import pytest

from aixi.core.errors import ImpossiblePerceptError
from aixi.core.pomdp import POMDP
from aixi.inference.belief import (
    Belief,
    compute_successors,
    condition_dense_beliefs,
    condition_mapping_belief,
)


@pytest.mark.parametrize("percept_index", [0, 1])
def test_each_representation_matches_bayes_rule(percept_index):
    rng = np.random.default_rng(0)
    prior, transitions = np.array([0.3, 0, 0.7]), rng.dirichlet(np.ones(3), 3)
    emissions = rng.dirichlet(np.ones(2), 3)
    table, likelihoods = transitions[:, :, None] * emissions, emissions[:, percept_index]
    masses = prior[:, None] * table[:, :, percept_index]
    evidence, expected = masses.sum(), masses.sum(axis=0) / masses.sum()

    assert condition_dense_beliefs(prior @ transitions, likelihoods) == pytest.approx(expected)

    actual = condition_mapping_belief((index[1], mass) for index, mass in np.ndenumerate(masses))
    assert actual == (pytest.approx(dict(enumerate(expected))), pytest.approx(evidence))

    _, next_states, percept_indices = np.indices(table.shape).reshape(3, -1)
    pomdp = POMDP(
        1, 2, np.arange(4) * 6, next_states, percept_indices, table.ravel(), np.zeros(18), prior
    )
    children = compute_successors(pomdp, Belief.from_dense(prior))
    assert children.belief(percept_index).weights == pytest.approx(expected)
    assert children.probabilities[percept_index] == pytest.approx(evidence)


def test_condition_mapping_belief_raises_on_zero_evidence():
    with pytest.raises(ImpossiblePerceptError):
        condition_mapping_belief([("left", 0.0)])
