"""What a demonstration returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

RELATIVE_TOLERANCE = 1e-9


class Check(NamedTuple):
    """A measured quantity beside the bound that the theory gives it."""

    quantity: str
    measured: float
    relation: Literal["≤", "≥", "="]
    bound: float

    @property
    def holds(self) -> bool:
        difference = self.measured - self.bound
        tolerance = RELATIVE_TOLERANCE * abs(self.bound) + RELATIVE_TOLERANCE**2
        return bool(
            {"≤": difference, "≥": -difference, "=": abs(difference)}[self.relation] <= tolerance
        )


class Table(NamedTuple):
    """Rows under a header. A report plots a table that has a ``y`` label, against column one."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    y: str = ""
    log_x: bool = False


def format_cell(cell: Any) -> str:
    return f"{cell:.5g}" if isinstance(cell, float) else str(cell)


def make_series_table(
    x: str, xs: Sequence[Any], y: str, curves: dict[str, Any], log_x: bool = False
) -> Table:
    rows = [[value, *map(float, ys)] for value, *ys in zip(xs, *curves.values(), strict=True)]
    return Table([x, *curves], rows, y, log_x)


@dataclass(frozen=True)
class Result:
    setting: str
    """What was computed, and whether exactly."""
    checks: Sequence[Check]
    tables: Sequence[Table] = field(default_factory=list)

    @property
    def holds(self) -> bool:
        return all(check.holds for check in self.checks)

    def get_all_tables(self) -> list[Table]:
        """The tables, then the checks as one more."""
        rows = [[*check, "holds" if check.holds else "FAILS"] for check in self.checks]
        verdicts = [Table(["quantity", "measured", "", "bound", ""], rows)] if rows else []
        return [*self.tables, *verdicts]
