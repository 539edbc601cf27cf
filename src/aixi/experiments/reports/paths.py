"""The output files of a report. This module imports without the ``report`` extra."""

import re
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from aixi.core.errors import InputError, require_extra
from aixi.formats.output_paths import Output, PathLike, make_prefix_matcher

FIGURE_FORMATS = ("png", "svg")
FIGURE_DESCRIPTION = "A figure of an aixi report"
"""Stored in each figure's metadata, to tell it from a user's file of the same name."""
_is_figure = make_prefix_matcher(rb"(?s).{,2000}" + FIGURE_DESCRIPTION.encode())
_is_report = make_prefix_matcher(
    rb'<!doctype html>\s*<html lang="en"><head><meta charset="utf-8">\s*'
    rb"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:"
)
RUN_FIGURE_STEMS = (
    *("learning-curve", "cumulative-regret", "posterior", "code-length", "model", "action-values"),
    *("effects", "policy"),
)


def format_figure_stem(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:100] or "figure"


def list_comparison_stems(environments: Iterable[str]) -> set[str]:
    """Return the file names of a comparison's figures that are known before it runs."""
    subjects = "learning curves", "cumulative regret"
    names = [f"{env} {subject}" for env in environments for subject in subjects]
    return set(map(format_figure_stem, ["interquartile mean", *names]))


def list_report_outputs(
    report_path: PathLike | None,
    figure_directory: PathLike | None,
    figure_stems: Iterable[str] = (),
) -> list[Output]:
    """Return the files that a report and its figures would write, for ``validate_output_paths``.

    Raises:
        InputError: ``report_path`` is not an HTML file, or ``figure_directory`` is a file.
        MissingExtraError: The ``report`` extra is not installed.
    """
    if report_path is not None and Path(report_path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report path must end in .html, got {report_path}")
    for module in ("jinja2", "matplotlib", "networkx") if report_path or figure_directory else ():
        if find_spec(module) is None:
            with require_extra("report"):
                raise ModuleNotFoundError(name=module)
    outputs = [Output(report_path, _is_report)]
    if figure_directory:
        if Path(figure_directory).is_file():
            raise InputError(f"--figures must be a directory, but {figure_directory} is a file")
        outputs += [
            Output(Path(figure_directory, f"{stem}.{suffix}"), _is_figure, creates_directory=True)
            for stem in figure_stems
            for suffix in FIGURE_FORMATS
        ]
    return outputs
