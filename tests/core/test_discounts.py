import numpy as np
import pytest

from aixi.core.discounts import MAX_TAIL_MASS, Geometric, Horizon, Lifetime, Power


def test_horizon_depth_is_constant_and_lifetime_depth_decreases():
    assert Horizon(3).weights(100).tolist() == [1, 1, 1]
    assert [Lifetime(5).get_depth(cycle) for cycle in (0, 3, 5, 9)] == [5, 2, 1, 1]


@pytest.mark.parametrize("gamma", [0.001, 0.5, 0.9, 0.999])
def test_geometric_truncates_at_first_small_tail(gamma):
    weights = Geometric(gamma).weights()
    assert weights[0] == 1
    assert (
        weights[:-1].sum() * (1 - gamma) < 1 - MAX_TAIL_MASS <= weights.sum() * (1 - gamma) + 1e-12
    )


def test_power_depth_grows_with_cycle_up_to_limit():
    discount = Power(4.0, limit=500)
    assert discount.weights(1)[:3] == pytest.approx([1, (2 / 3) ** 4, (2 / 4) ** 4])
    assert discount.get_depth(0) < discount.get_depth(10) < discount.get_depth(10**6) == 500
    untruncated = ((11 + np.arange(10**5)) / 11) ** -4.0
    assert discount.weights(10).sum() / untruncated.sum() > 1 - MAX_TAIL_MASS
    assert Power(1 + 1e-12).get_depth(5) == 1000


@pytest.mark.parametrize(
    ("discount_class", "value"),
    [(Horizon, 0), (Horizon, 2.5), (Lifetime, -1), (Geometric, 1), (Geometric, "a"), (Power, 1)],
)
def test_discount_raises_on_invalid_argument(discount_class, value):
    with pytest.raises((ValueError, TypeError), match=r"must|needs"):
        discount_class(value)
