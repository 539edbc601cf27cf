"""Agents that cover every saved class, and the script that wrote them to ``format1/``.

This module uses only documented names, so it runs under every release. ``format1/`` was written
by it under aixi 0.1.0, and never under a later one: ``python saved_cases.py DIRECTORY NAME``.
"""

import copy
import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np
import pandas as pd

import aixi
from aixi.agents.baselines import QLambda, RandomAgent
from aixi.agents.bayesian import BayesAgent, Thompson
from aixi.agents.registry import AGENTS
from aixi.environments.registry import WORLDS
from aixi.environments.world_env import make_world
from aixi.formats.pomdp_export import as_pomdp_file
from aixi.formats.pomdp_file import write_pomdp
from aixi.formats.tables import read_table
from aixi.machines.program import Program
from aixi.models.deterministic import Deterministic
from aixi.models.dirichlet import Dirichlet, DirichletTransitions
from aixi.models.hidden_dirichlet import HiddenDirichlet
from aixi.models.markov import MarkovMixture
from aixi.models.parametric import ParameterGrid, Particles
from aixi.models.program_mixture import ProgramMixture
from aixi.models.tabular import TabularModel, tabulate
from aixi.planners.bayes_adaptive import BayesAdaptive, CertaintyEquivalent
from aixi.planners.functional import best_policy
from aixi.planners.value_iteration import value_iteration
from aixi.problems.algorithmic import Enumeration, mixture_prior
from aixi.problems.concepts.agents import GeneralizingAgent, HalvingAgent
from aixi.problems.games.board_player import BoardPlayer
from aixi.problems.minimization.reduction import fm_greedy, fm_mu, fm_xi
from aixi.problems.separability import Separability
from aixi.problems.streams.evaluation import evaluate

COIN_PERCEPTS = [aixi.Percept(side, reward) for side in (0, 1) for reward in (0.0, 1.0)]
PAYOFFS = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]


class Coin(aixi.Model):
    def __init__(self, bias):
        self.bias = bias

    def distribution(self, action):
        sides = enumerate([1 - self.bias, self.bias])
        return {aixi.Percept(side, float(side == action)): p for side, p in sides}

    def update(self, action, percept): ...

    def undo(self): ...

    def key(self):
        return ()


class Coins(aixi.Family):
    def __init__(self):
        super().__init__(["low", "high"], [1, 1])
        self.biases = np.array([0.3, 0.7])

    def likelihoods(self, action):
        percepts = [aixi.Percept(side, float(side == action)) for side in (0, 1)]
        return percepts, np.transpose([1 - self.biases, self.biases])

    def situation(self):
        return ()


class CoinRule:
    def __call__(self, state, action, bias):
        sides = enumerate([1 - bias, bias])
        return {aixi.Percept(side, float(side == action)): p for side, p in sides}


class Parity(aixi.World):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def openings(self):
        return [aixi.Outcome(1.0, 0, 0)]

    def outcomes(self, state, action):
        return [aixi.Outcome(1.0, (state + action) % 2, 0, float(state and action))]


class CustomQLambda(QLambda):
    """Its own attributes have the names under which inherited private attributes are stored."""

    def __init__(self, *spaces, seed):
        super().__init__(*spaces, seed)
        self.legal, self.choice = "own attribute", [1]


class CustomStateThompson(Thompson):
    def __getstate__(self):
        return vars(self) | {"was_saved": True}

    def __setstate__(self, state):
        vars(self).update(state)


class RecordingAgent(aixi.BaseAgent):
    """Holds public objects that no built-in agent holds."""

    def __init__(self, *spaces, seed):
        super().__init__(*spaces, seed)
        model = aixi.WorldModel(make_world("tiger"))
        legal = np.ones(3, bool)
        self.results = [
            aixi.Expectimax(aixi.Horizon(2)).plan(model, legal),
            aixi.RhoUCT(aixi.Horizon(2), 10).plan(model, legal, self.rng),
            aixi.make_agent("bayes", aixi.make_env("coin-flip")).explain(),
            aixi.Outcome(1.0, 0, 0),
            Program("0 1 again"),
            make_world("aiq"),
            make_world("pacman"),
            aixi.run(QLambda(*spaces, seed), aixi.make_env("coin-flip"), 3, seed),
            make_pomdp_env(),
            aixi.make_env("tiger").unwrapped,
        ]
        self.predictor = aixi.Predictor([0, 1])

    def _start(self, observation): ...

    def _act(self, legal):
        return int(self.predictor.predict())

    def _perceive(self, action, percept, legal):
        self.predictor.update(percept.observation)

    def explain(self): ...


class HoldingAgent(RandomAgent):
    """Holds what ``build_objects`` returns."""

    def __init__(self, observations, actions, build_objects, seed):
        super().__init__(observations, actions, seed)
        self.objects = build_objects()


class EchoEnvironment:
    def __call__(self, actions):
        return aixi.Percept(actions[-1], float(actions[-1]))


USER_CLASSES = [
    *(Coin, Coins, CoinRule, Parity, CustomQLambda, CustomStateThompson),
    *(RecordingAgent, HoldingAgent, EchoEnvironment),
]


def make_classification_tasks():
    """Return pairs of features and labels. The first 20 rows are for training."""
    rng = np.random.default_rng(0)
    bits, numbers = rng.integers(2, size=(40, 3)), rng.normal(size=(40, 2))
    frame = pd.DataFrame(numbers, columns=["x", "y"]).assign(
        colour=rng.choice(["red", "green", "blue"], 40),
        level=np.where(bits[:, 0], rng.integers(3, size=40), np.nan),
        day=pd.date_range("2024-01-01", periods=40),
    )
    labels = np.array(["low", "mid", "top"])[np.digitize(numbers.sum(axis=1), [-1, 1])]
    return [(bits, bits.sum(axis=1) >= 2), (frame, labels)]


def predict_with_each_family(classifier, features):
    classifier, predictions = copy.deepcopy(classifier), []
    for weights in np.eye(len(classifier.mixture_.weights)):
        classifier.mixture_.weights = weights
        predictions.append(classifier.predict_proba(features))
    return np.array(predictions)


def build_classifiers():
    """Return an unfitted classifier, then each fitted one with its predictions and explanation."""
    objects = [aixi.Classifier(effort=2.0)]
    for features, labels in make_classification_tasks():
        fitted = aixi.Classifier(effort=0.01).fit(features[:20], labels[:20])
        objects.append((fitted, predict_with_each_family(fitted, features), str(fitted.explain())))
    return objects


def build_minimizer():
    minimizer = aixi.Minimizer({"x": range(20), "y": range(2)}, 12, maximize=True)
    minimizer.tell({"x": 0, "y": 0}, None, "crashed")
    for _ in range(6):
        minimizer.step(lambda x, y: y - (x - 13) ** 2)
    return minimizer, minimizer.ask(), minimizer.result()


def build_tools():
    """Return the documented tools and results, each result with the text of its fields."""
    search, separability = Enumeration("001001001001").run(20_000), Separability(Parity())
    model, legal = aixi.WorldModel(make_world("tiger")), np.ones(3, bool)
    separability.passive()
    with TemporaryDirectory() as directory:
        Path(directory, "table.csv").write_text("name,size\na,1\nb,2\n")
        table = read_table(Path(directory, "table.csv"))
    results = [
        *(search.shortest(), search.prior(), search.levin(), mixture_prior("0101", 10)),
        *(aixi.predict([1, 4, 9, 16, 25]), aixi.complexity("ab" * 20), evaluate("abc" * 99 + "x")),
        value_iteration(np.full((2, 2, 2), 0.5), np.ones((2, 2, 2)), 0.5),
        best_policy({EchoEnvironment(): 1.0}, 2, 2),
        EXPECTIMAX.plan(model, legal).tree.branches(0)[0],
        RHO_UCT.plan(model, legal, np.random.default_rng(0)).tree.branches()[0],
        Program("0 1 again").trace(length=2),
    ]
    tools = search, separability, table, Deterministic(EchoEnvironment())
    return tools, [(result, [str(value) for value in get_values(result)]) for result in results]


def get_values(result):
    return result if isinstance(result, tuple) else vars(result).values()


def get_spaces(env):
    return env.observation_space, env.action_space


def from_name(name, **settings):
    return lambda env: aixi.make_agent(name, env, seed=0, **settings)


def from_spaces(factory, *arguments, **settings):
    return lambda env: factory(*get_spaces(env), *arguments, seed=0, **settings)


def from_world(factory):
    return lambda env: factory(env.unwrapped.world, seed=0)


def from_model(make_model, planner):
    return lambda env: aixi.ModelAgent(
        *get_spaces(env), make_model(env.unwrapped.world), planner, seed=0
    )


def make_pomdp_env():
    with TemporaryDirectory() as directory:
        path = Path(directory, "tiger.pomdp")
        write_pomdp(as_pomdp_file(make_world("tiger"), discount=0.95), path)
        return aixi.make_env(str(path))


def make_structured_env():
    """Has nested spaces, and an action space that does not start at 0."""
    pair = gym.spaces.Tuple([gym.spaces.MultiBinary(2), gym.spaces.MultiDiscrete([2, 3])])
    space = gym.spaces.Dict({"pair": pair, "side": gym.spaces.Discrete(2)})
    env = gym.wrappers.TransformObservation(
        aixi.make_env("coin-flip"), lambda x: {"pair": ([x, 0], [x, 2]), "side": x}, space
    )
    return gym.wrappers.TransformAction(env, lambda x: x + 1, gym.spaces.Discrete(2, start=-1))


def make_markov_mixture(world):
    tables = {f"bias {p}": [[[1 - p, p]] * 2] * 2 for p in (0.3, 0.7)}
    return MarkovMixture(tables, [[[1, 0], [0, 1]]] * 2)


def make_transition_model(world):
    return DirichletTransitions(2, 2, [[[1, 0], [0, 1]]] * 2)


def make_hidden_model(world):
    return HiddenDirichlet(np.ones((2, 2, 2)), np.eye(2), [[[1, 0], [0, 1]]] * 2, [1, 0])


def make_guided_agent(env):
    hypotheses = {"coin": Coin(0.7), "true": aixi.WorldModel(env.unwrapped.world)}
    return aixi.Agent(*get_spaces(env), seed=0, hypotheses=hypotheses)


def make_env_factory(name, **arguments):
    return partial(aixi.make_env, name, **arguments)


COIN, TIGER, MAZE = (
    make_env_factory("coin-flip"),
    make_env_factory("tiger"),
    make_env_factory("1d-maze"),
)
CONCEPT = make_env_factory("concept", formula="p1 and not p3", bits=3)
FUNCTIONS = make_env_factory("function-minimization")
EXPECTIMAX, RHO_UCT = aixi.Expectimax(aixi.Horizon(2)), aixi.RhoUCT(aixi.Horizon(2), 20)
GEOMETRIC = aixi.Geometric(0.5)
QUICK_SETTINGS = {
    "mc-aixi-ctw": {"simulations": 20, "horizon": 2, "depth": 8},
    "aixi": {"horizon": 1},
    "aixitl": {"length": 12},
    **{
        name: {"horizon": 2}
        for name in ("bayes", "bayes-exp", "ksa-square", "ksa-shannon", "ksa-kl")
    },
}

DEFAULT_CASES = {
    "default-contexts": (make_env_factory("biased-rps"), from_name("default"), 150),
    "default-hidden": (TIGER, from_name("default"), 500),
    "default-programs": (make_env_factory("counter"), from_name("default"), 150),
    "default-hypothesis": (COIN, make_guided_agent, 20),
}
CASES = {
    **{
        name: (COIN, from_name(name, **QUICK_SETTINGS.get(name, {})), 8)
        for name in AGENTS
        if name not in ("default", "aiqi", "self-aixi")  # The last two are newer than format 1.
    },
    **DEFAULT_CASES,
    **{f"{name}-frozen": case for name, case in DEFAULT_CASES.items()},
    "default-contexts-long-frozen": (make_env_factory("kuhn-poker"), from_name("default"), 600),
    "default-hidden-long-frozen": DEFAULT_CASES["default-hidden"],
    "default-new": (COIN, from_name("default"), 0),
    "default-masked": (
        make_env_factory("tic-tac-toe", episodic=True),
        from_name("default", discount=0.9),
        80,
    ),
    "default-structured": (make_structured_env, from_name("default"), 40),
    **{
        f"world-{name}": (make_env_factory(name), from_model(aixi.WorldModel, RHO_UCT), 3)
        for name in WORLDS
        if name not in ("pacman", "function-minimization", "aiq", "bearing")
    },
    **{
        f"bayes-{name}": (make_env_factory(name), from_name("bayes", horizon=1), 3)
        for name in (
            "tiger",
            "gridworld",
            "needle",
            "heaven-hell",
            "sequence-prediction",
            "examples",
            "bandit",
            "1d-maze",
            "nim",
        )
    },
    "bayes-concept": (CONCEPT, from_name("bayes", horizon=1), 8),
    "thompson-tiger": (TIGER, from_name("thompson", horizon=2), 8),
    "thompson-bandit": (make_env_factory("bandit"), from_name("thompson", horizon=2), 8),
    "aimu-maze": (make_env_factory("cheese-maze"), from_name("aimu"), 8),
    "aimu-horizon": (TIGER, from_name("aimu", horizon=3, discount=0.9), 8),
    "aimu-point-based": (make_env_factory("random-pomdp"), from_name("aimu", operations=10**5), 8),
    "mc-aixi-ctw-frozen": (TIGER, from_name("mc-aixi-ctw", **QUICK_SETTINGS["mc-aixi-ctw"]), 40),
    "repeated-game": (
        make_env_factory("biased-rps"),
        lambda env: aixi.repeated_game_player(PAYOFFS, seed=0),
        20,
    ),
    "board-player": (make_env_factory("tic-tac-toe", episodic=True), lambda env: BoardPlayer(0), 8),
    "generalizing": (CONCEPT, from_spaces(GeneralizingAgent, form="cnf", k=2), 8),
    "halving": (CONCEPT, from_spaces(HalvingAgent), 4),
    "fm-mu": (FUNCTIONS, from_world(fm_mu), 2),
    "fm-xi": (FUNCTIONS, from_world(fm_xi), 2),
    "fm-greedy": (FUNCTIONS, from_world(fm_greedy), 2),
    "model-tabular": (TIGER, from_model(lambda world: TabularModel(tabulate(world)), RHO_UCT), 8),
    "model-pomdp-file": (make_pomdp_env, from_model(aixi.WorldModel, EXPECTIMAX), 8),
    "model-markov": (COIN, from_model(make_markov_mixture, CertaintyEquivalent(GEOMETRIC)), 8),
    "model-transitions": (COIN, from_model(make_transition_model, BayesAdaptive(GEOMETRIC)), 8),
    "model-hidden": (COIN, from_model(make_hidden_model, EXPECTIMAX), 4),
    "model-programs": (MAZE, from_model(lambda world: ProgramMixture(2, steps=999), EXPECTIMAX), 8),
    "model-dirichlet": (
        COIN,
        from_model(
            lambda world: Dirichlet([COIN_PERCEPTS] * 2, 1), aixi.Expectimax(aixi.Lifetime(4))
        ),
        2,
    ),
    "user-model": (
        COIN,
        from_model(lambda world: Coin(0.7), aixi.Expectimax(aixi.Power(2, limit=3))),
        8,
    ),
    "user-mixture": (
        COIN,
        lambda env: BayesAgent(
            *get_spaces(env), aixi.Mixture({"low": Coin(0.3), "high": Coin(0.7)}), horizon=2, seed=0
        ),
        8,
    ),
    "user-grid": (
        COIN,
        from_model(lambda world: ParameterGrid(CoinRule(), {"bias": [0.3, 0.7]}), EXPECTIMAX),
        8,
    ),
    "user-particles": (
        COIN,
        from_model(lambda world: Particles(CoinRule(), {"bias": (0, 1)}, 20, seed=0), EXPECTIMAX),
        8,
    ),
    "user-family": (COIN, from_model(lambda world: Coins(), EXPECTIMAX), 8),
    "user-world": (lambda: aixi.WorldEnv(Parity()), from_model(aixi.WorldModel, EXPECTIMAX), 8),
    "user-subclass": (TIGER, from_spaces(CustomQLambda), 20),
    "user-state": (
        COIN,
        lambda env: CustomStateThompson(*get_spaces(env), Coins(), horizon=2, seed=0),
        8,
    ),
    "user-classifier": (COIN, from_spaces(HoldingAgent, build_classifiers), 1),
    "user-minimizer": (COIN, from_spaces(HoldingAgent, build_minimizer), 1),
    "user-tools": (COIN, from_spaces(HoldingAgent, build_tools), 1),
    "user-results": (COIN, from_spaces(RecordingAgent), 30),
}
"""For each name: the environment factory, the agent factory and the cycle count before saving."""

CHECKPOINTS = {
    "checkpoint-default": ["1d-maze"],
    "checkpoint-pacman": ["pacman", "--agent", "random"],
    "checkpoint-masked": ["nim", "--agent", "q-lambda"],
    "checkpoint-aiq": ["aiq", "--agent", "q-lambda"],
}


def record_calls(agent, env):
    """Run ``agent`` forever, yielding the calls of each cycle as [method, arguments, result]."""
    is_over, seed = True, 0
    while True:
        calls = []
        if is_over:
            observation, info = env.reset(seed=seed)
            calls.append(["start", [observation], agent.start(observation)])
            seed += 1
        mask = info.get("action_mask")
        action = agent.act(mask)
        calls.append(["act", [mask], action])
        observation, reward, terminated, truncated, info = env.step(action)
        arguments = [action, observation, reward, terminated]
        calls.append(["perceive", arguments, agent.perceive(*arguments)])
        is_over = terminated or truncated
        yield calls


def train_agent(name, max_cycles=None):
    """Return the agent of a case at the point where it is saved, and the generator of its run."""
    make_env, make_agent, cycle_count = CASES[name]
    env = make_env()
    agent = make_agent(env)
    cycles = record_calls(agent, env)
    for _ in range(cycle_count if max_cycles is None else min(cycle_count, max_cycles)):
        next(cycles)
    if name.endswith("-frozen"):
        agent = agent.frozen()
        cycles = record_calls(agent, env)
        # Under 0.1.0, a frozen agent drops its old rows when its table is full.
        for _ in range(2100 if "-long-" in name and max_cycles is None else 5):
            next(cycles)
    return agent, cycles


def write_fixtures(directory, names):
    for name in names:
        path = directory / f"{name}.aixi"
        if name in CHECKPOINTS:
            command = [sys.executable, "-m", "aixi", "run", "--cycles"]
            history = path.with_suffix(".csv")
            subprocess.run([*command, "40", *CHECKPOINTS[name], "--save", path], check=True)
            subprocess.run([*command, "30", "--resume", path, "--history", history], check=True)
            continue
        agent, cycles = train_agent(name)
        agent.save(path)
        cycle_count = 60 if name.startswith("default") else 2 if name == "model-dirichlet" else 10
        calls = [call for _ in range(cycle_count) for call in next(cycles)]
        expected = {"calls": calls, "next_random": agent.rng.random()}
        if name.startswith("default"):
            expected["code_length"] = agent.code_length
        text = json.dumps(expected, separators=(",", ":"), default=lambda value: value.tolist())
        path.with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    write_fixtures(Path(sys.argv[1]), sys.argv[2:] or [*CASES, *CHECKPOINTS])
