import pytest

from aixi.core.errors import InputError
from aixi.models.formulas import list_observations, parse_formula


@pytest.mark.parametrize(
    "text", ["p1 & ~p2 | p3 ^ p1", "P1 AND NOT P2 OR (p3 xor p1)", "(p1 ∧ ¬p2) ∨ (p3 ⊕ p1)"]
)
def test_parse_formula_accepts_each_operator_spelling(text):
    formula, rows = parse_formula(text), list_observations(3)
    assert formula.holds(rows).tolist() == [(a and not b) or c != a for a, b, c in rows.tolist()]
    assert parse_formula(str(formula)) == formula


@pytest.mark.parametrize(
    "text",
    ["", "p0", "p1 +", "p1 + p2", "print(1)", "p1\0", "~" * 60 + "p1", "(" * 999, "p1&" * 999],
)
def test_parse_formula_raises_on_invalid_text(text):
    with pytest.raises(InputError, match="formula"):
        parse_formula(text)
