"""A user's ``Model`` as a member of the default agent's mixture."""

import copy
import math
from array import array
from typing import override

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.decision_problems import ModelProblem
from aixi.core.errors import ImpossiblePerceptError, InputError, InputTypeError
from aixi.core.model import PROBABILITY_TOLERANCE, Model, Percept
from aixi.models.features.feature_set import FeatureSet
from aixi.models.incremental import IncrementalModel
from aixi.models.model_class import Description, FitRound


class ExternalModel(IncrementalModel):
    """Holds a copy of ``model``, and withdraws when it assigns probability 0 to a percept.

    Attributes:
        row_nats: The code length that the model gave to each row while learning.
    """

    def __init__(self, features: FeatureSet, name: str, model: Model) -> None:
        if not isinstance(model, Model):
            raise InputTypeError(f"the hypothesis {name!r} must be an aixi.Model, got {model!r}")
        super().__init__(features)
        self.name, self.model, self.fit = str(name), copy.deepcopy(model), True
        self.row_nats = array("d")

    @override
    def get_name(self) -> str:
        return self.name

    @override
    def install_fit(self, fit: bool, fit_round: FitRound) -> Floats:
        return np.array(self.encode_jointly(np.array(self.row_nats)[fit_round.rows].sum()))

    @override
    def compute_code_lengths(
        self, action: int, percept: Percept, symbols: list[int]
    ) -> list[float]:
        return self.encode_jointly(self._compute_nats(action, percept))

    @override
    def observe_row(self, is_learning: bool) -> None:
        table, nats = self.table, 0.0
        if table.episode_steps[table.row_count - 1] == 0:
            try:
                self.has_withdrawn = not self.model.start(table.last_observation) > 0
            except ImpossiblePerceptError:
                self.has_withdrawn = True
        else:
            cycle = table.get_last_cycle()
            nats = self._compute_nats(*cycle)
            self.has_withdrawn = nats == math.inf
            if not self.has_withdrawn:
                self.model.update(*cycle)
                self.model.commit()
        if is_learning:
            self.row_nats.append(nats)

    @override
    def freeze(self) -> None:
        self.model.freeze()

    @override
    def build_problem(self) -> ModelProblem:
        return ModelProblem(self.model, self.table.actions.count)

    @override
    def describe_problem(self, problem: ModelProblem) -> Description:
        return Description([f"It plans with your hypothesis {self.name!r}."])

    def _compute_nats(self, action: int, percept: Percept) -> float:
        probability = self.model.probability(action, percept)
        if not 0 <= probability <= 1 + PROBABILITY_TOLERANCE:
            raise InputError(f"the hypothesis {self.name!r} gives the probability {probability}")
        return -math.log(probability) if probability else math.inf
