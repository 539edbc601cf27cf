"""A plot as data, which a model makes and a report draws."""

from typing import NamedTuple


class Plot(NamedTuple):
    """A curve through the points or, with ``is_scatter``, the points alone. JSON-serializable.

    Attributes:
        section: "effects" or "policy".
        colors: A third value for each point, named by ``color_label``, or an empty list.
    """

    section: str
    x_label: str
    y_label: str
    x: list[float]
    y: list[float]
    is_scatter: bool
    color_label: str
    colors: list[float]
