"""The default agent's model classes, and the planner for each kind of decision problem."""

from collections.abc import Callable
from typing import Any

from aixi.core.bandit_problem import BanditProblem
from aixi.core.continuous_problem import ContinuousProblem
from aixi.core.decision_problems import (
    BeliefProblem,
    CountedMDP,
    DecisionProblem,
    DeterministicProblem,
    ModelProblem,
)
from aixi.core.policy import Policy
from aixi.models.action_features.model import ActionFeatureModel
from aixi.models.arrays.model import PositionModel, SceneModel
from aixi.models.context_tree.model import ContextTreeModel
from aixi.models.hmm.model import HiddenMarkovModel
from aixi.models.model_class import ModelClass
from aixi.models.program_mixture.model import ProgramModel
from aixi.models.regression.model import RegressionModel
from aixi.planners.bandit_policy import BanditPolicy
from aixi.planners.continuous.policy import ContinuousPolicy
from aixi.planners.expectimax.search_policy import SearchPolicy
from aixi.planners.point_based.belief_policy import BeliefPolicy
from aixi.planners.value_iteration.graph_policy import GraphPolicy
from aixi.planners.value_iteration.tabular_policy import TabularPolicy

MODEL_CLASSES: dict[str, type[ModelClass[Any]]] = {
    "contexts": ContextTreeModel,
    "regression": RegressionModel,
    "hidden_states": HiddenMarkovModel,
    "programs": ProgramModel,
    "action_features": ActionFeatureModel,
    "scenes": SceneModel,
    "positions": PositionModel,
}
"""In the order of their searches. The first must code every percept."""

PLANNERS: dict[type, Callable[..., Policy]] = {
    CountedMDP: TabularPolicy,
    BeliefProblem: BeliefPolicy,
    DeterministicProblem: GraphPolicy,
    ModelProblem: SearchPolicy,
    ContinuousProblem: ContinuousPolicy,
    BanditProblem: BanditPolicy,
}
"""Each is called with the problem, the discount or None, an ``InformationPrior`` and an rng."""


def register_planner(problem_type: type[DecisionProblem], planner: Callable[..., Policy]) -> None:
    """Let the default agent solve problems of ``problem_type`` by calling ``planner``."""
    PLANNERS[problem_type] = planner
