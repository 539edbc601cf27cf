"""One Bayesian regression: linear, additive and smooth, on the inputs that the evidence keeps."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.gaussian_process.gaussian import draw_deviations
from aixi.models.gaussian_process.weight_space import Targets, compute_removal_loss
from aixi.models.model_class import Search
from aixi.models.regression.basis import Basis, Design, Input, Term, merge_bases
from aixi.models.regression.term_search import TermSearch, TermSet, list_inputs

SEARCH_ROWS, FIT_ROWS = 800, 2000
"""The most rows that a search for terms reads, and that the weights are fitted to."""
SEARCH_GROWTH = 1.35
SEARCH_NOISE, FIT_NOISE = 1e-3, 1e-5
"""The lowest noise variances. Every variance here is a fraction of the target's variance."""
NEGLIGIBLE_NOISE, SMALL_NOISE = 0.02, 0.15
HISTORY_NATS = 1.0
"""What naming a history input costs beyond naming a current one."""
MAX_GATE_RATIO = 0.85
"""Past readings must cut a binary target's code to this fraction, since they enlarge the state."""
JOINT_LENGTH_SCALE, UNCERTAIN_LENGTH_SCALE = 1.0, 0.8
MAX_JOINT_INPUTS = 8


class HistoryInput(NamedTuple):
    """A feature of the history that a regression may read.

    Attributes:
        state_size: The features that a state must hold to track it.
        is_reading: Whether it summarizes observations, not actions or rewards.
        is_finite: Whether it is a difference or a lag of observations or actions.
    """

    state_size: int
    is_reading: bool
    is_finite: bool


class Candidates(NamedTuple):
    """The columns that a regression may read.

    Attributes:
        history: Further columns, tried only where ``columns`` leave variance unexplained.
        label_columns: The columns that may be unordered, if they have few values.
        min_fraction: The variance that a term must explain, unless it brings a new input.
        uncertain_columns: The inputs of a smooth term that is kept without evidence, so that the
            posterior covers effects that the rows could not yet show.
        uncertain_variance: The lowest prior variance of that term, in noise variances.
    """

    columns: Sequence[int] = ()
    history: Mapping[int, HistoryInput] = frozendict()
    label_columns: Collection[int] = ()
    min_fraction: float = 3e-3
    uncertain_columns: Sequence[int] = ()
    uncertain_variance: float = 0.0

    def remove_history(self, columns: Collection[int]) -> Candidates:
        """Return the candidates without the history inputs ``columns``."""
        return self._replace(history={c: i for c, i in self.history.items() if c not in columns})


class Structure(NamedTuple):
    """The result of a search for terms.

    Attributes:
        variances: The prior variance of each term.
        price: The nats that name the terms.
        noise: The fraction of the variance that is unexplained, or 1 for binary targets.
        search_states: The terms from which to search next, for each set of inputs.
        row_count: The rows at the time of the search.
        evidence_count: The same or, for binary targets, the rows of the rarer class.
    """

    variances: dict[Term, float]
    price: float
    noise: float
    search_states: dict[str, dict[Term, float]]
    row_count: int = 0
    evidence_count: int = 0


class Regression(NamedTuple):
    """The posterior over a function, which gives a mean or, for binary targets, a logit.

    Attributes:
        root: R, where RᵀR is the covariance of ``weights``.
        description_nats: The cost of the terms and of their weights.
    """

    basis: Basis
    weights: Floats
    root: Floats
    structure: Structure
    description_nats: float

    @property
    def terms(self) -> list[Term]:
        """The terms that the evidence supports, other than the intercept."""
        return [term for term in self.structure.variances if term.inputs]

    @property
    def columns(self) -> set[int]:
        """The columns that ``terms`` read."""
        return {item.column for item in list_inputs(self.terms)}

    def predict_rows(self, data: Floats) -> Floats:
        return self.basis.compute_sums(data, self.weights)


class RegressionStack(NamedTuple):
    """Several regressions that are evaluated in one pass.

    Attributes:
        weights: Shape [function_count, regression_count].
        indices: The basis functions of each regression.
    """

    basis: Basis
    weights: Floats
    indices: list[Ints]

    @classmethod
    def from_regressions(cls, regressions: Sequence[Regression]) -> Self:
        basis, indices = merge_bases([regression.basis for regression in regressions])
        weights = np.zeros((sum(map(len, indices)), len(regressions)))
        for column, regression in enumerate(regressions):
            weights[indices[column], column] = regression.weights
        return cls(basis, weights, indices)

    def predict_rows(self, data: Floats) -> Floats:
        """Return the predictions, shape [row_count, regression_count]."""
        return self.basis.compute_sums(data, self.weights)

    def draw_sample(
        self, regressions: Sequence[Regression], spread: float, rng: np.random.Generator
    ) -> RegressionStack:
        """Return functions drawn from the posteriors of the stacked ``regressions``."""
        weights = self.weights.copy()
        for column, (indices, regression) in enumerate(zip(self.indices, regressions, strict=True)):
            weights[indices, column] += spread * draw_deviations(regression.root, 1, rng)[0]
        return RegressionStack(self.basis, weights, self.indices)


def spread_evenly(count: int) -> Floats:
    """Return numbers in (0, 1) that fall in step with no period: multiples of the golden ratio."""
    return np.arange(1, count + 1) * (math.sqrt(5) - 1) / 2 % 1


class Examples(NamedTuple):
    """The rows that a regression is fitted to.

    Attributes:
        data: Shape [row_count, column_count].
        values: Reals or, if ``is_binary``, 0 and 1, shape [row_count].
        row_weights: The relative precision of each real value, if they differ.
    """

    data: Floats
    values: Floats
    is_binary: bool = False
    row_weights: Floats | None = None


class _Sample:
    """About ``max_count`` rows at most. A prediction is ``offset`` + ``scale``·(that for them).

    Binary rows keep the rarer class whole, and the offset corrects the logit for that.
    """

    def __init__(self, examples: Examples, candidates: Candidates, max_count: int) -> None:
        data, values, is_binary, row_weights = examples
        uniform = spread_evenly(len(values))
        if is_binary:
            counts = np.array([len(values) - values.sum(), values.sum()])
            rates = np.minimum(max(max_count - counts.min(), max_count / 2) / (counts + 1e-9), 1)
            rows = np.flatnonzero(uniform < rates[values.astype(int)])
            self.offset, self.scale = math.log(rates[0] / rates[1]), 1.0
            values = values[rows]
        else:
            rows = np.flatnonzero(uniform * len(values) < max_count)
            self.offset, self.scale = float(values.mean()), max(float(values.std()), 1e-9)
            values = (values[rows] - self.offset) / self.scale
        columns = [*candidates.columns, *candidates.history]
        self.design = Design.from_data(data[rows], columns, candidates.label_columns)
        weights = np.ones(len(rows)) if row_weights is None else row_weights[rows]
        self.targets = Targets(values, is_binary, weights, SEARCH_NOISE)


def fit_regression(
    examples: Examples, candidates: Candidates, structure: Structure | None
) -> Search[Regression]:
    """Fit a regression. The terms of ``structure`` are kept until the rows call for a search."""
    row_count = evidence_count = len(examples.values)
    if examples.is_binary:
        evidence_count = int(min(examples.values.sum(), row_count - examples.values.sum()))
    if (
        structure is None
        or evidence_count >= SEARCH_GROWTH * structure.evidence_count
        or row_count >= 2 * structure.row_count
    ):
        # Weak effects need every row, and come in few terms.
        max_count = FIT_ROWS if structure and structure.noise > SMALL_NOISE else SEARCH_ROWS
        sample = _Sample(examples, candidates, max_count)
        structure = yield from _search_structure(sample, candidates, structure)
        structure = structure._replace(evidence_count=evidence_count, row_count=row_count)
    regression, microseconds = _fit_structure(examples, candidates, structure)
    yield microseconds
    return regression


def _fit_structure(
    examples: Examples, candidates: Candidates, structure: Structure
) -> tuple[Regression, float]:
    """Return the posterior of the terms and the uncertain term, and its cost in microseconds."""
    columns = {item.column for item in list_inputs(structure.variances)}
    columns.update(candidates.uncertain_columns)
    sample = _Sample(examples, Candidates(sorted(columns), {}, candidates.label_columns), FIT_ROWS)
    design, targets = sample.design, sample.targets._replace(min_noise=FIT_NOISE)
    variances = {term: v for term, v in structure.variances.items() if design.has_inputs(term)}
    floors = {}
    if inputs := [Input(c) for c in candidates.uncertain_columns if Input(c) in design.indices]:
        term = Term(tuple(inputs[:MAX_JOINT_INPUTS]), UNCERTAIN_LENGTH_SCALE)
        floors[term] = candidates.uncertain_variance * structure.noise
    final = TermSet(design, targets, floors | variances, floors)
    basis, amplitudes = design.build_basis(final.terms)
    posterior, amplitudes = final.posterior, amplitudes * sample.scale
    mean = posterior.mean * amplitudes
    mean[0] += sample.offset
    root = (posterior.root * amplitudes).astype(np.float32)
    nats = posterior.occam_nats + structure.price
    for term in floors:  # Without support, it is not part of the most probable hypothesis.
        nats += min(compute_removal_loss(posterior, final.groups, final.terms.index(term)), 0)
    structure = structure._replace(variances={term: final.variances[term] for term in variances})
    return Regression(basis, mean, root, structure, nats), final.microseconds


def _search_structure(
    sample: _Sample, candidates: Candidates, previous: Structure | None
) -> Search[Structure]:
    """Search on the present alone, then with history inputs if enough variance is left."""
    design, targets = sample.design, sample.targets
    states = dict(previous.search_states) if previous else {}
    prices = _price_inputs(design, candidates.columns, 0.0)

    def search_terms(
        name: str, history: Mapping[int, HistoryInput]
    ) -> Search[tuple[Structure, float]]:
        """Return the best structure that may read ``history``, and its code length."""
        sizes = {column: item.state_size for column, item in history.items()}
        all_prices = prices | _price_inputs(design, list(history), HISTORY_NATS)
        search = TermSearch(design, targets, all_prices, candidates.min_fraction, sizes)
        found = yield from search.find_terms(states.get(name, {}))
        states[name], price = found.variances, search.compute_price(found.terms)
        joint = _add_joint_term(design, targets, found)
        yield joint.microseconds
        structure = Structure(joint.variances, price, joint.posterior.noise, states)
        return structure, price - joint.posterior.log_evidence

    present, present_nats = yield from search_terms("present", {})
    if present.noise <= NEGLIGIBLE_NOISE or not candidates.history:
        return present
    history = candidates.history
    if present.noise < SMALL_NOISE:
        # A small residual is mostly approximation error, which past readings help to predict.
        history = {column: item for column, item in history.items() if not item.is_reading}
    best, nats = yield from search_terms("history", history)
    used = [history[i.column] for i in list_inputs(best.variances) if i.column in history]
    is_large = present.noise - best.noise > NEGLIGIBLE_NOISE / 2
    if targets.is_binary:
        is_large = nats < MAX_GATE_RATIO * present_nats or not any(i.is_reading for i in used)
    if not (used and is_large and nats < present_nats):
        return present
    if best.noise < NEGLIGIBLE_NOISE and not all(item.is_finite for item in used):
        # Filters average out noise. Without noise, differences and lags give a smaller state.
        finite = {column: item for column, item in history.items() if item.is_finite}
        simpler, _ = yield from search_terms("finite history", finite)
        if simpler.noise < 2 * NEGLIGIBLE_NOISE:
            return simpler
    return best


def _price_inputs(design: Design, columns: Sequence[int], surcharge: float) -> dict[Input, float]:
    members = set(columns)
    inputs = [item for item in design.indices if item.column in members]
    return {item: math.log(len(inputs)) + surcharge for item in inputs}


def _add_joint_term(design: Design, targets: Targets, found: TermSet) -> TermSet:
    """Add a smooth function of all the inputs of ``found``, if that raises the evidence."""
    inputs = list({item.column: item for item in list_inputs(found.terms)}.values())
    if len(inputs) < 2 or found.posterior.noise <= targets.min_noise:
        return found
    if len(inputs) > MAX_JOINT_INPUTS:
        ranked = sorted(found.terms, key=lambda term: -found.variances[term])
        inputs = sorted(list(dict.fromkeys([*t.inputs for t in ranked]))[:MAX_JOINT_INPUTS])
    joint = {Term(tuple(inputs), JOINT_LENGTH_SCALE): found.posterior.noise}
    trial = TermSet(design, targets, found.variances | joint, previous=found)
    return trial if trial.posterior.log_evidence > found.posterior.log_evidence + 2 else found
