"""A page of text, tables and Matplotlib figures, as one HTML file that opens offline."""

import base64
import io
import itertools
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from aixi.core.errors import require_extra
from aixi.core.markup import format_html_table
from aixi.core.text import escape_unprintable
from aixi.experiments.replays import Replay
from aixi.experiments.reports.paths import (
    FIGURE_DESCRIPTION,
    FIGURE_FORMATS,
    format_figure_stem,
    list_report_outputs,
)
from aixi.formats.atomic import open_atomic
from aixi.formats.output_paths import PathLike, validate_output_paths

with require_extra("report"):
    from jinja2 import Environment, PackageLoader
    from matplotlib import rc_context
    from matplotlib.figure import Figure as Figure

_TEMPLATES = Environment(loader=PackageLoader("aixi.experiments.reports", "."), autoescape=True)
_MACROS: Any = _TEMPLATES.get_template("page.html.jinja").module


def create_axes(xlabel: str = "", ylabel: str = "", height: float = 3.2) -> tuple[Figure, Any]:
    """A figure as wide as the page, and its one set of axes."""
    figure = Figure(figsize=(8, height), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")
    return figure, axes


def format_label(text: str, max_length: int = 48) -> str:
    """Truncate ``text``, and escape what Matplotlib treats as math or as a hidden label."""
    text = escape_unprintable(text)
    text = text if len(text) <= max_length else text[: max_length - 1] + "…"
    return re.sub("^_", " _", text.replace("$", r"\$"))


def render_figure(figure: Figure, file_format: str) -> bytes:
    """The figure as ``png`` or ``svg``. Equal figures give equal bytes."""
    stream = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "aixi"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        metadata = {"Date": None, "Description": FIGURE_DESCRIPTION}
        figure.savefig(stream, format=file_format, dpi=200, metadata=metadata)
    return stream.getvalue()


class Page:
    """Each method adds to the end and returns the page. All text is escaped."""

    def __init__(self, title: str) -> None:
        self.title = escape_unprintable(title)
        self.figures: dict[str, Figure] = {}
        self._elements: list[str] = []
        self._has_replay = False

    def add_heading(self, text: str, level: int = 2) -> Self:
        return self._append(_MACROS.heading(escape_unprintable(text), level))

    def add_text(self, text: str) -> Self:
        return self._append(_MACROS.paragraph(text))

    def add_preformatted(self, text: str) -> Self:
        return self._append(_MACROS.preformatted(text))

    def add_table(self, header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> Self:
        return self._append(_MACROS.table(format_html_table(header, rows)))

    def add_replay(self, replay: Replay) -> Self:
        self._has_replay = True
        return self._append(_MACROS.player(replay, json.dumps(replay, separators=(",", ":"))))

    def add_figure(self, figure: Figure, name: str, caption: str = "") -> Self:
        """``name`` says what it shows, and becomes its file name."""
        stem = base = format_figure_stem(name)
        for number in itertools.count(2):
            if stem not in self.figures:
                break
            stem = f"{base}-{number}"
        self.figures[stem] = figure
        image = base64.b64encode(render_figure(figure, "svg")).decode()
        return self._append(_MACROS.figure(name, image, caption))

    @contextmanager
    def add_collapsible(self, title: str) -> Iterator[None]:
        """Put the elements added within the block into a collapsed section named ``title``."""
        start = len(self._elements)
        yield
        self._elements[start:] = [
            _MACROS.details(escape_unprintable(title), self._elements[start:])
        ]

    def _append(self, element: str) -> Self:
        self._elements.append(element)
        return self

    def render_html(self) -> str:
        return str(_MACROS.document(self.title, self._elements, self._has_replay))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the page. Without ``force``, only an earlier report is replaced."""
        self.write_outputs(path, None, force=force)

    def save_figures(self, folder: PathLike, *, force: bool = False) -> None:
        """Write each figure into the directory ``folder``, as PNG and as SVG."""
        self.write_outputs(None, folder, force=force)

    def write_outputs(
        self, path: PathLike | None, figures: PathLike | None, *, force: bool = False
    ) -> None:
        """Write the page and its figures, each if its path is given."""
        validate_output_paths(list_report_outputs(path, figures, self.figures), force=force)
        if path is not None:
            with open_atomic(path) as file:
                file.write(self.render_html().encode("utf-8", "backslashreplace"))
        if figures is not None:
            Path(figures).mkdir(parents=True, exist_ok=True)
            for (stem, figure), suffix in itertools.product(self.figures.items(), FIGURE_FORMATS):
                with open_atomic(Path(figures, f"{stem}.{suffix}")) as file:
                    file.write(render_figure(figure, suffix))

    def _repr_html_(self) -> str:
        return str(_MACROS.iframe(self.render_html()))
