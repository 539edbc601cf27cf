"""The invariants of the saved models of AIQI and Self-AIXI."""

from typing import Any

from aixi.models.ctw.returns import MAX_LEVEL_COUNT, ReturnModel, ReturnPredictor
from aixi.models.ctw.self_prediction import MAX_CONTEXT_BITS, SelfPredictingCTW
from aixi.serialization.invariants import Invariants


def check_self_predicting_ctw(model: SelfPredictingCTW) -> Invariants:
    policy = model.policy
    yield "the policy predicts actions", policy.code.sizes == (1, 1, model.actions)
    yield "the policy reads percepts", policy.actions == 1 << min(model.code.bits, MAX_CONTEXT_BITS)


def check_return_predictor(predictor: ReturnPredictor) -> Invariants:
    yield "the code holds a level", predictor.code.sizes == (1, 1, predictor.level_count)
    yield "levels are within the limit", predictor.level_count <= MAX_LEVEL_COUNT


def check_return_model(model: ReturnModel) -> Invariants:
    horizon = len(model.weights)
    yield "each phase has a predictor", len(model.predictors) == model._window.maxlen == horizon


def check_aiqi(agent: Any) -> Invariants:
    action_counts = {predictor.actions for predictor in agent.model.predictors}
    yield "predictors have the agent's actions", action_counts == {agent.actions.count}
