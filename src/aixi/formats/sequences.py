"""Reading a sequence from the command line, standard input or a file, with format detection."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten

from aixi.core.errors import InputError, LimitError, make_unknown_name_error
from aixi.formats.fasta import parse_fasta
from aixi.formats.numbers import parse_float
from aixi.formats.parsed_sequence import ParsedSequence
from aixi.formats.table_sequences import extract_column_sequence, extract_single_sequence
from aixi.formats.tables import parse_table, read_table
from aixi.formats.terms import parse_terms, split_words, strip_continuation
from aixi.formats.text import decode_text, validate_decoding

FORMS = ("auto", "numbers", "b-file", "fasta", "bytes", "text", "words", "lines")
MAX_BYTES = 2_000_000_000
MAX_DETECTION_BYTES = 20_000_000
"""A larger file is split into numbers or lines only on request."""
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
_FASTA_SUFFIXES = (".fa", ".fasta", ".fna", ".faa", ".ffn", ".fas", ".afa")
_FASTA_PREFIXES = (b">", b";", b"\xef\xbb\xbf>")
_B_FILE_NAME = re.compile(r"b[0-9]{6}\.txt")
_FILE_NAME = re.compile(r"(?:[.~]{0,2}/|[\w-]{2,}/)\S*[A-Za-z]\S*|\S+\.[A-Za-z][A-Za-z0-9]{0,4}")
_MIN_WRAP_WIDTH = 30
"""Lines of digits that are all this wide or more are one wrapped string, not large numbers."""
_WORD_LIST = re.compile(r"[\w.+:/-]+(?:(, ?|; ?| |\t)[\w.+:/-]+(?:\1[\w.+:/-]+)*)")


def read_sequence(
    arguments: Sequence[str],
    form: str = "auto",
    column: str | None = None,
    encoding: str | None = None,
) -> ParsedSequence:
    """Read the sequence that a command's arguments specify.

    Args:
        arguments: One file name, or the terms. Empty or "-" selects standard input.
        form: One of ``FORMS``.
        column: The name or 1-based number of a table column.
        encoding: The codec of a file or of standard input. None means UTF-8.

    >>> read_sequence(["1,", "-2,", "4,", "..."]).symbols
    [1, -2, 4]
    >>> read_sequence(["abab?"]).description
    '4 characters from the command line'
    """
    form = _validate_form(form, column)
    if list(arguments) in ([], ["-"]):
        if not arguments and sys.stdin.isatty():
            raise InputError("give the terms of a sequence or a file, or pipe one in")
        return parse_content(
            sys.stdin.buffer.read(MAX_BYTES + 1), "standard input", form, column, encoding
        )
    if len(arguments) == 1 and os.path.exists(arguments[0]):
        return read_file(arguments[0], form, column, encoding)
    for argument in arguments:
        if re.match("--[A-Za-z]" if form in ("text", "words") else "--?[A-Za-z]", argument):
            raise InputError(f"no such option: {argument}")
        if form not in ("text", "words") and _FILE_NAME.fullmatch(argument):
            problem = "give one file at a time" if os.path.exists(argument) else "no such file"
            raise InputError(f"{argument}: {problem} (to read it as typed, pass --as text)")
    if column is not None:
        raise InputError(f"--column needs a table, and {arguments[0]!r} is not a file")
    text, source = " ".join(arguments), "the command line"
    if form == "auto":
        return _parse_integers(text, source) or _parse_line(strip_continuation(text), source)
    return parse_content(os.fsencode(text), source, form)


def read_comparable_sequences(
    inputs: Sequence[Sequence[str]],
    form: str = "auto",
    column: str | None = None,
    encoding: str | None = None,
) -> list[ParsedSequence]:
    """Read inputs to be compared. Files of different symbol types are all read as bytes."""
    sequences = [read_sequence(arguments, form, column, encoding) for arguments in inputs]
    symbol_types = {
        (type(sequence.symbols), *map(type, sequence.symbols[:1])) for sequence in sequences
    }
    are_files = all(len(arguments) == 1 and os.path.isfile(arguments[0]) for arguments in inputs)
    if len(symbol_types) > 1 and are_files and form == "auto" and column is None:
        return [read_sequence(arguments, "bytes") for arguments in inputs]
    return sequences


def read_file(
    path: str | os.PathLike[str],
    form: str = "auto",
    column: str | None = None,
    encoding: str | None = None,
) -> ParsedSequence:
    """Read the sequence in a file. A file in no known format is read as bytes."""
    form, file = _validate_form(form, column), Path(path)
    if column is not None:
        return extract_column_sequence(
            read_table(path, None if column.isdigit() else True, encoding), column
        )
    with file.open("rb") as opened:
        _validate_size(os.fstat(opened.fileno()).st_size, str(path))
        content = opened.read() if file.is_file() else opened.read(MAX_BYTES + 1)
    if form != "auto" or file.suffix.lower() not in _TABLE_SUFFIXES:
        if form == "auto" and _B_FILE_NAME.fullmatch(file.name):
            form = "b-file"
        elif form == "auto" and file.suffix.lower() in _FASTA_SUFFIXES and b">" in content[:65536]:
            form = "fasta"
        return parse_content(content, str(path), form, encoding=encoding)
    as_bytes = ParsedSequence(content, "byte", str(path), warning="choose a column with --column")
    if len(content) > MAX_DETECTION_BYTES:
        return as_bytes
    try:
        table = read_table(path, None, encoding)
        table = table if table.rows else read_table(path, False, encoding)
    except InputError as error:  # Whatever its name, a file can still be read as bytes.
        return as_bytes._replace(warning=str(error))
    names = shorten(", ".join(table.header), 100)
    return extract_single_sequence(table) or as_bytes._replace(
        warning=f"{as_bytes.warning}: {names}"
    )


def parse_content(
    content: bytes,
    source: str,
    form: str = "auto",
    column: str | None = None,
    encoding: str | None = None,
) -> ParsedSequence:
    """``read_file`` for bytes that are already in memory."""
    _validate_size(len(content), source)
    as_bytes = ParsedSequence(content, "byte", source)
    is_detecting = form == "auto" and column is None
    is_large = len(content) > MAX_DETECTION_BYTES
    if form == "bytes" or (is_detecting and is_large and not content.startswith(_FASTA_PREFIXES)):
        return as_bytes
    try:
        text = decode_text(content, source, encoding)
        if column is not None or (form != "text" and encoding is None):
            validate_decoding(text, source)
    except InputError:
        if is_detecting and encoding is None:
            return as_bytes._replace(layout="not UTF-8 text; --encoding names another codec")
        raise
    if column is not None:
        return extract_column_sequence(
            parse_table(text, source, None if column.isdigit() else True), column
        )
    if form == "auto":
        return (
            parse_fasta(text, source)
            or (None if is_large else _detect_items(text, source))
            or as_bytes
        )
    if form == "text":
        return ParsedSequence(text, "character", source)
    if form == "words":
        return ParsedSequence(split_words(strip_continuation(text)), "word", source)
    if form == "lines":
        return ParsedSequence(_split_lines(text), "line", source)
    if form == "fasta":
        return parse_fasta(text, source, is_required=True) or as_bytes
    return _parse_integers(text, source, form) or as_bytes


def _validate_form(form: str, column: str | None) -> str:
    if form.lower() not in FORMS:
        raise make_unknown_name_error("form of input", form, FORMS)
    if column is not None and form.lower() != "auto":
        raise InputError("pass --column or --as, not both")
    return form.lower()


def _validate_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise LimitError(f"{source} is larger than {MAX_BYTES:,} bytes, the limit")


def _split_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _parse_integers(text: str, source: str, form: str = "auto") -> ParsedSequence | None:
    digits, lines = strip_continuation(text).strip(), _split_lines(text)
    widths = set(map(len, lines[:-1]))
    if len(lines) > 2 and len(widths) == 1 and max(len(lines[-1]), _MIN_WRAP_WIDTH) <= min(widths):
        digits = "".join(lines)
    if form == "auto" and len(digits) > 1 and digits.isascii() and digits.isdigit():
        return ParsedSequence(list(map(int, digits)), "digit", source)
    try:
        terms = parse_terms(text, form)
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None
    return ParsedSequence(terms[0], "integer", source, terms[1]) if terms else None


def _parse_line(line: str, source: str) -> ParsedSequence:
    """Parse one line as words if it has one consistent separator, else as characters."""
    if _WORD_LIST.fullmatch(stripped := line.strip().rstrip(",;")):
        return ParsedSequence(split_words(stripped), "word", source)
    return ParsedSequence(line, "character", source)


def _detect_items(text: str, source: str) -> ParsedSequence | None:
    """Detect integers, one short line, or a log with one recurring event on each line."""
    sample = [line for line in _split_lines(text[:65536]) if not line.startswith("#")]
    text_length = sum(len(line) for line in sample if re.search(r"[^\W\d]", line))
    if text_length <= 1000 and (numbers := _parse_integers(text, source)):
        return numbers
    lines = _split_lines(text)
    if len(lines) == 1 and len(text) <= 65536:
        return _parse_line(strip_continuation(lines[0]), source)
    events = _split_lines(strip_continuation(text))
    distinct_events = set(events)
    if events and all(parse_float(event) is not None for event in distinct_events):
        return ParsedSequence(events, "line", source)
    if len(events) >= 2 * len(distinct_events) > 0 and max(map(len, distinct_events)) <= 40:
        return ParsedSequence(events, "line", source, f"{len(distinct_events):,} different")
    return None
