"""Tables, as aligned text or HTML, with users' text escaped."""

from collections.abc import Iterable, Sequence
from html import escape

lazy from rich.cells import cell_len, set_cell_size

from aixi.core.text import escape_unprintable


def format_cell(value: object) -> str:
    """Format a table cell: a float to four significant digits, and None or NaN as –."""
    if value is None or value != value:
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"
    return f"{value:,}" if type(value) is int else escape_unprintable(str(value))


def format_text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return left-aligned columns, measured in terminal cells. Lines are never wrapped."""
    cells = [[escape_unprintable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(set_cell_size, row, widths, strict=True)) for row in cells)
    return "\n".join(map(str.rstrip, lines))


def format_html_table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> str:
    def format_row(tag: str, cells: Sequence[object]) -> str:
        return (
            f"<tr>{''.join(f'<{tag}>{escape(format_cell(cell))}</{tag}>' for cell in cells)}</tr>"
        )

    head = "" if header is None else format_row("th", header)
    return f"<table>{head}{''.join(format_row('td', row) for row in rows)}</table>"
