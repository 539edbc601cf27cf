"""From a data frame or array to the columns that the mixture takes."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from typing import Any

import numpy as np

from aixi.core.errors import InputError, require_extra
from aixi.models.supervised.columns import RawColumn, convert_to_text, convert_to_years

with require_extra("learn"):
    import pandas as pd
    from sklearn.utils import check_array

_MAX_EXACT_INTEGER = 2**53


class TimeType(StrEnum):
    NAIVE = "dates without a time zone"
    AWARE = "dates with a time zone"
    DURATION = "durations"
    TIME_OF_DAY = "times of day"


def convert_to_frame(X: Any) -> Any:
    if isinstance(X, pd.DataFrame) and not X.empty:
        return X
    # NumPy would turn the numbers in a list of mixed rows into text.
    dtype = object if isinstance(X, list | tuple) else None
    return pd.DataFrame(check_array(X, dtype=dtype, ensure_all_finite=False, input_name="X"))


def infer_time_types(frame: Any) -> list[TimeType | None]:
    """Return each column's type of time, or None if it holds other values."""
    return [_infer_time_type(series) for _, series in frame.items()]


def extract_columns(frame: Any, time_types: Sequence[TimeType | None]) -> list[RawColumn]:
    """Convert each column. Dates become fractional years in UTC, and other times seconds.

    Raises:
        InputError: A column is complex, or does not have its type in ``time_types``.
    """
    is_plain = all(isinstance(d, np.dtype) and d.kind in "iuf" for d in set(frame.dtypes))
    if is_plain and not any(time_types):
        values = frame.to_numpy(float)
        if not (np.abs(values) >= _MAX_EXACT_INTEGER).any():
            return list(values.T)
    return [
        _convert_times(series, time_type) if time_type else _convert_values(series)
        for (_, series), time_type in zip(frame.items(), time_types, strict=True)
    ]


def _get_time_type(cell: Any) -> TimeType | None:
    if isinstance(cell, date | pd.Period | np.datetime64):
        return TimeType.AWARE if getattr(cell, "tzinfo", None) else TimeType.NAIVE
    if isinstance(cell, timedelta | np.timedelta64):
        return TimeType.DURATION
    return TimeType.TIME_OF_DAY if isinstance(cell, time) else None


def _is_missing(cell: Any) -> bool:
    return cell in ("", "?") if isinstance(cell, str) else pd.isna(cell) is True


def _infer_time_type(series: Any) -> TimeType | None:
    if series.dtype.kind in "biufc" or isinstance(series.dtype, pd.StringDtype):
        return None
    present = series.dropna()
    cells = present[:1] if series.dtype.kind in "mM" else present
    types = {_get_time_type(cell) for cell in cells if not _is_missing(cell)}
    if types == {TimeType.NAIVE, TimeType.AWARE}:
        raise InputError(f"column {series.name!r} mixes dates with and without a time zone")
    return types.pop() if len(types) == 1 else None


def _convert_times(series: Any, time_type: TimeType) -> RawColumn:
    if series.dtype.kind not in "mM" or not isinstance(series.dtype, np.dtype | pd.DatetimeTZDtype):
        cells = [_parse_time(cell, time_type) for cell in series]
    else:
        cells = None
    actual = {*map(_get_time_type, series.dropna()[:1] if cells is None else _drop_none(cells))}
    if actual - {time_type}:
        found = (actual - {time_type}).pop() or "other values"
        raise InputError(f"column {series.name!r} held {time_type} in training, but has {found}")
    if not actual:
        return np.full(len(series), np.nan)
    if time_type is TimeType.TIME_OF_DAY:
        cells = [cell and datetime.combine(date.min, cell) for cell in cells or ()]
        cells = [cell and cell - datetime.min.replace(tzinfo=cell.tzinfo and UTC) for cell in cells]
    if time_type in (TimeType.DURATION, TimeType.TIME_OF_DAY):
        durations = pd.to_timedelta(series if cells is None else cells)
        return np.asarray(durations.to_numpy() / np.timedelta64(1, "s"))
    timestamps = pd.DatetimeIndex(pd.to_datetime(series if cells is None else cells, utc=True))
    return convert_to_years(timestamps.tz_localize(None).to_numpy())


def _drop_none(cells: list[Any]) -> list[Any]:
    return [cell for cell in cells if cell is not None]


def _parse_time(cell: Any, time_type: TimeType) -> Any:
    """Return None for a missing value, a period's start, or the date in an ISO 8601 string."""
    if _is_missing(cell):
        return None
    if isinstance(cell, pd.Period):
        return cell.start_time
    if isinstance(cell, str) and time_type in (TimeType.NAIVE, TimeType.AWARE):
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
    return cell


def _convert_values(series: Any) -> RawColumn:
    kind = series.dtype.kind
    if kind == "c":
        raise InputError(f"Complex data not supported: column {series.name!r}")
    if kind in "mM" and series.notna().any():
        raise InputError(f"column {series.name!r} has dates or durations, but had none in training")
    if isinstance(series.dtype, pd.CategoricalDtype):
        return convert_to_text(series.to_numpy(object, na_value=None))
    if kind in "iuf":
        values = np.asarray(series.to_numpy(float, na_value=np.nan))
        if kind == "f" or not (np.abs(values) >= _MAX_EXACT_INTEGER).any():
            return values
    return np.asarray(series.to_numpy(object, na_value=None))
