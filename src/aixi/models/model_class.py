"""A class of hypotheses that fits itself to the history: a member of the default agent's ξ."""

import math
from abc import abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self, override

import numpy as np
from gymnasium import Env, Space

from aixi.core.arrays import Floats, Ints
from aixi.core.decision_problems import DecisionProblem, RewardScale
from aixi.core.errors import LimitError
from aixi.core.explanation import Edge
from aixi.core.model import Model, Percept
from aixi.core.plot import Plot
from aixi.core.policy import Policy
from aixi.core.spaces import Fields
from aixi.core.world import World
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import FIRST_FIELD, HistoryTable
from aixi.models.features.rows import subsample_rows

MAX_SEARCH_ROWS = 12_000
MIN_SEARCH_ROWS = 200
MAX_SEARCH_SIZE = 16_000_000
"""Rows × features × fields that a structure search may read at each depth."""
MAX_LISTED_PERCEPTS = 100_000
STANDALONE_GROWTH = 1.1
OUTCLASSED_NATS, OUTCLASSED_NATS_PER_ROW = 60.0, 0.5

type Search[Result] = Generator[float, None, Result]
"""A computation in steps. It yields each step's estimated cost, in microseconds."""


@dataclass
class SharedFindings:
    """What the classes searched earlier in a round tell the later ones."""

    relevant_columns: list[int]
    """The observation's columns that may bear on the reward."""
    informative_features: list[int] = field(default_factory=list)
    """The features that predict rewards and terminations best."""
    state_labels: Ints | None = None
    """A proposed state after each of ``FitRound.context_rows``."""
    max_outcome_nats: float = math.inf
    """A model whose code for the rewards and terminations is longer, even with its own description
    free, misses something that the trees have found."""
    are_trees_behind: bool = False
    """Whether the context trees had negligible weight before the round."""


@dataclass
class FitRound:
    """The data on which every class is fitted and compared in one refit.

    Attributes:
        rows: The cycles whose code length is the evidence, in ascending order.
        cycle_count: The cycles of which ``rows`` are a sample.
        frequency_nats: For each percept column, what it costs to learn the symbols and their
            overall frequencies. A class that takes these from the data must add it.
    """

    rows: Ints
    cycle_count: int
    scale: RewardScale
    frequency_nats: Floats
    compute: float
    findings: SharedFindings

    @classmethod
    def from_history(cls, features: FeatureSet, first_row: int, compute: float = 1.0) -> Self:
        table = features.table
        all_rows = table.get_cycle_rows(first_row)
        size_per_row = min(len(features.costs), 192) * table.percept_width
        max_count = min(max(MAX_SEARCH_SIZE // size_per_row, MIN_SEARCH_ROWS), MAX_SEARCH_ROWS)
        rows = subsample_rows(all_rows, max_count)
        frequency_nats = compute_frequency_nats(table, rows)
        findings = SharedFindings(list(range(FIRST_FIELD, table.percept_width)))
        scale = table.compute_reward_scale(all_rows)
        return cls(rows, len(all_rows), scale, frequency_nats, compute, findings)

    def is_outclassed(self, log_weight: float) -> bool:
        """Return whether a class of this ln posterior loses so much each cycle that it can rest."""
        return -log_weight > max(OUTCLASSED_NATS, OUTCLASSED_NATS_PER_ROW * len(self.rows))

    @property
    def context_rows(self) -> Ints:
        """``rows`` and the row before each of them."""
        return np.union1d(self.rows, self.rows - 1)


def compute_frequency_nats(table: HistoryTable, rows: Ints) -> Floats:
    """Return what it costs to learn each percept column's symbols and frequencies at ``rows``."""
    nats = np.zeros(table.percept_width)
    for column, symbols in enumerate(table.symbols[rows, : table.percept_width].T):
        count, size = np.count_nonzero(np.bincount(symbols)), table.get_alphabet_size(column)
        naming_nats = count * math.log(size / count) if size < math.inf else 0.0
        nats[column] = naming_nats + (count - 1) / 2 * math.log(len(rows))
    return nats


class Description(NamedTuple):
    """A fitted model in words, with its transitions as a graph where that is small."""

    lines: Sequence[str]
    edges: Sequence[Edge] = ()


class ModelClass[Fit](Model):
    """A ``Model`` that searches a class of hypotheses, and samples decision problems from it.

    Several classes can share one ``FeatureSet`` and its table, whose owner appends the rows and
    calls ``observe_row``. A class built by ``from_spaces`` owns its table, and is used through the
    ``Model`` methods: ``update`` then tracks the state, and ``refit`` learns.

    Code lengths are given for each percept column, in nats. NaN marks a column that the class
    leaves to the mixture's first class. A joint code for several columns is given in one of
    them, with 0 in the others.

    Attributes:
        first_row: The first row of the table that the class learns from.
        fit: The result of the latest search, or None.
        is_incremental: Whether the class must observe every row. Others observe rows only while
            their weight matters, and catch up in ``install_fit``.
        ignores_irrelevant_columns: Whether it reads only ``SharedFindings.relevant_columns``.
        has_withdrawn: Set by the class to leave the mixture for good.
    """

    is_incremental: ClassVar[bool] = False
    ignores_irrelevant_columns: ClassVar[bool] = False

    def __init__(self, features: FeatureSet, first_row: int = 0) -> None:
        self.features, self.table, self.first_row = features, features.table, first_row
        self.fit: Fit | None = None
        self.has_withdrawn = False
        self._undo_stack: list[tuple[list[int], Any]] = []
        self._fitted_row_count = 0

    @classmethod
    def from_spaces(cls, observation_space: Space[Any], action_space: Space[Any]) -> Self:
        """Return the class with a history of its own, for use as a plain ``Model``."""
        fields = Fields(observation_space, "observation"), Fields(action_space, "action")
        return cls(FeatureSet(HistoryTable(*fields)))

    def get_fit(self) -> Fit:
        assert self.fit is not None, "the class has no fit"
        return self.fit

    @abstractmethod
    def get_name(self) -> str:
        """Return the name of the fitted hypothesis, such as "2 hidden states"."""

    @abstractmethod
    def search_fit(
        self, fit_round: FitRound, log_weight: float, rng: np.random.Generator
    ) -> Search[Fit | None]:
        """Search for the best hypothesis, in steps of at most about 20 ms.

        The search reads only the arguments, the rows up to ``fit_round.rows[-1]`` and the part of
        ``self.fit`` that learning does not change, and writes only ``fit_round.findings``. So it
        can be replayed after a save. ``log_weight`` is the class's ln posterior before the round.

        Returns:
            The fit, or None if the class does not apply.
        """

    @abstractmethod
    def install_fit(self, fit: Fit, fit_round: FitRound) -> Floats:
        """Adopt ``fit`` and track the state up to the table's last row.

        Returns:
            The code length of ``fit_round.rows`` with the description of the hypothesis, shape
            [percept_width].
        """

    @abstractmethod
    def compute_code_lengths(
        self, action: int, percept: Percept, symbols: list[int]
    ) -> list[float]:
        """Return −ln ρ of each percept column. ``symbols`` is the cycle's prospective row."""

    @abstractmethod
    def observe_row(self, is_learning: bool) -> None:
        """Track the table's last row, which was just added, and learn from it if asked."""

    @abstractmethod
    def build_problem(self) -> DecisionProblem:
        """Return the decision problem of the most probable hypothesis, at the current state."""

    def sample_problem(self, rng: np.random.Generator) -> DecisionProblem | None:
        """Draw the problem of another plausible hypothesis, or return None if there is none.

        The draw favours hypotheses larger than the data yet demand.
        """
        return None

    @abstractmethod
    def describe_problem(self, problem: Any) -> Description:
        """Describe ``problem``, a result of ``build_problem``."""

    def export_problem(self, problem: Any) -> World[Any] | Env[Any, Any] | None:
        """Return ``problem`` as a ``World`` if it is finite, else as an environment, or None."""
        return None

    def list_plots(self, policy: Policy) -> list[Plot]:
        """Return plots of the fit's effects and of ``policy``, which solves ``build_problem``."""
        return []

    def continue_search(self, compute: float) -> None:
        """Do one cycle's part of a search that runs between rounds."""

    def encode_jointly(self, nats: float) -> list[float]:
        """Return the code lengths by column of one code for the whole percept."""
        return [nats, *[0.0] * (self.table.percept_width - 1)]

    @property
    def needs_refit(self) -> bool:
        """Whether the history has shown something that the fit cannot represent."""
        return False

    def get_tracker_state(self) -> Any:
        """Return what ``observe_row(is_learning=False)`` changes, for ``set_tracker_state``."""
        return None

    def set_tracker_state(self, state: Any) -> None:
        """Restore a result of ``get_tracker_state``."""

    @override
    def refit(self, rng: np.random.Generator) -> None:
        table = self.table
        self.continue_search(1.0)
        is_due = table.row_count > STANDALONE_GROWTH * self._fitted_row_count
        if table.is_frozen or not is_due or not len(table.get_cycle_rows(self.first_row)):
            return
        if table.needs_quantization:
            self.features.quantize_columns()
        fit_round = FitRound.from_history(self.features, self.first_row)
        self.fit = finish_search(self.search_fit(fit_round, 0.0, rng))
        if self.fit is not None:
            self.install_fit(self.fit, fit_round)
        self._fitted_row_count = table.row_count

    @override
    def probability(self, action: int, percept: Percept) -> float:
        if self.fit is None:
            return 0.0
        symbols = self.table.encode_cycle(action, percept)
        uniform = [
            math.log(self.table.get_alphabet_size(c)) for c in range(self.table.percept_width)
        ]
        nats = np.array(self.compute_code_lengths(action, percept, symbols))
        return math.exp(-np.where(np.isnan(nats), uniform, nats).sum())

    @override
    def distribution(self, action: int) -> dict[Percept, float]:
        """List the percepts made of fitted rewards and field values. The rest is missing mass."""
        table = self.table
        rows = np.flatnonzero(table.episode_steps[: self._fitted_row_count])
        symbols = table.symbols[rows, :FIRST_FIELD].T
        rewards = table.rewards[rows[np.unique(symbols[0], return_index=True)[1]]].tolist()
        counts = table.symbols[: self._fitted_row_count].max(axis=0, initial=0)[FIRST_FIELD:]
        values = [table.list_field_codes(f)[: counts[f]] for f in range(len(table.field_symbols))]
        if 2 * len(rewards) * math.prod(map(len, values)) > MAX_LISTED_PERCEPTS:
            raise LimitError(f"the model has over {MAX_LISTED_PERCEPTS:,} percepts to list")
        observations = map(table.observations.pack_fields, product(*values))
        endings = (False, True)[: int(symbols[1].max(initial=1))]
        percepts = [Percept(*parts) for parts in product(observations, rewards, endings)]
        return {x: p for x in percepts if (p := self.probability(action, x)) > 0}

    @override
    def start(self, observation: int) -> float:
        self.table.start_episode(observation)
        self._track_row()
        return 1.0

    @override
    def update(self, action: int, percept: Percept) -> None:
        if not self.table.row_count:
            self.start(percept.observation)
        self._undo_stack.append((self.table.get_alphabet_counts(), self.get_tracker_state()))
        self.table.append_cycle(action, percept, np.ones(self.table.actions.count, bool))
        self._track_row()

    @override
    def undo(self) -> None:
        alphabet_counts, tracker_state = self._undo_stack.pop()
        self.table.pop_row(alphabet_counts)
        self.features.restore_current()
        self.set_tracker_state(tracker_state)

    @override
    def commit(self) -> None:
        self._undo_stack.clear()

    @override
    def freeze(self) -> None:
        self.table.is_frozen = True

    def _track_row(self) -> None:
        self.features.observe_row()
        if self.fit is not None or self.is_incremental:
            self.observe_row(is_learning=False)


def finish_search[Result](search: Search[Result]) -> Result:
    """Run every remaining step of ``search`` and return its result."""
    while True:
        try:
            next(search)
        except StopIteration as stop:
            result: Result = stop.value
            return result
