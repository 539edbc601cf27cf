import numpy as np
import pytest

from aixi.core.errors import (
    LimitError,
    make_unknown_name_error,
    require_extra,
    validate_finite_float,
    validate_integer,
)


def test_unknown_name_error_lists_closest_match_or_choices():
    assert "did you mean 'Tiger'" in str(
        make_unknown_name_error("world", "TIGRE", ["Tiger", "grid"])
    )
    assert "choose from 'Tiger', 'grid'" in str(
        make_unknown_name_error("world", "zzz", ["Tiger", "grid"])
    )


def test_validate_integer_checks_type_and_bounds():
    assert type(validate_integer("n", np.int8(3))) is int
    for value, error in [(0, ValueError), (6, LimitError), (True, TypeError), (2.0, TypeError)]:
        with pytest.raises(error, match="the count"):
            validate_integer("the count", value, maximum=5)


def test_validate_finite_float_accepts_numpy_and_rejects_non_finite():
    assert [validate_finite_float("r", v) for v in (np.float32(2), np.array([2]), np.True_)] == [
        2,
        2,
        1,
    ]
    for value, error in [(np.nan, ValueError), (-np.inf, ValueError), ("1", TypeError)]:
        with pytest.raises(error, match="the reward"):
            validate_finite_float("the reward", value)


def test_needs_extra_names_missing_module_and_extra():
    with (
        pytest.raises(ImportError, match=r"absent_plotter.*aixi\[report\]"),
        require_extra("report"),
    ):
        import absent_plotter  # noqa: F401
