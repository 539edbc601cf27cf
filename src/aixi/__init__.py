"""Universal artificial intelligence that runs: Bayesian agents, prediction and complexity."""

from importlib.util import find_spec

from aixi.environments.registry import register_with_gymnasium

# The public names load at first use, so importing the package does not import Numba.
lazy from aixi.agents.aimu import aimu
lazy from aixi.agents.aiqi import aiqi
lazy from aixi.agents.base import BaseAgent, load
lazy from aixi.agents.bayesian import BayesAgent
lazy from aixi.agents.default.agent import Agent
lazy from aixi.agents.default.config import AgentConfig
lazy from aixi.agents.default.exploration import ExplorationRule, InformationSeeking
lazy from aixi.agents.default.registry import register_planner
lazy from aixi.agents.external import ExternalAgent, PolicyAgent
lazy from aixi.agents.mc_aixi import mc_aixi_ctw
lazy from aixi.agents.model_agent import ModelAgent
lazy from aixi.agents.multi_unit import MultiUnitAgent
lazy from aixi.agents.offline.config import OfflineConfig
lazy from aixi.agents.registry import make_agent
lazy from aixi.agents.self_aixi import self_aixi
lazy from aixi.core.action_masks import FlatMask
lazy from aixi.core.decision_problems import DecisionProblem
lazy from aixi.core.discounts import Geometric, Horizon, Hyperbolic, Lifetime, Power
lazy from aixi.core.errors import InputError, LimitError
lazy from aixi.core.explanation import Explanation
lazy from aixi.core.history import History
lazy from aixi.core.laws import check_model
lazy from aixi.core.model import Model, Percept
lazy from aixi.core.planner import Plan
lazy from aixi.core.policy import Policy
lazy from aixi.core.world import Outcome, World
lazy from aixi.environments.binning import binned
lazy from aixi.environments.board_games import GameWorld
lazy from aixi.environments.game_rules import Game
lazy from aixi.environments.lookup import make_env
lazy from aixi.environments.world_env import WorldEnv
lazy from aixi.experiments.comparison import compare
lazy from aixi.experiments.fitted_policy import evaluate_policy, fit_policy
lazy from aixi.experiments.intelligence import intelligence
lazy from aixi.experiments.logs import learn_from
lazy from aixi.experiments.loop import run
lazy from aixi.formats.history_file import write_history
lazy from aixi.formats.log_file import read_log
lazy from aixi.formats.pomdp_export import as_pomdp_file
lazy from aixi.formats.pomdp_file import read_pomdp, write_pomdp
lazy from aixi.machines.turing import turing_distribution
lazy from aixi.models.mixture import Family, Mixture
lazy from aixi.models.model_class import Description, ModelClass
lazy from aixi.models.world_model import WorldModel
lazy from aixi.planners.expectimax.planner import Expectimax
lazy from aixi.planners.point_based.solver import solve
lazy from aixi.planners.policy_values import policy_value
lazy from aixi.planners.rho_uct import RhoUCT
lazy from aixi.problems.algorithmic import Enumeration, shortest_program, universal_prior
lazy from aixi.problems.classification.classifier import Classifier
lazy from aixi.problems.games.repeated import repeated_game_player
lazy from aixi.problems.minimization.minimizer import Minimizer, minimize
lazy from aixi.problems.minimization.settings import Interval, Ordered
lazy from aixi.problems.prediction import predict
lazy from aixi.problems.separability import Separability
lazy from aixi.problems.streams.complexity import complexity, distance, distance_matrix
lazy from aixi.problems.streams.predictor import Predictor

__version__ = "0.2.0"
__all__ = [
    "Agent",
    "AgentConfig",
    "BaseAgent",
    "BayesAgent",
    "DecisionProblem",
    "Description",
    "Enumeration",
    "Expectimax",
    "Explanation",
    "ExplorationRule",
    "ExternalAgent",
    "Family",
    "FlatMask",
    "Game",
    "GameWorld",
    "Geometric",
    "History",
    "Horizon",
    "Hyperbolic",
    "InformationSeeking",
    "InputError",
    "Interval",
    "Lifetime",
    "LimitError",
    "Minimizer",
    "Mixture",
    "Model",
    "ModelAgent",
    "ModelClass",
    "MultiUnitAgent",
    "OfflineConfig",
    "Ordered",
    "Outcome",
    "Percept",
    "Plan",
    "Policy",
    "PolicyAgent",
    "Power",
    "Predictor",
    "RhoUCT",
    "Separability",
    "World",
    "WorldEnv",
    "WorldModel",
    "aimu",
    "aiqi",
    "as_pomdp_file",
    "binned",
    "check_model",
    "compare",
    "complexity",
    "distance",
    "distance_matrix",
    "evaluate_policy",
    "fit_policy",
    "intelligence",
    "learn_from",
    "load",
    "make_agent",
    "make_env",
    "mc_aixi_ctw",
    "minimize",
    "policy_value",
    "predict",
    "read_log",
    "read_pomdp",
    "register_planner",
    "repeated_game_player",
    "run",
    "self_aixi",
    "shortest_program",
    "solve",
    "turing_distribution",
    "universal_prior",
    "write_history",
    "write_pomdp",
]
# `import *` and `help` load each listed name, so a name whose extra is missing is not listed.
if find_spec("pandas") and find_spec("sklearn"):
    __all__ += ["Classifier"]


def __dir__() -> list[str]:
    return __all__


register_with_gymnasium()
