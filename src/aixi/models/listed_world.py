"""A finite learned model as a ``World``."""

from typing import override

from aixi.core.world import Outcome, World
from aixi.models.features.history_table import HistoryTable


class ListedWorld(World[int]):
    """An environment with the spaces of ``table``, given by lists whose weights it normalises.

    Args:
        initial_outcomes: The weighted states and observations that begin an episode.
        pair_outcomes: The weighted outcomes of each (state, action). A pair that is missing was
            never tried: it keeps the state and pays the lowest reward seen.
    """

    def __init__(
        self,
        table: HistoryTable,
        initial_outcomes: list[Outcome],
        pair_outcomes: dict[tuple[int, int], list[Outcome]],
    ) -> None:
        self.observation_space, self.action_space = table.observations.space, table.actions.space
        self.action_fields = table.actions
        self.initial_outcomes = _normalize_outcomes(initial_outcomes)
        self.pair_outcomes = {pair: _normalize_outcomes(o) for pair, o in pair_outcomes.items()}
        self.lowest_reward = table.reward_range[0]
        self.state_observations = {
            outcome.state: outcome.observation
            for outcomes in (initial_outcomes, *pair_outcomes.values())
            for outcome in outcomes
        }

    @override
    def openings(self) -> list[Outcome]:
        return self.initial_outcomes

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        untried = Outcome(1.0, state, self.state_observations[state], self.lowest_reward)
        return self.pair_outcomes.get((state, action), [untried])


def _normalize_outcomes(outcomes: list[Outcome]) -> list[Outcome]:
    total = sum(outcome.probability for outcome in outcomes)
    return [Outcome(outcome.probability / total, *outcome[1:]) for outcome in outcomes]
