import numpy as np
import pytest

from aixi.core.laws import BrokenLawError, check_model
from aixi.core.model import Model, Percept
from aixi.environments.world_env import make_world
from aixi.models.deterministic import Deterministic
from aixi.models.dirichlet import DirichletTransitions
from aixi.models.hidden_dirichlet import HiddenDirichlet
from aixi.models.markov import MarkovMixture
from aixi.models.mixture import Mixture
from aixi.models.parametric import Particles
from aixi.models.world_classes import build_default_hypothesis_class
from aixi.models.world_model import WorldModel

TABLES = np.random.default_rng(0).dirichlet(np.ones(3), (2, 3, 2))
MODELS = {
    "markov": lambda: MarkovMixture({"a": TABLES[0], "b": TABLES[1]}, [0, 1, 2]),
    "dirichlet": lambda: DirichletTransitions(3, 2, [0, 1, 2]),
    "hidden": lambda: HiddenDirichlet(TABLES[0], TABLES[1, :, 0], [0, 1, 0], [0.5, 0.5, 0]),
    "particles": lambda: Particles(lambda s, a, p: {Percept(a, 0.0): p}, {"p": (0, 1)}, 50),
    "deterministic": lambda: Deterministic(lambda actions: Percept(sum(actions), 0.0)),
    "nested": lambda: Mixture({name: MODELS[name]() for name in ("markov", "dirichlet")}),
}
WORLDS = [
    ("tiger", {}),
    ("bandit", {}),
    ("nim", {"heaps": [2, 3]}),
    ("gridworld", {"map": "SND/T.."}),
    ("heaven-hell", {}),
    ("needle", {"actions": 5, "hint": True}),
    ("sequence-prediction", {"noise": 0.1}),
    ("sequence-prediction", {"pattern": "012", "reveal": True}),
]


@pytest.mark.parametrize("name", MODELS)
def test_check_model_accepts_each_built_in_model(name):
    check_model(MODELS[name](), 2, cycles=5, samples=40)


@pytest.mark.parametrize("build_model", [WorldModel, build_default_hypothesis_class])
@pytest.mark.parametrize(("name", "arguments"), WORLDS)
def test_check_model_accepts_world_models_and_default_classes(name, arguments, build_model):
    world = make_world(name, **arguments)
    model = build_model(world)
    model.start(next(iter(world.openings())).observation)
    check_model(model, int(world.action_space.n), cycles=6, samples=60)


class Laplace(Model):
    def __init__(self):
        self.bits = []

    def distribution(self, action):
        one = (sum(self.bits) + 1) / (len(self.bits) + 2)
        return {Percept(0, 0.0): 1 - one, Percept(1, 0.0): one}

    def update(self, action, percept):
        self.bits.append(percept.observation)

    def undo(self):
        self.bits.pop()


def update_non_atomically(self, action, percept):
    self.bits.append(1)
    if percept.reward:
        raise ValueError


@pytest.mark.parametrize(
    ("method", "broken_method", "law"),
    [
        ("distribution", lambda self, action: {Percept(0, 0.0): 1.2}, "at most 1"),
        (
            "distribution",
            lambda self, action: {Percept(0, 0.0): 1.25, Percept(1, 0.0): -0.25},
            r"observation=1.*has probability -0\.25 after action 0",
        ),
        ("distribution", lambda self, action: {0: 1.0}, "map each Percept"),
        ("probability", lambda self, action, percept: 0.4, "agree with distribution"),
        ("sample", lambda self, action, rng: Percept(0, 0.0), "samples must follow"),
        ("undo", lambda self: None, "change nothing|invert"),
        ("update", update_non_atomically, "change nothing"),
        ("key", lambda self: len(self.bits), "equal keys"),
        ("commit", lambda self: self.bits.append(1), "commit"),
        ("legal", lambda self: np.zeros(1, bool), "legal"),
    ],
)
def test_check_model_names_each_broken_law(method, broken_method, law):
    check_model(Laplace(), 1, cycles=4)
    with pytest.raises(BrokenLawError, match=law):
        check_model(type("Faulty", (Laplace,), {method: broken_method})(), 1, cycles=4)


def test_check_model_names_negative_probability_of_sampling_model():
    class Sampler(Laplace):
        distribution = Model.distribution

        def sample(self, action, rng):
            return Percept(0, 0.0)

        def probability(self, action, percept):
            return -0.5

    with pytest.raises(BrokenLawError, match=r"has probability -0\.5 after action 0"):
        check_model(Sampler(), 1)
