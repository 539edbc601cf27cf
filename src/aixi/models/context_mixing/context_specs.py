"""The features that form each context. The first four contexts are the orders 0 to 3."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Ints
from aixi.models.context_mixing import features as f
from aixi.models.context_mixing.sizes import SMALL_ALPHABET


class ContextSpec(NamedTuple):
    contexts: tuple[tuple[int, ...], ...]
    selectors: tuple[int, ...]
    """The features that choose the weights of three mixers."""
    match_orders: tuple[int, int]


def _get_lag_features(*lags: int) -> tuple[int, ...]:
    return tuple(f.LAG + lag for lag in lags)


TEXT_SPEC = ContextSpec(
    (
        *((order,) for order in range(5)),
        (f.INDIRECT_2, 1),
        (f.WORD, 1),
        (f.WORD, f.LAST_WORD, 1),
        (f.SHAPE,),
        _get_lag_features(2),
        (f.COARSE,),
        (f.INDIRECT_1, 1),
        (f.EXPECTED, f.EXPECTED_LONG, f.MATCH_STATE),
        (f.FIELD, f.FIELD_TEXT),
        (f.NORTH, f.ADJACENT),
        (f.NORTH, f.NORTH_2),
    ),
    (f.LAG + 1, f.SHAPE, f.COLUMN),
    (5, 12),
)

TOKEN_SPEC = ContextSpec(
    (
        *((order,) for order in (0, 1, 2, 3, 4, 6)),
        *(_get_lag_features(lag) for lag in (2, 3, 4)),
        _get_lag_features(1, 3),
        _get_lag_features(2, 3),
        (f.COARSE,),
        (f.INDIRECT_1,),
        (f.EXPECTED, f.EXPECTED_LONG, f.MATCH_STATE),
        (f.NORTH,),
        (f.NORTH, f.NORTH_2),
    ),
    (f.LAG + 1, f.LAG + 2, f.RUN),
    (3, 8),
)

SMALL_ALPHABET_SPEC = ContextSpec(
    (
        *((order,) for order in (0, 1, 2, 3, 4, 6, 8, 11, 16, 24)),
        _get_lag_features(2, 3, 4),
        _get_lag_features(5, 6),
        (f.PHASE_3, 2),
        (f.RUN, 1),
        (f.NORTH, f.NORTH_2, 1),
        (f.EXPECTED, f.EXPECTED_LONG, f.MATCH_STATE),
    ),
    (2, f.PHASE_3, f.RUN),
    (11, 24),
)

_KINDS = frozendict(
    {
        **dict.fromkeys(",;\t|", f.SEPARATOR),
        **dict.fromkeys("([{<", f.OPENING),
        **dict.fromkeys(")]}>", f.CLOSING),
        **dict.fromkeys(".!?", f.STOP),
        " ": f.SPACE,
        "\n": f.NEWLINE,
    }
)


def select_context_spec(symbol_classes: Ints) -> ContextSpec:
    """Select long contexts for a small alphabet, and word and line contexts for text."""
    if len(symbol_classes) <= SMALL_ALPHABET:
        return SMALL_ALPHABET_SPEC
    return TEXT_SPEC if (symbol_classes % f.KINDS).any() else TOKEN_SPEC


def _classify_symbol(symbol: Hashable) -> int:
    if not isinstance(symbol, str) or len(symbol) != 1:
        return f.OTHER
    if symbol.isalpha():
        return f.UPPER if symbol.isupper() else f.LOWER
    return f.DIGIT if symbol.isdigit() else _KINDS.get(symbol, f.OTHER)


def classify_symbols(alphabet: Sequence[Hashable]) -> Ints:
    """Return each symbol's kind + KINDS·(case-folded identity), shape [alphabet_size].

    The alphabet 0 to 255 is interpreted as bytes.
    """
    if len(alphabet) == 256 and list(alphabet) == list(range(256)):
        # A byte past ASCII is usually part of a letter in UTF-8.
        alphabet = [chr(byte if byte < 128 else 0x4E00 + byte) for byte in range(256)]
    folded = [
        str(symbol).lower() if _classify_symbol(symbol) == f.UPPER else symbol
        for symbol in alphabet
    ]
    identities = {symbol: index for index, symbol in enumerate(folded)}
    pairs = zip(alphabet, folded, strict=True)
    return np.array(
        [_classify_symbol(symbol) + f.KINDS * identities[key] for symbol, key in pairs], np.int32
    )
