"""The invariants of saved regression models: their sizes, and the columns that they read."""

from typing import Any

from aixi.models.features.history_table import FIRST_FIELD, REWARD
from aixi.models.regression.dynamics import Dynamics, Layout
from aixi.models.regression.fit import RegressionFit
from aixi.serialization.invariants import Invariants, is_in_range


def check_weights(regression: Any) -> Invariants:
    function_count = regression.basis.factors.shape[1] + regression.basis.frequencies.shape[1]
    yield "each basis function has a weight", len(regression.weights) == function_count


def check_dynamics(dynamics: Dynamics) -> Invariants:
    memory, layout, fields = dynamics.memory, dynamics.layout, dynamics.fields
    yield "the layout is the memory's", layout == Layout.from_memory(memory)
    yield "each feature has a name", len(memory.names) == len(memory.signals) > memory.field_count
    yield "modelled fields exist", all(m.field == f < memory.field_count for f, m in fields.items())
    modelled = {REWARD, *(FIRST_FIELD + field for field in fields)}
    yield "coded columns have models", modelled.issuperset(dynamics.coded_columns)
    yield "each column has limits", dynamics.outcomes.limits.shape[1] == layout.actual.stop
    levels, changes = dynamics.state_filter.columns
    yield "filtered fields exist", is_in_range(levels, 0, memory.field_count)
    yield "their changes are features", is_in_range(changes, memory.field_count, layout.state.stop)
    yield "only modelled fields have a stack", (dynamics.field_stack is None) == (not fields)
    groups = [(dynamics.outcomes.stack, dynamics.outcomes.regressions, layout.actual.stop)]
    if dynamics.field_stack:
        regressions = [model.regression for model in fields.values()]
        groups.append((dynamics.field_stack, regressions, layout.action.stop))
    for stack, regressions, column_count in groups:
        sizes = [len(regression.weights) for regression in regressions]
        yield "the stack holds the regressions", [*map(len, stack.indices)] == sizes
        bases = [stack.basis, *[regression.basis for regression in regressions]]
        columns = [*basis.encoding.columns for basis in bases]
        columns += [*regression.columns for regression in regressions]
        yield "input columns exist", is_in_range(columns, 0, column_count)


def check_regression_fit(fit: RegressionFit) -> Invariants:
    layout = fit.dynamics.layout
    widths = fit.initial_states.shape[1], fit.data.shape[1]
    yield "samples have the layout", widths == (layout.state.stop, layout.actual.stop)
    yield "there are samples", min(len(fit.data), len(fit.initial_states), fit.cycle_count) > 0


def _check_state(dynamics: Dynamics, owner: Any) -> Invariants:
    table, memory = owner.table, dynamics.memory
    sizes = FIRST_FIELD + memory.field_count, memory.action_width
    yield "fields are the table's", sizes == (table.percept_width, len(table.action_columns))
    yield "each column is standardized", len(dynamics.standardizer.means) == table.column_count
    yield "the state has each feature", len(owner.state) == len(memory.signals)


def check_regression_model(model: Any) -> Invariants:
    if model.fit is not None:
        yield "the fit is of its class", isinstance(model.fit, RegressionFit)
        yield from _check_state(model.fit.dynamics, model)


def check_regression_problem(problem: Any) -> Invariants:
    yield from _check_state(problem.dynamics, problem)
    yield "random fields have models", problem.dynamics.fields.keys() >= set(problem.random_fields)
    yield "embedded features exist", is_in_range(problem.encoding.columns, 0, len(problem.state))
    noise_width = len(problem.random_fields) + 2 * problem.samples_rewards
    yield "each random variable has noise", problem.noise_width == noise_width
