"""The tokens of a .pomdp file."""

import re
from itertools import accumulate, pairwise

_DECLARATION = re.compile(r"(?i)(?:states|actions|observations)")
_NUMBER = r"(?:[0-9]+\.?[0-9]*+|\.[0-9]+)(?:[eE][+-]?[0-9]+)?+"
_PART = re.compile(rf"\*|[+-]?{_NUMBER}|[+-]|[A-Za-z][\w-]*+")
_ADJACENT_PARTS = re.compile(rf"(?:\*|[A-Za-z][\w-]*+(?=[+*])|[+-]?{_NUMBER}(?=[-+*]))\S+")
_SIGNS = frozenset("+-")


class Tokenizer:
    """Splits at whitespace and colons, and at the other boundaries of Cassandra's lexer.

    "*-5" and "1-2" are two tokens each and "- 5" is one, unless they are declared as names.
    """

    def __init__(self, text: str) -> None:
        self._text = re.sub(r",(?!\S)", " ", re.sub(r"#[^\r\n]*", " ", text)).rstrip("\0\x1a")
        words = _split_words(self._text)
        distinct_words = set(words)
        irregular = set(filter(_ADJACENT_PARTS.fullmatch, distinct_words)) | (
            _SIGNS & distinct_words
        )
        if irregular:
            irregular -= _find_declared_names(words)
        self._parts = {
            word: parts for word in irregular if "".join(parts := _PART.findall(word)) == word
        }
        self.tokens = self._split_and_join(words) if self._parts else words

    def find_line(self, offset: int) -> int:
        """Return the number of the line that holds ``tokens[offset]``."""
        lines = re.split(r"\r\n?|\n", self._text)
        totals = accumulate(sum(map(self._count_tokens, _split_words(line))) for line in lines)
        last = min(offset, len(self.tokens) - 1)
        return next((line for line, total in enumerate(totals, 1) if total > last), len(lines))

    def _count_tokens(self, word: str) -> int:
        return sum(part not in _SIGNS for part in self._parts[word]) if word in self._parts else 1

    def _split_and_join(self, words: list[str]) -> list[str]:
        tokens, sign = [], ""
        for word in words:
            for part in self._parts.get(word, (word,)):
                if part in _SIGNS and word in self._parts:
                    sign += part
                else:
                    tokens.append(sign + part)
                    sign = ""
        return [*tokens, sign] if sign else tokens


def _split_words(text: str) -> list[str]:
    return text.replace(":", " : ").split()


def _find_declared_names(words: list[str]) -> set[str]:
    names, is_declaration = set(), False
    for previous, word in pairwise(words):
        if word == ":":
            if previous in ("T", "O", "R"):
                break
            is_declaration = bool(_DECLARATION.fullmatch(previous))
        elif is_declaration:
            names.add(word)
    return names
