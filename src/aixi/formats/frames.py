"""A pandas DataFrame or a Parquet file behind the interface of ``Table``."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, override

import numpy as np
lazy import pandas as pd
lazy from pyarrow import ArrowException, parquet

from aixi.core.errors import InputError, InputTypeError, require_extra
from aixi.formats.tables import Column, Table, normalize_cell, read_table

type TableSource = str | PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class FrameTable(Table):
    """Typed columns are used as they are; other columns are parsed as text. ``rows`` is empty."""

    frame: Any = None

    def get_series(self, column: Column) -> Any:
        return self.frame.iloc[:, self.get_column_index(column)]

    @override
    def get_column(self, column: Column, missing: Collection[str] = ()) -> list[str]:
        series = self.get_series(column)
        pairs = zip(series.tolist(), series.isna().tolist(), strict=True)
        cells = ["" if is_missing else normalize_cell(str(value)) for value, is_missing in pairs]
        return ["" if cell in missing else cell for cell in cells]

    @override
    def is_numeric(self, column: Column) -> bool:
        series = self.get_series(column)
        if series.dtype.kind in "iufb" or series.dtype == "category":
            return series.dtype.kind in "iuf"
        return super().is_numeric(column)

    @override
    def parse_numbers(
        self, column: Column, allow_missing: bool = True, missing: Collection[str] = ()
    ) -> list[float]:
        series = self.get_series(column)
        if series.dtype.kind in "iufb" and (allow_missing or not series.hasnans):
            return list(series.to_numpy(float, na_value=np.nan).tolist())
        return super().parse_numbers(column, allow_missing, missing)

    @override
    def parse_dates(
        self, column: Column, missing: Collection[str] = ()
    ) -> list[datetime | None] | None:
        series = self.get_series(column)
        if isinstance(series.dtype, pd.PeriodDtype):
            series = series.dt.to_timestamp()
        if series.dtype.kind != "M":
            return super().parse_dates(column, missing)
        return [None if value is pd.NaT else value for value in series.tolist()]

    @override
    def make_row_error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.source}, row {self.frame.index[row]}: {message}")


def open_table(source: TableSource, encoding: str | None = None) -> Table:
    """Return the table in a DataFrame, or in a CSV, .xlsx or Parquet file."""
    if not isinstance(source, str | PathLike):
        if not hasattr(source, "iloc") or getattr(source, "ndim", 0) != 2:
            kind = type(source).__name__
            raise InputTypeError(f"a log must be a path or a pandas DataFrame, got a {kind}")
        return _wrap_frame(source, "the DataFrame")
    if Path(source).suffix.lower() not in (".parquet", ".pq"):
        return read_table(source, encoding=encoding)
    with require_extra("learn"), open(source, "rb") as file:
        try:
            return _wrap_frame(parquet.read_table(file).to_pandas(), str(source))
        except ArrowException as error:
            raise InputError(f"{source} is not a readable Parquet file ({error})") from None


def _wrap_frame(frame: Any, source: str) -> FrameTable:
    for name in frame.index.names:  # A named index, such as the date, is a column too.
        if name is not None and name not in frame.columns:
            frame = frame.copy(deep=False)
            frame[name] = frame.index.get_level_values(name)
    header = [str(name) for name in frame.columns]
    return FrameTable(source, header, [], list(range(len(frame))), frame=frame)
