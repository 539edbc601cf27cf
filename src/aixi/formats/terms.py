"""The parser of integer lists and OEIS b-files."""

import re
from itertools import pairwise

from aixi.core.errors import InputError
from aixi.formats.numbers import is_integer, parse_float, parse_integer

_MAX_HEADING_CHARACTERS = 300
_MISSING_TERMS = frozenset({"?", "na", "nan", "null", "n/a"})
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+")
_CONTINUATION = re.compile(r"(?:[\s,;]*(?:\.{2,}|…|\?))+[\s,;]*$")
_SEPARATORS = re.compile(r"[\s,;|]+")
_EMPTY_ITEM = re.compile(r"[0-9][ \t]*([,;])[ \t]*\1[ \t,;]*[+-]?[0-9]")
_NUMERIC_LINE = re.compile(r"[-+0-9\s,;|.]*")
_TO_ASCII = str.maketrans({"−": "-", "–": "-", "，": ",", "\u200b": None, "\ufeff": None})
_BRACKETS_TO_SPACES = str.maketrans(dict.fromkeys("[](){}\"'`", " "))


def strip_continuation(text: str) -> str:
    """Return ``text`` without a trailing "..." or "?"."""
    head, tail = text[:-40], text[-40:]
    return head + _CONTINUATION.sub("", tail)


def split_words(text: str) -> list[str]:
    """Split at commas, semicolons, bars and whitespace."""
    return [word for word in _SEPARATORS.split(text) if word]


def _remove_thousands_separators(lines: list[str]) -> list[str]:
    """Remove commas that must be thousands separators. Raise InputError if they are ambiguous."""
    tokens = [token.rstrip(",") for line in lines for token in re.split(r"[\s;|]+", line)]
    grouped = [token for token in tokens if "," in token]
    if len(tokens) < 2 or not grouped or not all(map(_GROUPED.fullmatch, grouped)):
        return lines
    if not any(",0" in token for token in grouped):
        raise InputError(
            f"{grouped[0]} could be one term or several: remove the commas within terms, "
            "or pass --as numbers if every comma ends a term"
        )
    return [re.sub(",(?=[0-9])", "", line) for line in lines]


def is_index_column(tokens: list[str]) -> bool:
    """Return whether ``tokens`` are consecutive increasing integers."""
    return all(map(is_integer, tokens)) and all(
        following == previous + 1 for previous, following in pairwise(map(parse_integer, tokens))
    )


def _ends_with_terms(line: str) -> bool:
    """Return whether ``line`` is a number or ends with two, so that it is not just a heading."""
    return all(parse_float(word) is not None for word in split_words(line)[-2:])


def _extract_data_lines(text: str) -> tuple[list[str], int]:
    """Return the lines that are not blank, comments or heading, and the heading's line count."""
    normalized = strip_continuation(
        text.translate(_TO_ASCII).translate(_BRACKETS_TO_SPACES).rstrip()
    )
    lines = [
        kept for line in normalized.splitlines() if (kept := line.partition("#")[0].strip(" \t,;"))
    ]
    heading_line_count = next(
        (i for i, line in enumerate(lines) if _NUMERIC_LINE.fullmatch(line)), 0
    )
    if (
        any(map(_ends_with_terms, lines[:heading_line_count]))
        or sum(map(len, lines[:heading_line_count])) > _MAX_HEADING_CHARACTERS
        or len(split_words(" ".join(lines[heading_line_count:][:3]))) < 3
    ):
        heading_line_count = 0
    return lines[heading_line_count:], heading_line_count


def parse_terms(text: str, form: str = "auto") -> tuple[list[int], str] | None:
    """Return the integers and a description of their layout.

    If ``form`` is "auto" and some item is not an integer, return None.

    >>> parse_terms("1, −1, 2; 3 ...")
    ([1, -1, 2, 3], '')
    >>> parse_terms("# squares\\n0 0\\n1 1\\n2 4")
    ([0, 1, 4], 'a b-file, from index 0')
    """
    lines, heading_line_count = _extract_data_lines(text)
    lines = list(filter(split_words, lines))
    rows = [split_words(line) for line in lines]
    invalid = next((word for row in rows for word in row if not is_integer(word)), None)
    if invalid is not None or not rows:
        words = [word for row in rows for word in row]
        gap_count = sum(word.casefold() in _MISSING_TERMS for word in words)
        if 0 < 3 * gap_count <= len(words) == gap_count + sum(map(is_integer, words)):
            raise InputError(f"term {words.index(invalid or '') + 1} is missing ({invalid!r})")
        if form == "auto":
            return None
        raise InputError(f"{invalid[:40]!r} is not an integer" if invalid else "there are no terms")
    if form == "auto":
        rows = [split_words(line) for line in _remove_thousands_separators(lines)]
    if gap := next(filter(None, map(_EMPTY_ITEM.search, lines)), None):
        raise InputError(f"a term is missing in {gap[0]!r}")
    pairs = [row for row in rows if len(row) == 2]
    has_index = is_index_column([row[0] for row in rows])
    is_paired = len(pairs) == len(rows) or (has_index and 2 * len(pairs) > len(rows))
    if form == "b-file" or (form == "auto" and len(rows) > 1 and is_paired):
        return _parse_b_file(rows)
    terms = [parse_integer(word) for row in rows for word in row]
    return terms, "below a heading" if heading_line_count else ""


def _parse_b_file(rows: list[list[str]]) -> tuple[list[int], str]:
    """Return the terms in order of their indices, which must be consecutive."""
    advice = "choose with --column, or pass --as numbers to read all the numbers as terms"
    if invalid := next((row for row in rows if len(row) != 2), None):
        raise InputError(
            f"the line {' '.join(invalid)[:40]!r} is not an index and a term: {advice}"
        )
    pairs = [(parse_integer(index), parse_integer(term)) for index, term in rows]
    if pairs[0][0] > pairs[-1][0]:
        rows, pairs = rows[::-1], pairs[::-1]
    for position in range(1, len(pairs)):
        if pairs[position][0] != pairs[position - 1][0] + 1:
            raise InputError(
                "each line has two numbers, but the first is not an index with step 1 "
                f"({rows[position - 1][0][:20]} is next to {rows[position][0][:20]}): {advice}"
            )
    return [term for _, term in pairs], f"a b-file, from index {rows[0][0]}"
