"""The public program type of the sequence language."""

from itertools import islice
from typing import Self

from aixi.core.errors import InputError, InputTypeError, LimitError, validate_integer
from aixi.machines.sequence_language.interpreter import iterate_output
from aixi.machines.sequence_language.lists import StepBudget
from aixi.machines.sequence_language.parser import format_expression, parse_expression
from aixi.machines.sequence_language.prefix_code import decode_expression, encode_expression
from aixi.machines.sequence_language.syntax import Expression, find_free_variables

MAX_TEXT_LENGTH = 200_000
BASE_STEPS = 10_000_000
STEPS_PER_TERM = 200


class Program(str):
    """The text of an expression whose value is a list of integers, usually an infinite one.

    >>> fibonacci = Program.parse("recur([0, 1], a[n-1] + a[n-2])")
    >>> fibonacci.run(8), fibonacci.bits
    ([0, 1, 1, 2, 3, 5, 8, 13], 20)
    >>> Program.from_code(fibonacci.code)
    'recur([0, 1], a[n - 1] + a[n - 2])'
    """

    expression: Expression
    code: str
    """The program in the prefix code, as 0s and 1s."""

    @classmethod
    def from_expression(cls, expression: Expression) -> Self:
        self = cls(format_expression(expression))
        self.expression, self.code = expression, encode_expression(expression)
        return self

    @classmethod
    def parse(cls, text: str) -> Self:
        if not isinstance(text, str):
            raise InputTypeError(f"a program must be a string, got {text!r}")
        validate_integer("the length of the program", len(text), maximum=MAX_TEXT_LENGTH)
        try:
            self = cls.from_expression(parse_expression(text))
        except RecursionError, MemoryError:
            raise LimitError("the program is nested too deeply") from None
        if free := find_free_variables(self.expression):
            raise InputError(f"the program uses {min(free)} outside any loop that defines it")
        return self

    @classmethod
    def from_code(cls, code: str) -> Self:
        """Decode the program at the start of ``code``, a string of 0s and 1s."""
        return cls.from_expression(decode_expression(iter(code)))

    @property
    def text(self) -> str:
        return str(self)

    @property
    def bits(self) -> int:
        return len(self.code)

    def run(self, count: int, steps: int | None = None) -> list[int]:
        """Return the first ``count`` terms, or fewer if the list ends or is undefined.

        Args:
            steps: The step limit, at which the output also ends. The default grows with
                ``count``.
        """
        count = validate_integer("the count", count, minimum=0)
        steps = (
            BASE_STEPS + STEPS_PER_TERM * count
            if steps is None
            else validate_integer("steps", steps)
        )
        return list(islice(iterate_output(self.expression, StepBudget(steps)), count))
