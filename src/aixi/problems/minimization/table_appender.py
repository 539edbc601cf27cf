"""Durable appends to a text table, in its own encoding, separator and line endings."""

import codecs
import io
import os
from collections.abc import Sequence
from pathlib import Path

from aixi.core.errors import InputError
from aixi.formats.atomic import open_atomic
from aixi.formats.tables import Table, format_table, parse_table


class TableAppender:
    """Extends the file at ``path``, from which ``table`` was read with ``encoding``."""

    def __init__(self, path: Path, table: Table, encoding: str | None) -> None:
        self.path, self._separator = path, table.separator
        # This codec neither adds nor removes a byte order mark.
        self._codec = codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")
        if self._codec in ("utf-16", "utf-32"):
            is_big_endian = path.read_bytes().startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
            self._codec += "-be" if is_big_endian else "-le"

    def preview_row(self, row: Sequence[object]) -> Table:
        """Return the table as it would be read after ``append_row``."""
        text = self._read_text()
        return self._parse_text(text + self._format_row(text, row))

    def append_row(self, row: Sequence[object]) -> None:
        line = encode_text(self._format_row(self._read_text(), row), self._codec)
        with self.path.open("ab") as file:
            file.write(line)
            file.flush()
            os.fsync(file.fileno())

    def append_column(self, name: str) -> None:
        """Add ``name`` to the header, and leave every other line as it is."""
        text = self._read_text()
        table, lines = self._parse_text(text), io.StringIO(text, newline="").readlines()
        index = min(table.get_source_rows()) - 1
        header = lines[index].rstrip("\r\n")
        cell = format_table(None, [[name]], self._separator).rstrip("\n")
        ending = lines[index].removeprefix(header)
        lines[index] = f"{header.rstrip(self._separator)}{self._separator}{cell}{ending}"
        extended = self._parse_text("".join(lines))
        if (extended.header, extended.lines) != ([*table.header, name], table.lines):
            raise InputError(f"{self.path} needs a last column named {name!r}; add it")
        with open_atomic(self.path) as file:
            file.write(encode_text("".join(lines), self._codec))

    def _read_text(self) -> str:
        return self.path.read_bytes().decode(self._codec)

    def _parse_text(self, text: str) -> Table:
        return parse_table(text.removeprefix("\ufeff"), str(self.path))

    def _format_row(self, text: str, row: Sequence[object]) -> str:
        line = format_table(None, [row], self._separator)
        line = line if text.endswith(("\n", "\r")) else "\n" + line
        return line.replace("\n", "\r\n") if "\r\n" in text else line


def encode_text(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding)
    except LookupError:
        raise InputError(f"unknown text encoding {encoding!r}") from None
    except UnicodeEncodeError as error:
        character = text[error.start : error.end]
        raise InputError(f"{character!r} cannot be written in the encoding {encoding}") from None
