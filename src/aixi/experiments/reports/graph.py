"""A learned model drawn as a state transition graph."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.errors import require_extra
from aixi.core.explanation import Edge
from aixi.experiments.reports.charts import add_legend
from aixi.experiments.reports.page import Figure, create_axes, format_label

with require_extra("report"):
    import networkx as nx

MAX_STATES, MAX_LABELS = 20, 10
MIN_PROBABILITY = 0.05
"""Transitions with a lower probability are not drawn."""
_OTHER_COLOR = "#c3cad3"
_NODE_BOX = frozendict(boxstyle="round,pad=0.5", facecolor="#f5f7f9", edgecolor="#39445a")


def select_edges(edges: Sequence[Edge]) -> list[Edge]:
    """Return the edges of at least ``MIN_PROBABILITY`` among the first ``MAX_STATES`` states."""
    likely = [edge for edge in edges if edge.probability >= MIN_PROBABILITY]
    ordered = dict.fromkeys([*(e.source for e in likely), *(e.target for e in likely)])
    states = set(list(ordered)[:MAX_STATES])
    return [edge for edge in likely if {edge.source, edge.target} <= states]


def _merge_by_action(edges: Sequence[Edge]) -> list[Edge]:
    """Merge the edges that differ only in the percept of a label "action: percept"."""
    merged = defaultdict[tuple[str, str, str], float](float)
    for source, target, name, probability in edges:
        merged[source, target, name.partition(":")[0]] += probability
    return [Edge(*key, min(probability, 1.0)) for key, probability in merged.items()]


def _compute_layout(graph: nx.DiGraph) -> dict[str, Floats]:
    """Put the states on a circle, where no labels overlap, in their Kamada–Kawai angular order."""
    positions = nx.kamada_kawai_layout(nx.Graph(graph))
    order = sorted(graph, key=lambda state: np.arctan2(*positions[state]))
    return dict(nx.circular_layout(order)) if len(order) > 1 else {order[0]: np.array([0, 0.8])}


def _draw_self_loop(axes: Any, position: Floats, index: int, color: str, width: float) -> None:
    """Draw concentric loops: those of NetworkX coincide beyond four, and wide labels hide them."""
    radius, angles = 0.17 + 0.03 * min(index, 4), np.linspace(0, 2 * np.pi)
    x, y = position * (1 + radius)
    axes.plot(x + radius * np.cos(angles), y + radius * np.sin(angles), color=color, lw=width)


def plot_model_graph(edges: Sequence[Edge]) -> Figure:
    """Draw ``edges``. An arrow's color gives its label, and its width its probability."""
    if len({edge.label for edge in edges}) > MAX_LABELS:
        edges = _merge_by_action(edges)
    graph = nx.DiGraph([(edge.source, edge.target) for edge in edges])
    common = [name for name, _ in Counter(e.label for e in edges).most_common(MAX_LABELS)]
    colors = {name: f"C{index}" for index, name in enumerate(sorted(common))}
    positions = _compute_layout(graph)
    figure, axes = create_axes(height=min(3.4 + 0.2 * len(graph), 6.5))
    names = {state: "\n".join(map(format_label, textwrap.wrap(state[:60], 16))) for state in graph}
    nodes = nx.draw_networkx_labels(
        graph, positions, names, font_size=8, bbox=dict(_NODE_BOX), ax=axes, clip_on=False
    )
    parallel_counts = Counter[tuple[str, str]]()
    for source, target, name, probability in edges:
        index = parallel_counts[source, target]
        parallel_counts[source, target] += 1
        color, width = colors.get(name, _OTHER_COLOR), 0.4 + 1.8 * probability
        if source == target:
            _draw_self_loop(axes, positions[source], index, color, width)
            continue
        style = {"connectionstyle": f"arc3,rad={0.1 + 0.09 * index}", "node_size": 10, "ax": axes}
        (arrow,) = nx.draw_networkx_edges(
            graph, positions, [(source, target)], width, color, **style
        )
        arrow.set(patchA=nodes[source].get_bbox_patch(), patchB=nodes[target].get_bbox_patch())
        arrow.set_zorder(4)  # The boxes have their positions only after they are drawn.
    for name, color in colors.items():
        axes.plot([], [], color=color, label=format_label(name))
    if any(edge.label not in colors for edge in edges):
        axes.plot([], [], color=_OTHER_COLOR, label="others")
    axes.set(xlim=(-1.7, 1.7), ylim=(-1.65, 1.65))
    axes.set_axis_off()
    add_legend(figure)
    return figure
