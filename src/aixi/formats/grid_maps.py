"""The parser of gridworld maps."""

import re
import textwrap
from os import PathLike
from os.path import isfile
from pathlib import Path

from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.formats.text import decode_text

WALL, FLOOR, START, DISPENSER, TRAP, NOISE = "#.SDTN"
LEGEND = "# wall, . floor, S start, D dispenser, T trap, N noise"
MAX_CELLS = 10_000
MAX_CHARACTERS = 20 * MAX_CELLS
_SYNONYMS = {"": FLOOR, " ": FLOOR, "_": FLOOR, "A": START, "@": START, "W": WALL, "X": WALL}
_SYMBOLS = frozendict({symbol: symbol for symbol in "#.SDTN"} | _SYNONYMS)
_SEPARATOR = re.compile(r"[,;\t]")
type NumberedLine = tuple[int, str]


def load_map_rows(source: str | PathLike[str], encoding: str | None = None) -> list[str]:
    """Return the rows of a map that is given as text or as a file path."""
    if not isinstance(source, str | PathLike):
        raise InputTypeError(f"a map must be text or a path, not {source!r}")
    if not isinstance(source, str) or isfile(source):
        return read_map(source, encoding)
    if source.lower().endswith((".txt", ".map", ".csv", ".tsv")):
        raise InputError(f"there is no map file {source}")
    return parse_map(source)


def read_map(path: str | PathLike[str], encoding: str | None = None) -> list[str]:
    with Path(path).open("rb") as file:
        content = file.read(4 * MAX_CHARACTERS + 8)  # No character takes more than 4 bytes.
    return parse_map(decode_text(content, str(path), encoding))


def parse_map(text: str) -> list[str]:
    """Parse a map into rows of equal length that hold the symbols in ``LEGEND``.

    Letter case, indentation, empty lines and a title do not matter. Cells may be separated by
    spaces, commas, semicolons or tabs, and a map on one line may have ``/`` between its rows.

    >>> parse_map("My maze\\n\\n  s . #\\n  . . d\\n")
    ['S.#', '..D']
    """
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"the map has over {MAX_CHARACTERS:,} characters, the limit")
    raw_lines = text.splitlines() if len(text.strip().splitlines()) > 1 else text.strip().split("/")
    lines = [(n, line.rstrip(" ")) for n, line in enumerate(raw_lines, 1) if line.strip(" \t,;")]
    lines = [line for line in lines if not line[1].lstrip().startswith("```")]
    while len(lines) > 1 and _is_title(lines[0][1]):
        del lines[0]
    numbered_cells = zip((n for n, _ in lines), _split_cells(lines), strict=True)
    rows = [_parse_row(*line) for line in numbered_cells]
    if not rows:
        raise InputError(f"the map is empty; draw it with {LEGEND}")
    width = max(map(len, rows))
    if width * len(rows) > MAX_CELLS:
        raise LimitError(f"the map has {width * len(rows):,} cells; the limit is {MAX_CELLS:,}")
    # If floor cells are spaces, an editor may have trimmed them from the ends of the rows.
    padding = WALL if any(FLOOR in line for _, line in lines) else FLOOR
    return [row.ljust(width, padding) for row in rows]


def _is_title(line: str) -> bool:
    """Return whether ``line`` is a title, as opposed to a row that has a typing error."""
    unknown_count = sum(symbol not in _SYMBOLS for symbol in _SEPARATOR.sub("", line).upper())
    wall_and_floor_count = line.count(WALL) + line.count(FLOOR)
    return (
        unknown_count > 0
        and 2 * wall_and_floor_count < len(line)
        and bool(re.search(r"[^\W\d_]{3}", line))
    )


def _split_cells(lines: list[NumberedLine]) -> list[list[str]]:
    rows = [row for _, row in lines]
    if rows and all(_SEPARATOR.search(row.strip()) for row in rows):
        is_indented = all(row.startswith("\t") and "\t" not in row.strip() for row in rows)
        split_rows = [_SEPARATOR.split(row.lstrip("\t") if is_indented else row) for row in rows]
        has_trailing_separator = all(not row[-1].strip() for row in split_rows)
        return [
            [cell.strip(' "') for cell in row[: len(row) - has_trailing_separator]]
            for row in split_rows
        ]
    rows = textwrap.dedent("\n".join(row.rstrip() for row in rows)).splitlines()
    is_spaced = all(not row[1::2].strip() for row in rows)
    return [list(row[::2] if is_spaced else row) for row in rows]


def _parse_row(line_number: int, cells: list[str]) -> str:
    for cell in cells:
        if cell.upper() not in _SYMBOLS:
            raise InputError(
                f"line {line_number} of the map has {cell!r}; the symbols are {LEGEND}"
            )
    return "".join(_SYMBOLS[cell.upper()] for cell in cells)
