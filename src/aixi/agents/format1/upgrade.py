"""Converts the fields of a format 1 default agent.

A learning agent is refitted from its stored history. A frozen one may have dropped the rows that
it learned from, so its fitted models are converted instead.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from aixi.agents.default.agent import MAX_REWARD
from aixi.agents.default.config import AgentConfig
from aixi.agents.default.exploration import InformationSeeking
from aixi.agents.default.logged_support import LoggedSupport
from aixi.agents.default.loop_guard import LoopGuard
from aixi.agents.default.mixture import UniversalMixture
from aixi.agents.format1 import members
from aixi.core.model import Percept
from aixi.models.features.history_table import (
    FIRST_FIELD,
    REWARD,
    TERMINATED,
    TERMINATION,
    HistoryTable,
)
from aixi.models.hmm.model import HiddenMarkovModel
from aixi.serialization.instances import validate_instance
from aixi.serialization.invariants import Invariants, is_in_range
from aixi.serialization.schemas import Record


def upgrade_default_agent(fields: dict[str, Any]) -> None:
    stored, _ = fields["mixture"], fields.pop("explorer")
    experience, preferences = stored["experience"], stored["preferences"]
    spaces = experience["observations"], experience["actions"]
    # The stored programs are added below. Where there were none, none can join later.
    config = AgentConfig(
        preferences["discount"], compute=preferences["compute"], excluded_classes=("programs",)
    )
    mixture = UniversalMixture(*spaces, config, {})
    table, is_learning = mixture.table, stored["learning"]
    if not is_learning:
        _copy_alphabets(experience, table)
    for _ in replay_rows(experience, table):
        mixture.features.observe_row()
    mixture.cycle_count, mixture.nats = stored["cycles"], stored["nats"]
    rng = np.random.default_rng(mixture.cycle_count)
    if is_learning or not stored["epochs"]:
        _refit_models(stored, mixture, rng)
    else:
        _convert_models(stored, mixture, rng)
    if not is_learning:
        mixture.frozen_row_count = table.row_count
    support = LoggedSupport(*spaces)
    support.start_episode(table.last_observation)
    fields["mixture"], fields["logged_support"] = validate_instance(mixture), support
    fields["exploration"], fields["loop_guard"] = InformationSeeking(), LoopGuard(config.loop_nats)


def check_experience(experience: Record) -> Invariants:
    count, sizes = experience["size"], experience["observations"].sizes
    alphabets, actions = experience["symbols"], experience["actions"]
    yield "each field has an alphabet", len(alphabets) == len(sizes)
    yield "actions have a candidate each", actions.count <= 2**16 and not actions.is_grid
    for alphabet, size in zip(alphabets, sizes, strict=True):
        yield "values are in their field", all(0 <= value < size for value in alphabet)
    symbols = experience["table"][:count, FIRST_FIELD : FIRST_FIELD + len(sizes)]
    yield "symbols exist", is_in_range(symbols, 1, [len(alphabet) + 1 for alphabet in alphabets])
    yield "actions exist", is_in_range(experience["chosen"], 0, actions.count)
    yield "rewards are within the limit", (np.abs(experience["rewards"]) <= MAX_REWARD).all()
    yield (
        "masks have one bit per action",
        {*map(len, experience["masks"])} <= {-(-actions.count // 8)},
    )


def check_mixture(mixture: Record) -> Invariants:
    epochs, experience = mixture["epochs"], mixture["experience"]
    member_count = len(mixture["hypotheses"]) + max(len(epochs), 1)
    yield "each member has a weight", len(mixture["weights"]) == member_count
    yield "epochs share the history", all(epoch["experience"] is experience for epoch in epochs)
    cycle_count = np.count_nonzero(experience["ages"][: experience["size"]])
    if mixture["learning"]:
        yield "each cycle has a row", mixture["cycles"] == cycle_count
        yield "epochs begin at a row", all(0 <= e["first"] < experience["size"] for e in epochs)


def _copy_alphabets(experience: Record, table: HistoryTable) -> None:
    """Give ``table`` the symbols that the frozen models use."""
    classes, quantizer = experience["reward_classes"], table.reward_quantizer
    quantizer.exact_symbols, quantizer.edges = classes["exact"], classes["edges"]
    if quantizer.edges is not None:
        table.intervals.counts[REWARD] = len(quantizer.edges) + 1
        table.intervals.edges[REWARD, : len(quantizer.edges)] = quantizer.edges
    table.field_symbols, table.reward_range = experience["symbols"], experience["reward_range"]
    table.masks, table._mask_id_by_bits = list(experience["masks"]), experience["masks"]
    table.is_frozen = True


def replay_rows(experience: Record, table: HistoryTable) -> Iterator[None]:
    """Append each stored row to ``table``, and yield. The first becomes an initial row."""
    codes = [list(alphabet) for alphabet in experience["symbols"]]
    masks = [
        np.unpackbits(np.frombuffer(mask, np.uint8), count=table.actions.count).view(bool)
        for mask in experience["masks"]
    ]
    names = "table", "ages", "chosen", "rewards", "mask_ids"
    for row, step, action, reward, mask_id in zip(
        *(experience[name][: experience["size"]] for name in names), strict=True
    ):
        pairs = zip(codes, row[FIRST_FIELD:].tolist(), strict=False)
        observation = table.observations.pack_fields([known[symbol - 1] for known, symbol in pairs])
        if step and table.row_count:
            percept = Percept(observation, float(reward), bool(row[TERMINATION] == TERMINATED))
            table.append_cycle(int(action), percept, masks[mask_id])
        else:
            table.start_episode(observation)
        yield
    validate_instance(table)


def _find_leading_epoch(stored: Record) -> Record | None:
    weights = stored["weights"][len(stored["hypotheses"]) :]
    return stored["epochs"][int(np.argmax(weights))] if stored["epochs"] else None


def _get_program_learner(stored: Record) -> Record | None:
    programs = stored["programs"]
    return programs["learner"] if programs and programs["learner"]["pool"] else None


def _refit_models(stored: Record, mixture: UniversalMixture, rng: np.random.Generator) -> None:
    """Fit every class to the rows since the last change, from the stored search results."""
    features, epoch = mixture.features, _find_leading_epoch(stored)
    segment = mixture.create_segment(epoch["first"] if epoch else 0)
    mixture.segments = [segment]
    if learner := _get_program_learner(stored):
        segment.members.append(members.convert_programs(learner, features))
    segment.members += [members.convert_hypothesis(h, features) for h in stored["hypotheses"]]
    for member in segment.members:
        member.nats = math.inf
        if isinstance(member.model, HiddenMarkovModel) and epoch and epoch["hidden_models"]:
            member.model.fit = members.convert_hidden_model(epoch, features).model.fit
    feature_count = len(features.columns)
    mixture.advance_search(rng)
    if len(features.columns) > feature_count:  # Only the next round can use a discovered feature.
        segment.advance_search(rng, restart=True)


def _convert_models(stored: Record, mixture: UniversalMixture, rng: np.random.Generator) -> None:
    """Give the converted models code lengths under which the one that acted is the MAP member."""
    features, segment, epoch = mixture.features, mixture.segments[0], _find_leading_epoch(stored)
    assert epoch is not None
    segment.base = members.convert_contexts(epoch, features)
    segment.members = [segment.base]
    if epoch["hidden_models"] and epoch["most_lead"] > 0:
        segment.members.append(hidden := members.convert_hidden_model(epoch, features))
        segment.ensure_policy(hidden, rng)
    epoch_nats, weights = min(member.nats for member in segment.members), stored["weights"]
    for hypothesis, weight in zip(stored["hypotheses"], weights, strict=False):
        segment.members.append(member := members.convert_hypothesis(hypothesis, features))
        member.nats = epoch_nats - math.log(weight / sum(weights[len(stored["hypotheses"]) :]))
    if learner := _get_program_learner(stored):
        alternative_nats = [stored["epochs"][0][name] for name in ("context_nats", "hidden_nats")]
        alternative_nats += [hypothesis["nats"] for hypothesis in stored["hypotheses"]]
        member = members.convert_programs(learner, features)
        member.nats += min(m.nats for m in segment.members) - min(alternative_nats)
        member.model.fit = True
        segment.members.append(member)
    for member in segment.members:
        member.is_active = member.nats < math.inf or member is segment.base
    segment.map_member = min(segment.members, key=lambda member: member.nats)
    segment.cycle_count = segment.fitted_cycle_count = epoch["age"]
    mixture.searched_cycle_count = mixture.cycle_count
    validate_instance(segment)
