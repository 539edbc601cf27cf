"""A hidden Markov model as text, as a graph and as a ``World``."""

from collections import defaultdict

import numpy as np

from aixi.core.explanation import Edge
from aixi.core.world import Outcome
from aixi.models.features.formatting import format_count, format_fraction
from aixi.models.features.history_table import REWARD
from aixi.models.hmm.problem import HmmProblem
from aixi.models.listed_world import ListedWorld
from aixi.models.model_class import Description

MAX_LINES = 60
MIN_LISTED_PROBABILITY = 0.05
MIN_EXPORTED_PROBABILITY = 1e-6


def describe_hmm(problem: HmmProblem) -> Description:
    """List each likely percept, and for each reward that has occurred its likeliest percept."""
    table, parameters = problem.table, problem.parameters
    sequence, state_count = parameters.sequence, parameters.fit.state_count
    lines = [
        f"The environment has {format_count(state_count, 'hidden state')}. "
        "What each action does in each, with 95% intervals:"
    ]
    edges = []
    for state in range(state_count):
        source = _name_state(state)
        lines.append(f"  State {source} (belief now {problem.belief[state]:.0%})")
        joint = parameters.transitions[:, state, None, :] * parameters.emissions
        probabilities = joint.sum(axis=2)
        transition_counts = parameters.fit.counts.transitions[:, state].sum(axis=1)
        is_likeliest = probabilities == probabilities.max(axis=1, keepdims=True)
        is_listed = (probabilities >= MIN_LISTED_PROBABILITY) | is_likeliest
        is_listed &= transition_counts[:, None] >= 0.5
        for action in np.unique(sequence.action_of_transition[1:]).tolist():
            is_action, label = (
                sequence.action_of_transition == action,
                table.actions.label(action - 1),
            )
            total, listed = transition_counts[is_action].sum(), is_listed & is_action[:, None]
            for transition, observation in np.argwhere(listed).tolist():
                symbols = zip(
                    sequence.relevant_columns, sequence.observations[observation], strict=True
                )
                reward_class = sequence.transition_symbols[transition][1]
                percept = (
                    f"reward {table.format_symbol(REWARD, reward_class)}, observation "
                    f"{' '.join(table.format_symbol(*pair) for pair in symbols) or 'any'}"
                )
                masses, probability = (
                    joint[transition, observation],
                    probabilities[transition, observation],
                )
                targets = {"the end": probability}
                if not sequence.is_terminal[transition]:
                    likely = np.flatnonzero(masses >= 0.1 * probability).tolist()
                    targets = {_name_state(target): masses[target] for target in likely}
                frequency_text = format_fraction(probability * total, total)
                following = " or ".join(targets) or "any state"
                lines.append(f"    action {label}: {frequency_text}  {percept}, then {following}")
                edge_label = f"action {label}: {percept}"
                edges += [Edge(source, name, edge_label, float(p)) for name, p in targets.items()]
            if not listed.any():
                lines.append(f"    action {label}: not tried")
            elif (rest := 1 - probabilities[listed].sum()) * total >= 0.5:
                lines.append(f"    action {label}: {format_fraction(rest * total, total)}  other")
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"  and {len(lines) - MAX_LINES} more lines, all in .edges"]
    return Description(lines, edges)


def export_hmm(problem: HmmProblem) -> ListedWorld:
    """Return the model as a ``World``, in which each irrelevant field takes one example value."""
    table, parameters = problem.table, problem.parameters
    sequence = parameters.sequence
    observations = [
        table.decode_observation(int(sequence.rows[np.argmax(sequence.observation_ids == index)]))
        for index in range(len(sequence.observations))
    ]
    outcomes = defaultdict(list)
    joint = parameters.transitions[:, :, None, :] * parameters.emissions[:, None]
    for transition, state, observation, target in np.argwhere(
        joint > MIN_EXPORTED_PROBABILITY
    ).tolist():
        probability = float(joint[transition, state, observation, target])
        percept = observations[observation], float(sequence.mean_rewards[transition])
        outcome = Outcome(probability, target, *percept, bool(sequence.is_terminal[transition]))
        outcomes[state, sequence.transition_symbols[transition][0] - 1].append(outcome)
    by_action = {pair: listed for pair, listed in outcomes.items() if pair[1] >= 0}
    return ListedWorld(table, [o._replace(reward=0.0) for o in outcomes[0, -1]], by_action)


def _name_state(state: int) -> str:
    return chr(ord("A") + state % 26) + "′" * (state // 26)
