"""An agent's hypotheses and action values, as text and as structured attributes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from aixi.core.text import escape_unprintable

MAX_DISPLAYED_ACTIONS = 12


class Hypothesis(NamedTuple):
    name: str
    weight: float
    bits: float | None = None
    """Its code length for the history so far."""


class Edge(NamedTuple):
    """A transition of a learned automaton."""

    source: str
    target: str
    label: str
    probability: float


class Explanation(str):
    """The text of an explanation, with its components as attributes."""

    heading: str
    hypotheses: tuple[Hypothesis, ...]
    details: tuple[str, ...]
    action_values: dict[str, float]
    edges: tuple[Edge, ...]

    @classmethod
    def of(
        cls,
        heading: str,
        hypotheses: Sequence[Hypothesis] = (),
        details: Sequence[str] = (),
        action_values: Mapping[str, float] | None = None,
        edges: Sequence[Edge] = (),
    ) -> Self:
        values = dict(action_values or {})
        lines = [heading]
        if hypotheses:
            lines += ["", "Leading hypotheses (weight, code length):"]
            for name, weight, bits in hypotheses:
                length = "" if bits is None else f"{bits:12,.1f} bits"
                lines.append(f"  {weight:6.1%}{length}  {name}")
        if details:
            lines += ["", *details]
        if values:
            lines += ["", "Value of each action now:"]
            sorted_values = sorted(values.items(), key=lambda item: -item[1])
            lines += [
                f"  {value:10.4g}  action {name}"
                for name, value in sorted_values[:MAX_DISPLAYED_ACTIONS]
            ]
            if len(sorted_values) > MAX_DISPLAYED_ACTIONS:
                lines.append(f"  and {len(sorted_values) - MAX_DISPLAYED_ACTIONS:,} of lower value")
        self = cls("\n".join(map(escape_unprintable, lines)))
        self.heading, self.hypotheses, self.details = heading, tuple(hypotheses), tuple(details)
        self.action_values, self.edges = values, tuple(edges)
        return self

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
