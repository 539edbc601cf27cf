"""The default agent's ξ: a mixture of model classes, and of hypotheses about when rules changed."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aixi.agents.default.config import AgentConfig
from aixi.agents.default.registry import MODEL_CLASSES
from aixi.agents.default.segment import Member, Prediction, Segment
from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.model import Percept
from aixi.core.policy import Policy
from aixi.core.spaces import Fields
from aixi.inference.change_detection import CusumDetector
from aixi.models.external_model import ExternalModel
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import FIRST_FIELD, HistoryTable
from aixi.models.model_class import ModelClass

FROZEN_ROW_LIMIT = 4096
"""A frozen agent keeps the rows that it learned from, and at most this many later ones."""
MAX_NEW_WEIGHT = 1 - 1e-15
FALSE_ALARM_FACTOR = 1.5
"""A change that the data do not confirm multiplies the detector's threshold by this."""


class UniversalMixture:
    """One segment or, after a suspected change, the old one and a new one on trial.

    Attributes:
        new_weight: The posterior weight of the new segment, or 0.
        mean_new_weight: That weight, averaged over about the last quarter of the trial.
        nats: −ln ξ of the percepts so far.
        sampled_policies: The policies of the latest ``draw_policies``, kept up to date.
    """

    def __init__(
        self,
        observations: Fields,
        actions: Fields,
        config: AgentConfig,
        hypotheses: Mapping[str, Any],
        features: Sequence[str] = (),
    ) -> None:
        self.table, self.config = HistoryTable(observations, actions), config
        self.features = FeatureSet(self.table, features)
        self.segments = [self.create_segment(0)]
        for name, model in hypotheses.items():
            if isinstance(model, type) and issubclass(model, ModelClass):
                member = Member(model(self.features))
            else:
                member = Member(ExternalModel(self.features, name, model))
            self.segments[0].members.append(member)
        self.detector = CusumDetector(config.change_threshold)
        self.new_weight = self.mean_new_weight = self.nats = 0.0
        self.cycle_count = self.searched_cycle_count = self.last_alarm_row = 0
        self.frozen_row_count = 0
        self.sampled_policies: list[Policy] = []

    @property
    def leading_segment(self) -> Segment:
        return self.segments[self.new_weight > 0.5]

    @property
    def is_fitted(self) -> bool:
        return self.leading_segment.map_member.policy is not None

    @property
    def best_policy(self) -> Policy:
        """The policy of the most probable hypothesis. Call ``advance_search`` first."""
        policy = self.leading_segment.map_member.policy
        assert policy is not None, "the mixture has no fit"
        return policy

    @property
    def segment_cycle_count(self) -> int:
        return self.leading_segment.cycle_count

    @property
    def horizon(self) -> float:
        config = self.config
        remaining = math.inf if config.lifetime is None else config.lifetime - self.cycle_count - 1
        return max(min(config.min_horizon + self.segment_cycle_count, remaining), 1e-6)

    @property
    def reward_range(self) -> tuple[float, float]:
        return self.table.reward_range

    def get_recent_cycles(self, count: int) -> tuple[Ints, Floats]:
        rows = self.table.get_cycle_rows(max(self.table.row_count - count, 0))
        return self.table.action_indices[rows], self.table.rewards[rows]

    def advance_search(self, rng: np.random.Generator) -> None:
        """Do this cycle's part of learning and planning, unless that is done."""
        table = self.table
        if self.searched_cycle_count < self.cycle_count and not table.is_frozen:
            if restart := table.needs_quantization:
                self.features.quantize_columns()
                self.sampled_policies = []
            for segment in self.segments:
                segment.advance_search(rng, restart)
            self.searched_cycle_count = self.cycle_count
        if (segment := self.leading_segment).is_fitted:
            segment.ensure_policy(segment.map_member, rng)

    def draw_policies(self, count: int, rng: np.random.Generator) -> None:
        """Replace ``sampled_policies``. A draw of the most probable hypothesis is left out."""
        drawn = [self.leading_segment.draw_policy(rng) for _ in range(count)]
        self.sampled_policies = [policy for policy in drawn if policy]

    def freeze_models(self) -> None:
        self.frozen_row_count = self.frozen_row_count or self.table.row_count
        self.table.is_frozen, self.sampled_policies = True, []
        for segment in self.segments:
            segment.job = None
            for member in segment.members:
                member.model.freeze()

    def start_episode(self, observation: int) -> None:
        self.table.start_episode(observation)
        self._observe_row([])

    def predict_cycle(self, action: int, percept: Percept) -> tuple[float, list[Prediction]]:
        """Return −ln ξ(percept | history, action), and the prediction of each segment."""
        if not self.segments[0].is_fitted:
            nats = math.log(2) + self.table.observation_nats
            return nats, [Prediction(nats, nats, [0.0] * len(self.segments[0].members))]
        symbols = self.table.encode_cycle(action, percept)
        candidate = action % self.table.actions.count
        predictions = [
            segment.predict_cycle(candidate, percept, symbols) for segment in self.segments
        ]
        if len(predictions) == 1:
            return predictions[0].nats, predictions
        log_weights = np.log([1 - self.new_weight, self.new_weight])
        return -float(np.logaddexp(*log_weights - [p.nats for p in predictions])), predictions

    def record_cycle(self, action: int, percept: Percept, legal: Bools) -> None:
        table = self.table
        if table.is_frozen:
            if table.row_count > self.frozen_row_count + FROZEN_ROW_LIMIT:
                self.features.forget_rows(self.frozen_row_count)
            table.append_cycle(action, percept, legal)
            self._observe_row([])
            return
        nats, predictions = self.predict_cycle(action, percept)
        previous_symbols, segment = table.get_last_symbols(), self.leading_segment
        relevant_nats = predictions[self.segments.index(segment)].relevant_nats
        table.append_cycle(action, percept, legal)
        self._observe_row(predictions)
        self.cycle_count += 1
        self.nats += nats
        if len(predictions) == 2:
            self._judge_trial(*predictions)
        if segment.cycle_count >= self.config.min_change_cycles:
            symbols, columns = table.get_last_symbols(), segment.relevant_columns
            key = action % table.actions.count, *[previous_symbols[column] for column in columns]
            outcome = *symbols[:FIRST_FIELD], *[symbols[column] for column in columns]
            if self.detector.add_outcome(key, outcome, relevant_nats, table.row_count - 1):
                self._start_trial()

    def _observe_row(self, predictions: list[Prediction]) -> None:
        is_learning = not self.table.is_frozen
        self.features.observe_row()
        for index, segment in enumerate(self.segments):
            segment.observe_row(predictions[index] if predictions else None, is_learning)
        for policy in self.sampled_policies:
            policy.observe_row(is_learning)

    def create_segment(self, first_row: int) -> Segment:
        names = [name for name in MODEL_CLASSES if name not in self.config.excluded_classes]
        models = [MODEL_CLASSES[name](self.features, first_row) for name in names]
        return Segment([model for model in models if not model.has_withdrawn], self.config)

    def _is_trial_over(self) -> bool:
        old, new = self.segments
        return new.cycle_count >= max(self.config.change_trial_cycles, old.cycle_count // 5)

    def _start_trial(self) -> None:
        # Alarms in close succession belong to one change, whose trial must go on.
        start_row, config = self.detector.start_row, self.config
        is_separate = start_row > self.last_alarm_row + config.change_trial_cycles
        self.detector.statistic, self.last_alarm_row = 0.0, self.table.row_count
        if len(self.segments) == 2 and (is_separate or self._is_trial_over()):
            self._end_trial(self.mean_new_weight >= 0.8)
        if len(self.segments) == 1:
            self.segments.append(self.create_segment(start_row))
            self.new_weight, self.mean_new_weight = config.change_prior, 0.5

    def _judge_trial(self, old: Prediction, new: Prediction) -> None:
        # A restart discards knowledge, so it must shorten the code by a clear margin.
        log_odds = math.log(self.new_weight / (1 - self.new_weight)) + old.nats - new.nats
        log_odds -= self.config.change_margin * old.relevant_nats
        weight = (1 + math.tanh(log_odds / 2)) / 2
        # The floor lets a late change be noticed. Evidence for a change is not forgotten.
        self.new_weight = min(max(weight, self.cycle_count**-2.0), MAX_NEW_WEIGHT)
        rate = min(4 / self.segments[1].cycle_count, 0.02)
        self.mean_new_weight += rate * (self.new_weight - self.mean_new_weight)
        if self._is_trial_over() and not 0.02 < self.mean_new_weight < 0.98:
            self._end_trial(self.mean_new_weight > 0.5)

    def _end_trial(self, is_confirmed: bool) -> None:
        old, new = self.segments
        if is_confirmed:
            for model in (member.model for member in old.members):
                if model.is_incremental:
                    new.members.append(Member(model))
                elif type(model) not in MODEL_CLASSES.values():
                    new.members.append(Member(type(model)(self.features, new.base.model.first_row)))
        else:
            self.detector.threshold *= FALSE_ALARM_FACTOR
        self.segments, self.new_weight, self.sampled_policies = (
            [new if is_confirmed else old],
            0.0,
            [],
        )
