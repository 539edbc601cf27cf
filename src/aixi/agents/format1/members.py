"""The fitted models of a format 1 agent as members of the current mixture."""

import math
from array import array
from typing import Any

import numpy as np

from aixi.agents.default.segment import Member
from aixi.agents.format1.features import WINDOW_ROWS, FeatureWindow
from aixi.agents.format1.model import ConvertedModel, ConvertedPolicy, ConvertedProblem, ValueForest
from aixi.core.decision_problems import RewardScale
from aixi.models.context_tree.leaf_counts import LeafCounts
from aixi.models.context_tree.state_map import StateMap
from aixi.models.external_model import ExternalModel
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import HistoryTable
from aixi.models.hmm.baum_welch import Counts, Pooling
from aixi.models.hmm.fitting import HmmFit
from aixi.models.hmm.model import HiddenMarkovModel, HmmFits
from aixi.models.hmm.parameters import HmmParameters
from aixi.models.hmm.sequence import SymbolSequence
from aixi.models.program_mixture.model import PRIOR_PENALTY_NATS, ProgramModel
from aixi.models.program_mixture.noise_tests import NoiseTest
from aixi.models.trees.arrays import Trees
from aixi.serialization.instances import create_instance, validate_instance
from aixi.serialization.schemas import Record

ACTION_VALUE_ROW, DISCOUNT_INDEX, NODE_MEAN_COLUMN = 8, 4, 2
"""Indices in a stored policy's ``cells`` and ``settings``, and in a stored forest's ``sums``."""
RENAMED_FIELDS = frozendict(
    move_of_pair="transition_of_pair",
    action_of_move="action_of_transition",
    move_counts="transition_counts",
    opening_nats="initial_nats",
    ends="is_terminal",
    relevant="relevant_columns",
    moves="transition_symbols",
    likelihood="log_likelihood",
    pooling="pooling_index",
    likely="is_noise_likely",
    openings="percept_after_prefix",
    opening="action_prefix",
    percepts_after="percepts_by_action",
    wide="has_many_percepts",
    cycles="cycle_count",
    surprises="misprediction_count",
)
"""The current names of the fields of a stored symbol sequence, HMM fit and noise test."""


def convert_hypothesis(hypothesis: Record, features: FeatureSet) -> Member:
    """Format 1 kept only the total code length, so each cycle gets an equal part of it."""
    model = ExternalModel(features, hypothesis["name"], hypothesis["model"])
    is_cycle = features.table.episode_steps[: features.table.row_count] > 0
    model.row_nats = array("d", is_cycle * (hypothesis["nats"] / max(is_cycle.sum(), 1)))
    return Member(model)


def convert_programs(learner: Record, features: FeatureSet) -> Member:
    model, pool = ProgramModel(features), learner["pool"]
    model.pool, model.searched_length = pool, pool.length
    model.noise_test = create_instance(NoiseTest, **_rename_fields(learner["noise"]))
    naming_bits = len(pool.percepts) * learner["bits_to_name_a_percept"]
    nats = PRIOR_PENALTY_NATS + (pool.bits + naming_bits) * math.log(2)
    return Member(validate_instance(model), nats)


def convert_hidden_model(epoch: Record, features: FeatureSet) -> Member:
    """Return the epoch's best hidden-state model, with its belief as of the table's last row."""
    hidden = epoch["hidden_models"][0]
    data, stored_fit = hidden["data"], hidden["fit"]
    replaced: dict[str, Any] = {
        "rows": np.full(len(data["rows"]), features.table.row_count - 1),
        "poolings": [create_instance(Pooling, **pooling.fields) for pooling in data["poolings"]],
    }
    sequence = create_instance(SymbolSequence, **_rename_fields(data) | replaced)
    counts = create_instance(
        Counts,
        transitions=stored_fit["counts"]["moves"],
        emissions=stored_fit["counts"]["emissions"],
    )
    if (len(counts.transitions), len(counts.emissions)) != (
        len(data["moves"]),
        len(data["move_of_pair"]),
    ):
        raise ValueError("the hidden-state model's counts do not match its sequence")
    fit = create_instance(HmmFit, **_rename_fields(stored_fit) | {"counts": counts})
    model, parameters = HiddenMarkovModel(features), HmmParameters(sequence, fit)
    model.belief = parameters.final_belief = hidden["belief"]
    offset, unit, is_continuing, has_fixed_length = epoch["scale"].fields.values()
    scale = RewardScale(offset, unit, is_continuing, has_fixed_length)
    model.fit = HmmFits([validate_instance(parameters)], validate_instance(scale), 0)
    return Member(validate_instance(model), epoch["hidden_nats"])


def convert_contexts(epoch: Record, features: FeatureSet) -> Member:
    """Return the context model of a frozen epoch, with its policy."""
    contexts, states = epoch["contexts"], epoch["context_policy"]["states"]
    state_map = StateMap(states["shown"], 0, states["roots"], _convert_trees(states["trees"]))
    window = _convert_window(epoch["experience"], features.table)
    model = ConvertedModel(features)
    model.fit = _convert_trees(contexts["trees"])
    model.problem = create_instance(
        ConvertedProblem, window=window, state_map=validate_instance(state_map)
    )
    model.counts = create_instance(
        LeafCounts,
        alphabet_sizes=contexts["sizes"],
        by_leaf=contexts["counts"],
        overall=contexts["overall"],
        field_counts=None,
    )
    member = Member(validate_instance(model), epoch["context_nats"])
    member.policy = _convert_policy(epoch["context_policy"], model.problem)
    return member


def _rename_fields(record: Record) -> dict[str, Any]:
    return {RENAMED_FIELDS.get(name, name): value for name, value in record.fields.items()}


def _convert_trees(trees: Record) -> Trees:
    return create_instance(Trees, **trees.fields)


def _convert_window(experience: Record, table: HistoryTable) -> FeatureWindow:
    count, features = experience["size"], experience["features"]
    rows = experience["table"][:count][::-1][:WINDOW_ROWS]
    window = FeatureWindow(
        table,
        np.pad(rows, ((0, WINDOW_ROWS - len(rows)), (0, 0))),
        features["columns"],
        features["lags"],
        features["bits"],
        experience["landmarks"],
        experience["max_landmarks"],
        int(experience["ages"][count - 1]),
        float(experience["rewards"][count - 1]),
    )
    return validate_instance(window)


def _convert_policy(policy: Record, problem: ConvertedProblem) -> ConvertedPolicy:
    unit, discount = policy["scale"]["unit"], policy["settings"][DISCOUNT_INDEX]
    forests = [
        ValueForest(_convert_trees(forest["trees"]), weight * forest["sums"][:, NODE_MEAN_COLUMN])
        for forest, weight in (
            (policy["reward_forest"], unit),
            (policy["next_forest"], unit * discount),
        )
    ]
    return create_instance(
        ConvertedPolicy,
        problem=problem,
        state_ids=policy["ids"],
        action_values=unit * policy["cells"][ACTION_VALUE_ROW].reshape(-1, policy["actions"]),
        additive_values=unit * policy["additive"],
        forests=[*map(validate_instance, forests)],
    )
