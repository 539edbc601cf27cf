"""Sequences of bases or residues in the FASTA format."""

import re

from aixi.core.errors import InputError
from aixi.formats.parsed_sequence import ParsedSequence

_START = re.compile(r"\s*+(?:[;#].*+\s*+)*+(?=>)")
_HEADER = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_COMMENT = re.compile(r"[;#].*")
_POSITION = re.compile(r"^[ \t]*[0-9]+(?=[ \t])|(?<=[ \t])[0-9]+[ \t]*$", re.MULTILINE)
_INVALID_SYMBOL = re.compile(r"[^A-Za-z*.~?\s-]")
_SHORT_WORD = re.compile(r"(?<!\S)\S{1,9} +\S")
_NUCLEIC_SYMBOLS = "ACGTUN-.~?"


def parse_fasta(text: str, source: str, is_required: bool = False) -> ParsedSequence | None:
    """Return the records, concatenated and in upper case, with their gaps.

    Raises:
        InputError: ``text`` is not FASTA and ``is_required`` is true. Otherwise the result is None.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\0\x1a")
    if not (start := _START.match(text)):
        if is_required:
            raise InputError(f"{source} is not FASTA: it must start with a line such as >name")
        return None
    body, record_count = _HEADER.subn("", text[start.end() :])
    body = _COMMENT.sub("", body)
    if _INVALID_SYMBOL.search(body):
        body = _POSITION.sub("", body)
        if invalid := _INVALID_SYMBOL.search(body):
            line = 1 + text.count("\n", 0, start.end()) + body.count("\n", 0, invalid.start())
            if is_required:
                raise InputError(f"{source}, line {line}: {invalid[0]!r} is not a FASTA symbol")
            return None
    letters = "".join(body.upper().split())
    is_nucleic = sum(map(letters.count, _NUCLEIC_SYMBOLS)) >= 0.9 * len(letters)
    # Prose quoted with ">" has spaces between its words; proteins have at most blocks of ten.
    if not is_required and (not letters or (not is_nucleic and _SHORT_WORD.search(body))):
        return None
    layout = "FASTA" if record_count == 1 else f"FASTA, {record_count:,} records joined"
    return ParsedSequence(letters, "base" if is_nucleic else "residue", source, layout)
