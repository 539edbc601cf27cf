"""Context trees and their MDP as text, as a graph and as a ``World``."""

import math
from collections import defaultdict

import numpy as np

from aixi.core.decision_problems import COUNT, MASK_PENALTY
from aixi.core.explanation import Edge
from aixi.core.world import Outcome
from aixi.models.context_tree.percept_trees import SIGNIFICANT_NATS, PerceptTrees
from aixi.models.context_tree.problem import ContextProblem
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.formatting import NORMAL_QUANTILE, format_count, format_names
from aixi.models.features.history_table import REWARD, TERMINATED, TERMINATION
from aixi.models.features.rows import factorize_tuples
from aixi.models.listed_world import ListedWorld
from aixi.models.model_class import Description

MAX_LISTED_COLUMNS, MAX_LISTED_CAUSES, MAX_LISTED_STATES, MAX_GRAPH_STATES = 8, 4, 8, 24


def describe_contexts(
    trees: PerceptTrees, relevant_columns: list[int], problem: ContextProblem
) -> Description:
    features, state_map, table = problem.features, problem.state_map, problem.table
    columns = [REWARD, *[TERMINATION] * (not problem.scale.is_continuing), *relevant_columns]
    lines = ["What each field depends on:"]
    for column in columns[:MAX_LISTED_COLUMNS]:
        causes = format_names(_list_causes(trees, features, column), MAX_LISTED_CAUSES)
        lines.append(f"  next {table.get_column_name(column)}: {causes or 'nothing found'}")
    names = format_names([*map(features.get_name, state_map.used_features)], MAX_LISTED_COLUMNS)
    states = format_count(problem.state_count - 1, "state")
    lines.append(f"It plans over {states}{f', distinguished by {names}' if names else ''}.")
    if state_map.delay:
        delay = format_count(state_map.delay, "cycle")
        lines.append(f"It credits each action with the reward {delay} later.")

    counts = problem.statistics[COUNT].reshape(-1, problem.action_count)[: problem.state_count]
    pairs = np.arange(len(counts)) * problem.action_count + counts.argmax(axis=1)
    lines.append(
        "The most frequent action in the most visited states, with its mean reward (95% interval):"
    )
    for state in np.argsort(-counts.sum(axis=1), kind="stable")[:MAX_LISTED_STATES].tolist():
        count, total, squares = problem.statistics[:MASK_PENALTY, pairs[state]]
        if count:
            offset, unit, *_ = problem.scale
            variance = (max(squares - total**2 / count, 0) + 1 / (4 * count)) / count
            margin = NORMAL_QUANTILE * unit * math.sqrt(variance / count)
            action = table.actions.label(int(counts[state].argmax()))
            reward = f"{round(offset / unit + total / count, 9) * unit:.4g} ± {margin:.2g}"
            lines.append(f"  {_name_state(problem, state)}: action {action}, {reward}")
    edges = []
    if problem.state_count <= MAX_GRAPH_STATES + 1:
        for pair, next_state, count in problem.edges[: problem.edge_count].tolist():
            state, action = divmod(pair, problem.action_count)
            if pair == pairs[state]:
                source, target = _name_state(problem, state), _name_state(problem, next_state)
                label = f"action {table.actions.label(action)}"
                edges.append(Edge(source, target, label, float(count / counts[state, action])))
    return Description(lines, edges)


def export_contexts(problem: ContextProblem, first_row: int) -> ListedWorld:
    """Return the empirical MDP as a ``World``, in which a delayed reward is paid at once."""
    table, features, state_map = problem.table, problem.features, problem.state_map
    all_rows = np.arange(max(first_row - 1, 0), table.row_count)
    states = factorize_tuples(state_map.compute_descriptors(features.evaluate_rows(all_rows)))[1]
    is_initial = table.episode_steps[all_rows] == 0
    is_initial[0] = True
    items = np.flatnonzero(~is_initial)
    rows = all_rows[items]
    reward_rows = table.find_later_rows(rows, state_map.delay)
    rewards = table.rewards[reward_rows] * (reward_rows >= 0)
    symbols = table.symbols[rows, TERMINATION : table.percept_width].T
    transitions = np.stack([states[items - 1], table.action_indices[rows], states[items]])
    first_items, ids = factorize_tuples(
        np.vstack([transitions, table.symbols[reward_rows, REWARD], symbols])
    )
    counts, outcomes = np.bincount(ids), defaultdict(list)
    mean_rewards = np.bincount(ids, rewards) / counts
    for item, count, reward in zip(
        first_items, counts.tolist(), mean_rewards.tolist(), strict=True
    ):
        state, action, next_state = transitions[:, item].tolist()
        observation, is_last = table.decode_observation(rows[item]), symbols[0, item] == TERMINATED
        outcomes[state, action].append(
            Outcome(count, next_state, observation, reward, bool(is_last))
        )
    initial = np.flatnonzero(is_initial)
    _, first_items, counts = np.unique(states[initial], return_index=True, return_counts=True)
    initial_outcomes = [
        Outcome(count, int(states[item]), table.decode_observation(all_rows[item]))
        for item, count in zip(initial[first_items], counts.tolist(), strict=True)
    ]
    return ListedWorld(table, initial_outcomes, outcomes)


def _list_causes(trees: PerceptTrees, features: FeatureSet, column: int) -> list[str]:
    table, gains = features.table, trees.gains[column]
    causes, names_action = [], False
    for index in np.argsort(-gains)[: np.count_nonzero(gains > SIGNIFICANT_NATS)].tolist():
        if (new_column := index - trees.feature_count) < 0:
            causes.append(features.get_name(index))
        else:
            names_action |= (is_action := new_column >= table.percept_width)
            causes.append(f"the {'' if is_action else 'new '}{table.get_column_name(new_column)}")
    return ["the action"] * (trees.uses_action(column) and not names_action) + causes


def _name_state(problem: ContextProblem, state: int) -> str:
    if state == 0:
        return "the end"
    return problem.state_map.format_state(problem.features, problem.descriptors[:, state].tolist())
