"""The statements of Cassandra's .pomdp format, read into tables."""

import math
import re
from collections import Counter
from contextlib import suppress

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, LimitError, make_unknown_name_error
from aixi.formats.numbers import parse_float, parse_integer
from aixi.formats.pomdp_tokens import Tokenizer
from aixi.formats.wildcard_table import ANY, Cells, WildcardTable

MAX_NAMES = frozendict(states=1_000_000, actions=10_000, observations=1_000_000)
MAX_ROWS = 5_000_000
MAX_NUMBER = 1e30
NAME = re.compile(r"[^\s:#*,;\"\[\]]+")
_AXES = frozendict(
    T=("actions", "states", "states"),
    O=("actions", "states", "observations"),
    R=("actions", "states", "states", "observations"),
)
_KEYWORDS = ("discount", "values", *MAX_NAMES, "start", "start include", "start exclude", *_AXES)


def _is_digits(token: str) -> bool:
    return token.isascii() and token.isdigit()


def _parse_count(token: str) -> int:
    """Parse digits. Only the first 30 count: a longer number is past every limit already."""
    return parse_integer(token.lstrip("0")[:30] or "0")


class Statements:
    """The declarations and tables of a file. An ``offset`` is an index into its tokens."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self._tokenizer = Tokenizer(text)
        self._tokens = self._tokenizer.tokens
        self.keyword_offsets: dict[str, int] = {}
        self.discount = math.nan
        self.cost = False
        self.names: dict[str, tuple[str, ...]] = {}
        self.start: Floats | None = None
        self.tables: dict[str, WildcardTable] = {}
        self._indices: dict[str, dict[str, int]] = {}
        offset = 0
        while offset < len(self._tokens):
            offset = self._parse_statement(offset)
            if self.tables:
                offset = self._parse_single_values(offset)
        self._require_declared(("discount", *MAX_NAMES), None)
        if not self.tables:
            raise self.make_error(None, "the file has no T: entries")

    def make_error(
        self, offset: int | None, cause: object, error_type: type[InputError] = InputError
    ) -> InputError:
        """Return an error that names the line of the token at ``offset``, if that is not None."""
        if offset is None:
            return error_type(f"{self.source}: {cause}")
        return error_type(f"{self.source}, line {self._tokenizer.find_line(offset)}: {cause}")

    def _parse_statement(self, offset: int) -> int:
        tokens, keyword = self._tokens, self._tokens[offset]
        colon = offset + 1
        if keyword not in _AXES:
            colon += self._is_qualified_start(offset)
            raw_keyword = " ".join(tokens[offset:colon])
            keyword = raw_keyword.upper() if len(raw_keyword) == 1 else raw_keyword.lower()
            if keyword not in _KEYWORDS:
                raise self.make_error(
                    offset, make_unknown_name_error("keyword", raw_keyword[:40], _KEYWORDS)
                )
        if colon >= len(tokens) or tokens[colon] != ":":
            raise self.make_error(offset, f"a colon must follow {keyword}")
        if keyword in _AXES:
            return self._parse_entry(keyword, offset)
        subject, end = keyword.split()[0], self._find_end(colon + 1)
        if subject in self.keyword_offsets:
            raise self.make_error(offset, f"{subject} is declared twice")
        if end <= colon + 1:
            raise self.make_error(offset, f"nothing follows {keyword}:")
        self.keyword_offsets[subject] = offset
        if subject == "start":
            self.start = self._parse_start(keyword, colon + 1, end)
        elif keyword in MAX_NAMES:
            self._parse_declaration(keyword, colon + 1, end)
        else:
            self._parse_setting(keyword, colon + 1)
            return colon + 2
        return end

    def _parse_single_values(self, offset: int) -> int:
        """The fast path for consecutive valid entries of one value, such as ``T: a : s : s 1``.

        Returns:
            The offset of the first other statement, which ``_parse_statement`` must parse.
        """
        tokens = self._tokens
        actions, states = self._indices["actions"], self._indices["states"]
        observations = self._indices["observations"]
        with suppress(KeyError, ValueError):
            while True:
                keyword, c1, action, c2, state, c3, third, value, fourth, tenth = tokens[
                    offset : offset + 10
                ]
                if not c1 == c2 == c3 == ":":
                    break
                if keyword == "R" and value == ":":
                    value, _, next_colon = tokens[offset + 9 : offset + 12]
                    indices = [actions[action], states[state], states[third], observations[fourth]]
                    length, minimum, maximum = 10, -MAX_NUMBER, MAX_NUMBER
                elif keyword in ("T", "O"):
                    columns, next_colon = states if keyword == "T" else observations, tenth
                    indices = [actions[action], states[state], columns[third]]
                    length, minimum, maximum = 8, 0, 1
                else:
                    break
                number = float(value)
                if next_colon != ":" or not minimum <= number <= maximum:
                    break
                self.tables[keyword].set_value(indices, number, offset + length - 1)
                offset += length
        return offset

    def _is_qualified_start(self, offset: int) -> bool:
        pair = " ".join(self._tokens[offset : offset + 2]).lower()
        return pair in ("start include", "start exclude")

    def _find_end(self, offset: int) -> int:
        """Return the offset of the next statement: that of the keyword before the next colon."""
        try:
            keyword = self._tokens.index(":", offset) - 1
        except ValueError:
            return len(self._tokens)
        if self._tokens[keyword] not in _AXES and self._is_qualified_start(keyword - 1):
            keyword -= 1
        return max(keyword, offset)

    def _require_declared(self, keywords: tuple[str, ...], offset: int | None) -> None:
        for keyword in keywords:
            if keyword not in self.keyword_offsets:
                where = "" if offset is None else " before this line"
                raise self.make_error(offset, f"'{keyword}:' is not declared{where}")

    def _parse_setting(self, keyword: str, offset: int) -> None:
        token = self._tokens[offset]
        if keyword == "discount":
            self.discount = self._parse_number(offset, is_probability=False)
            if not 0 <= self.discount <= 1:
                raise self.make_error(offset, f"the discount must lie between 0 and 1, not {token}")
        elif token.lower() in ("reward", "rewards", "cost", "costs"):
            self.cost = token.lower().startswith("cost")
        else:
            raise self.make_error(offset, f"values must be reward or cost, not {token[:40]!r}")

    def _parse_declaration(self, axis: str, first: int, end: int) -> None:
        names = self._tokens[first:end]
        is_count = len(names) == 1 and _is_digits(names[0])
        count = _parse_count(names[0]) if is_count else len(names)
        if count > MAX_NAMES[axis]:
            cause = f"{count:,} {axis} are declared; the limit is {MAX_NAMES[axis]:,}"
            raise self.make_error(first, cause, LimitError)
        other = {"states": "actions", "actions": "states"}.get(axis, "")
        if count * len(self.names.get(other, ())) > MAX_ROWS:
            raise self.make_error(
                first, f"states × actions exceeds the limit, {MAX_ROWS:,}", LimitError
            )
        if count == 0:
            raise self.make_error(first, f"there must be at least one of the {axis}")
        numbers = {str(index): index for index in range(count)}
        name_counts = Counter(names)
        for index, name in enumerate([] if is_count else names):
            is_numeric = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", name) and name != str(index)
            if is_numeric or not NAME.fullmatch(name):
                cause = f"{axis}: takes one count, or names; {name[:40]!r} cannot be a name"
                raise self.make_error(first + index, cause)
            if name_counts[name] > 1:
                raise self.make_error(first + index, f"two of the {axis} are named {name[:40]!r}")
        self.names[axis] = tuple(numbers if is_count else names)
        named = {name: index for index, name in enumerate(self.names[axis])}
        self._indices[axis] = {**numbers, **named, "*": ANY}

    def _parse_index(self, axis: str, offset: int) -> int:
        token = self._tokens[offset] if offset < len(self._tokens) else ":"
        index = self._indices[axis].get(token)
        if index is not None:
            return index
        count = len(self.names[axis])
        if token == ":":
            raise self.make_error(offset, f"one of the {axis} is missing")
        if not _is_digits(token):
            raise self.make_error(
                offset, make_unknown_name_error(axis[:-1], token[:40], self.names[axis][:1000])
            )
        if _parse_count(token) >= count:
            cause = f"there is no {axis[:-1]} {token[:40]}; they count from 0 to {count - 1}"
            raise self.make_error(offset, cause)
        return _parse_count(token)

    def _parse_number(self, offset: int, is_probability: bool) -> float:
        token = self._tokens[offset]
        if (number := parse_float(token)) is None:
            raise self.make_error(offset, f"expected a number, not {token[:40]!r}")
        if not abs(number) <= MAX_NUMBER:
            raise self.make_error(offset, f"{token[:40]} is not a number within ±{MAX_NUMBER:g}")
        if is_probability and not 0 <= number <= 1.001:
            raise self.make_error(
                offset, f"a probability must lie between 0 and 1, not {token[:40]}"
            )
        return number

    def _parse_numbers(self, first: int, end: int, count: int, is_probability: bool) -> list[float]:
        numbers_by_token: dict[str, float] = {}
        for offset, token in enumerate(self._tokens[first:end], first):
            if token not in numbers_by_token:
                numbers_by_token[token] = self._parse_number(offset, is_probability)
        numbers = list(map(numbers_by_token.__getitem__, self._tokens[first:end]))
        if len(numbers) != count:
            cause = f"expected {count:,} number{'s' * (count > 1)}, but found {len(numbers):,}"
            raise self.make_error(first - 1, cause)
        return numbers

    def _parse_start(self, keyword: str, first: int, end: int) -> Floats:
        self._require_declared(("states",), first)
        if "reset" in self.keyword_offsets:
            raise self.make_error(first, "start must come before the reset that uses it")
        tokens, count = self._tokens[first:end], len(self.names["states"])
        if keyword == "start":
            if len(tokens) == 1 and tokens[0].lower() == "uniform":
                if tokens[0] not in self._indices["states"]:
                    return np.full(count, 1 / count)
                if tokens[0] == "uniform" and count > 1:
                    raise self.make_error(
                        first,
                        "uniform could be the keyword or the state: write 'start include: *' "
                        "or 'start include: uniform'",
                    )
            named = any(
                token in self._indices["states"] and not _is_digits(token) for token in tokens
            )
            are_distinct_indices = all(map(_is_digits, tokens)) and len(set(tokens)) == len(tokens)
            # "0 1" over two states could be either; the format itself reads it as probabilities.
            is_point_mass = len(tokens) == count and sorted(tokens) in (["1"], ["0", "1"])
            is_unknown_name = tokens[0][0].isalpha()
            if is_point_mass or not (named or are_distinct_indices or is_unknown_name):
                return np.array(self._parse_numbers(first, end, count, is_probability=True))
        is_selected = np.zeros(count, bool)
        for index in {self._parse_index("states", offset) for offset in range(first, end)}:
            is_selected[slice(None) if index == ANY else index] = True
        is_selected ^= keyword == "start exclude"
        if not is_selected.any():
            raise self.make_error(first, "start exclude leaves no state")
        return np.asarray(is_selected / is_selected.sum())

    def _parse_entry(self, keyword: str, offset: int) -> int:
        if not self.tables:
            self._require_declared(tuple(MAX_NAMES), offset)
            self.tables = {
                name: WildcardTable(
                    f"{self.source}: {name}", tuple(len(self.names[a]) for a in axes)
                )
                for name, axes in _AXES.items()
            }
        tokens, table, indices = self._tokens, self.tables[keyword], []
        first = offset + 1
        for axis in _AXES[keyword]:
            if first >= len(tokens) or tokens[first] != ":":
                break
            indices.append(self._parse_index(axis, first + 1))
            first += 2
        if first < len(tokens) and tokens[first] == ":":
            first += 1  # POMDPFiles.jl writes a colon before the value.
            if first >= len(tokens) or parse_float(tokens[first]) is None:
                raise self.make_error(first - 1, f"{keyword}: takes at most {len(indices)} indices")
        end, block = self._find_end(first), table.shape[len(indices) :]
        if len(block) > 2:
            raise self.make_error(offset, "R: needs at least an action and a state")
        if block and keyword != "R" and end > first and tokens[first].isalpha():
            self._parse_named_block(keyword, indices, first)
            return first + 1
        numbers = self._parse_numbers(first, end, math.prod(block), is_probability=keyword != "R")
        if block:
            values = np.array(numbers)
            keys = np.flatnonzero(values)
            table.replace_block(indices, Cells(keys, values[keys], first + keys), offset)
        else:
            table.set_value(indices, numbers[0], first)
        return end

    def _parse_named_block(self, keyword: str, indices: list[int], offset: int) -> None:
        table, token = self.tables[keyword], self._tokens[offset].lower()
        _, rows, columns = table.shape
        each_row = [*indices, ANY][:2]
        if token == "uniform":
            table.set_value([*each_row, ANY], 1 / columns, offset)
            return
        values: Floats
        if token == "identity" and len(indices) == 1 and rows == columns:
            keys, values = np.arange(rows) * (rows + 1), np.ones(rows)
        elif token == "reset" and keyword == "T":
            self.keyword_offsets["reset"] = offset
            start = np.full(rows, 1 / rows) if self.start is None else self.start
            indices, keys, values = each_row, np.flatnonzero(start), start[start > 0]
        else:
            raise self.make_error(
                offset,
                "expected probabilities, uniform, identity (for a square matrix) or reset "
                f"(for T), not {self._tokens[offset][:40]!r}",
            )
        table.replace_block(indices, Cells(keys, values, np.full(len(keys), offset)), offset - 1)
