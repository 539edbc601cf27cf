"""A parsed sequence and the format that it was parsed from."""

from typing import NamedTuple

type Symbols = bytes | str | list[int] | list[str]


class ParsedSequence(NamedTuple):
    symbols: Symbols
    unit: str
    """What one symbol is: "integer", "byte", "base", …"""
    source: str
    layout: str = ""
    warning: str = ""
    """For a table that was read as bytes: how to select its content."""

    @property
    def description(self) -> str:
        count = len(self.symbols)
        text = f"{count:,} {self.unit}{'' if count == 1 else 's'} from {self.source}"
        return f"{text} ({note})" if (note := self.warning or self.layout) else text
