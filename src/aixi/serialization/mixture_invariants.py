"""The invariants of the saved default agent: those between its segments, classes and table."""

from typing import Any

import numpy as np

from aixi.models.action_features.model import ActionFeatureModel
from aixi.models.arrays.model import ArrayModel
from aixi.models.context_tree.model import ContextTreeModel
from aixi.models.features.history_table import FIRST_FIELD
from aixi.models.hmm.model import HiddenMarkovModel
from aixi.serialization.array_invariants import check_array_fit
from aixi.serialization.context_invariants import check_context_fit
from aixi.serialization.feature_invariants import check_action_feature_fit
from aixi.serialization.hmm_invariants import check_hmm_fits
from aixi.serialization.invariants import Invariants, are_equal, is_in_range

_FIT_CHECKS: frozendict[type, Any] = frozendict(
    {
        ContextTreeModel: check_context_fit,
        ArrayModel: check_array_fit,
        HiddenMarkovModel: check_hmm_fits,
        ActionFeatureModel: check_action_feature_fit,
    }
)
"""For the classes whose fits hold indices that reach a kernel."""


def check_default_agent(agent: Any) -> Invariants:
    table = agent.mixture.table
    yield "exploration scores actions", callable(getattr(agent.exploration, "score_actions", None))
    for name in ("observations", "actions"):
        yield (
            f"the table has the {name}",
            are_equal(getattr(agent, name), getattr(table, name), "sizes", "count"),
        )
    yield "an episode has a row", table.row_count > 0 or not agent.in_episode
    actions = [*counts for counts in agent.loop_guard.suspensions.values()]
    yield "suspended actions exist", is_in_range(actions, 0, table.actions.count)


def check_mixture(mixture: Any) -> Invariants:
    table, segments = mixture.table, mixture.segments
    yield "the table is that of the features", mixture.features.table is table
    yield "only a second segment has a weight", len(segments) == 1 + (mixture.new_weight > 0)
    yield (
        "segments share the features",
        all(s.base.model.features is mixture.features for s in segments),
    )
    yield (
        "marked rows exist",
        max(mixture.frozen_row_count, mixture.detector.start_row) <= table.row_count,
    )
    policies = [
        *mixture.sampled_policies,
        *(m.policy for s in segments for m in s.members if m.policy),
    ]
    yield "each policy has its own problem", len({id(p.problem) for p in policies}) == len(policies)


def check_segment(segment: Any) -> Invariants:
    members, features = segment.members, segment.base.model.features
    yield "the base is the first member", members[0] is segment.base
    yield "the MAP member is in the segment", segment.map_member in members
    yield "members are distinct", len({id(m.model) for m in members}) == len(members)
    yield "members share the features", all(m.model.features is features for m in members)
    is_searched = segment.searched_row_count > 0 or features.table.is_frozen
    yield "a fitted segment was searched", is_searched or not segment.is_fitted
    yield "active members have fits", all(m.model.fit is not None for m in members if m.is_active)
    columns = segment.relevant_columns + segment.irrelevant_columns
    yield "fields exist", is_in_range(columns, FIRST_FIELD, features.table.percept_width)
    yield (
        "the refit begins with the base",
        not segment.job or segment.job.models[0] is segment.base.model,
    )


def check_refit_job(job: Any) -> Invariants:
    features, rows, findings = job.models[0].features, job.fit_round.rows, job.fit_round.findings
    table = features.table
    yield "a search remains", len(job.fits) < len(job.models)
    yield (
        "rows are ascending cycles",
        len(rows)
        and (np.diff(rows) > 0).all()
        and rows[-1] < table.row_count
        and table.episode_steps[rows].all(),
    )
    yield "each column has a cost", len(job.fit_round.frequency_nats) == table.percept_width
    yield (
        "relevant fields exist",
        is_in_range(findings.relevant_columns, FIRST_FIELD, table.percept_width),
    )
    yield (
        "informative features exist",
        is_in_range(findings.informative_features, 0, len(features.columns)),
    )
    labels = findings.state_labels
    yield "each row has a label", labels is None or len(labels) == len(job.fit_round.context_rows)
    for model, fit in zip(job.models, job.fits, strict=False):
        for cls, check_fit in _FIT_CHECKS.items():
            if fit is not None and isinstance(model, cls):
                yield from check_fit(fit, features)


def check_model_class(model: Any) -> Invariants:
    yield "the table is that of the features", model.table is model.features.table
    yield "the first row exists", model.first_row <= model.table.row_count


def check_external_model(model: Any) -> Invariants:
    table = model.table
    yield (
        "each row has a code length",
        table.is_frozen or model.has_withdrawn or len(model.row_nats) == table.row_count,
    )
