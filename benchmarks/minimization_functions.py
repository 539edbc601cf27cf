"""Test functions for the minimisation benchmark.

Each factory draws one instance and returns its domains and f(array). A domain is a positive size
(ordered), a negative size (categorical), (low, high) or (low, high, "log"). Functions with an
interval are offset so that their minimum is 0, except where a docstring says otherwise.
"""

import numpy as np

HARTMANN_WIDTHS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


class Problem:
    """One seeded instance of a factory, as a function of the keywords x0, x1, …"""

    def __init__(self, factory, seed):
        self.rng, self.noise = np.random.default_rng([seed, 1]), NOISE.get(factory, 0)
        domains, self._function = factory(self.rng)
        self.domains = {f"x{index}": domain for index, domain in enumerate(domains)}

    def evaluate_exact(self, point):
        return float(self._function(np.array([point[name] for name in self.domains])))

    def evaluate_noisy(self, **point):
        return self.evaluate_exact(point) + self.noise * self.rng.normal()


def ackley(rng):
    centre = rng.uniform(-20, 20, 5)

    def f(x):
        z = x - centre
        funnel = 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2)))
        return 20 + np.e - funnel - np.exp(np.mean(np.cos(2 * np.pi * z)))

    return [(-32.768, 32.768)] * 5, f


def hartmann(rng):
    """The usual form, whose minimum is −3.32237."""

    def f(x):
        exponents = np.sum(HARTMANN_WIDTHS * (x - HARTMANN_CENTRES) ** 2, axis=1)
        return -np.array([1, 1.2, 3, 3.2]) @ np.exp(-exponents)

    return [(0.0, 1.0)] * 6, f


def branin(rng):
    def f(x):
        valley = x[1] - 5.1 * x[0] ** 2 / (4 * np.pi**2) + 5 * x[0] / np.pi - 6
        return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10 - 5 / (4 * np.pi)

    return [(-5.0, 10.0), (0.0, 15.0)], f


def rosenbrock(rng):
    shift = rng.uniform(-0.5, 0.5, 4)

    def f(x):
        z = x + shift
        return np.sum(100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2)

    return [(-2.0, 2.0)] * 4, f


def styblinski_tang(rng):
    shift = rng.uniform(-1, 1, 4)

    def f(x):
        z = x + shift
        return np.sum((z**4 - 16 * z**2 + 5 * z) / 2 + 39.1661657)

    return [(-5.0, 5.0)] * 4, f


def rotated_cone(rng):
    matrix, centre = rng.normal(size=(5, 5)) + 1.5 * np.eye(5), rng.uniform(-4, 4, 5)
    return [(-5.0, 5.0)] * 5, lambda x: np.abs(matrix @ (x - centre)).sum()


def random_waves(rng):
    """An approximate sample of a Gaussian process. Its minimum is unknown."""
    frequencies, phases = rng.normal(size=(60, 4)) * rng.uniform(2, 6, 4), rng.uniform(0, 7, 60)
    return [(0.0, 1.0)] * 4, lambda x: np.cos(frequencies @ x + phases).sum() / np.sqrt(30)


def mixed_training(rng):
    """The best rate depends on the optimiser, and the best dropout on the depth."""
    rates, floors = rng.uniform(-4, -1.5, 3), rng.permutation([0, 0.05, 0.15])
    decay, depth = rng.uniform(-6, -2), rng.integers(2, 7)

    def f(x):
        rate_error = np.log10(x[0]) - rates[int(x[4])]
        regularisation = 0.02 * (np.log10(x[1]) - decay) ** 2 + (x[2] - 0.05 * x[3]) ** 2
        divergence = 0.5 * max(rate_error - 1, 0)
        size = 0.01 * (x[3] - depth) ** 2
        return floors[int(x[4])] + np.tanh(0.3 * rate_error**2) + divergence + regularisation + size

    return [(1e-5, 1.0, "log"), (1e-7, 0.1, "log"), (0.0, 0.8), 9, -3], f


def levy(rng):
    centre = rng.uniform(-6, 6, 5)

    def f(x):
        w = 1 + (x - centre) / 4
        middle = np.sum((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
        last = (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
        return np.sin(np.pi * w[0]) ** 2 + middle + last

    return [(-10.0, 10.0)] * 5, f


def griewank(rng):
    centre = rng.uniform(-30, 30, 6)

    def f(x):
        z = x - centre
        return 1 + np.sum(z**2) / 4000 - np.prod(np.cos(z / np.sqrt(np.arange(1, 7))))

    return [(-50.0, 50.0)] * 6, f


def michalewicz(rng):
    def f(x):
        return 3.698857 - np.sum(np.sin(x) * np.sin(np.arange(1, 5) * x**2 / np.pi) ** 20)

    return [(0.0, np.pi)] * 4, f


def goldstein_price(rng):
    def f(x):
        a, b = x
        first = 19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2
        second = 18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2
        return (1 + (a + b + 1) ** 2 * first) * (30 + (2 * a - 3 * b) ** 2 * second) - 3

    return [(-2.0, 2.0)] * 2, f


def different_powers(rng):
    rotation, centre = np.linalg.qr(rng.normal(size=(10, 10)))[0], rng.uniform(-4, 4, 10)
    powers = np.linspace(2, 6, 10)
    return [(-5.0, 5.0)] * 10, lambda x: np.sqrt(np.sum(np.abs(rotation @ (x - centre)) ** powers))


def mixed_wells(rng):
    """The category selects a well, and the integer shifts it."""
    centres, depths = rng.uniform(0.15, 0.85, (4, 3)), rng.permutation([1, 0.8, 0.6, 0.5])
    level = rng.integers(2, 10)

    def f(x):
        offset = x[:3] - centres[int(x[4])] - 0.02 * (x[3] - level)
        return 1 - depths[int(x[4])] * np.exp(-4 * offset @ offset - 0.02 * (x[3] - level) ** 2)

    return [(0.0, 1.0)] * 3 + [12, -4], f


def weighted_bits(rng):
    weights = rng.normal(size=20)
    return [-2] * 20, lambda x: x @ weights


def categories_with_pairs(rng):
    effects, tables = rng.normal(size=(8, 4)), rng.normal(size=(3, 4, 4))
    first, second = rng.permutation(8)[:6].reshape(2, 3)

    def f(x):
        return effects[range(8), x].sum() + tables[range(3), x[first], x[second]].sum()

    return [-4] * 8, f


def rotated_bowl(rng):
    matrix, centre = rng.normal(size=(6, 6)) + 1.5 * np.eye(6), rng.uniform(3, 17, 6)
    return [21] * 6, lambda x: np.sum((matrix @ (x - centre)) ** 2)


def spin_glass(rng):
    couplings = np.triu(rng.normal(size=(14, 14)) * (rng.random((14, 14)) < 0.25), 1)
    fields = 0.5 * rng.normal(size=14)
    return [-2] * 14, lambda x: (2 * x - 1) @ couplings @ (2 * x - 1) + fields @ (2 * x - 1)


def nk_landscape(rng):
    tables = rng.random((16, 8))
    links = np.array([[i, *rng.permutation(np.delete(range(16), i))[:2]] for i in range(16)])
    return [-2] * 16, lambda x: tables[range(16), x[links] @ [4, 2, 1]].sum()


def job_assignment(rng):
    times = rng.uniform(1, 10, (10, 3))
    return [-3] * 10, lambda x: np.bincount(x, times[range(10), x]).max()


def noisy_mixed(rng):
    """Scored without the noise, which ``NOISE`` gives."""
    centres, effects = rng.uniform(1, 10, (3, 4)), rng.normal(size=(3, 3))

    def f(x):
        return np.abs(x[:4] - centres[x[4]]).sum() / 3 + effects[range(3), x[4:]].sum()

    return [12] * 4 + [-3] * 3, f


def rastrigin_grid(rng):
    centre = rng.integers(4, 17, 5)

    def f(x):
        z = (x - centre) * 0.4
        return np.sum(z**2 + 10 - 10 * np.cos(2 * np.pi * z))

    return [21] * 5, f


TUNING_SET = [
    ackley,
    hartmann,
    branin,
    rosenbrock,
    styblinski_tang,
    rotated_cone,
    random_waves,
    mixed_training,
    weighted_bits,
    categories_with_pairs,
    rotated_bowl,
    spin_glass,
    nk_landscape,
    job_assignment,
]
HELD_OUT = [
    levy,
    griewank,
    michalewicz,
    goldstein_price,
    different_powers,
    mixed_wells,
    rastrigin_grid,
    noisy_mixed,
]
NOISE = {noisy_mixed: 0.4}
FUNCTIONS = {factory.__name__: factory for factory in TUNING_SET + HELD_OUT}
