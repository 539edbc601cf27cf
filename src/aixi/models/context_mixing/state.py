"""The layout of the mixture's fixed-size state: one record, so that a kernel takes one pointer."""

from typing import Any

import numpy as np

type State = Any
"""A record of the type ``STATE``."""

CONTEXTS = 16
FEATURES_PER_CONTEXT = 3
"""A context is a hash of this many features."""
ORDERS = 32
FEATURES = 64
MAX_DEPTH = 20
"""A symbol is at most this many binary decisions."""
MAX_SPLIT_ALPHABET = 256
"""The largest alphabet whose ranges can be split elsewhere than at their midpoint."""
BUCKET = 16
"""A bucket fills a cache line: a key, then the 15 nodes of four successive decisions."""
BUCKET_DEPTH = 4
HISTORIES = 256
MIXERS = 8
WEIGHT_SETS = 256
"""Each mixer chooses among this many sets of weights."""
INPUTS = 4 * CONTEXTS
"""Three from each context, then a block with those of the matches and a constant."""
MATCHES = 2
MATCH_STATES = 256
EXPERTS = 8
STRIDES = 1024
INDIRECT_TABLE_SIZE = 1 << 16
SELECTORS = 3
"""This many mixers choose their weights by a feature."""

_LEVELS = MAX_DEPTH // BUCKET_DEPTH
ROWS = 32  # Covers MAX_DEPTH + 1, and keeps each array an integer number of cache lines.

STATE = np.dtype(
    [
        # Learned parameters.
        ("weights", "f4", MIXERS * WEIGHT_SETS * INPUTS),
        ("use_counts", "i4", MIXERS * WEIGHT_SETS),
        ("final_weights", "f4", WEIGHT_SETS * MIXERS),
        ("outcomes", "i4", CONTEXTS * HISTORIES),
        ("match_hits", "f4", MATCHES * MATCH_STATES),
        ("match_logits", "f4", MATCHES * MATCH_STATES),
        ("match_trials", "f4", MATCHES * MATCH_STATES),
        ("stride_scores", "f4", STRIDES),
        ("indirect_contexts", "i4", 2 * INDIRECT_TABLE_SIZE),
        # Constant tables.
        ("successors", "i4", 2 * HISTORIES),
        ("context_features", "i4", FEATURES_PER_CONTEXT * CONTEXTS),
        ("rates", "f4", MIXERS),
        ("initial_rate_boosts", "f4", MIXERS),
        ("lane_indices", "i4", CONTEXTS),
        (
            "split_offsets",
            "i1",
            MAX_SPLIT_ALPHABET * MAX_SPLIT_ALPHABET,
        ),  # From the middle of a range to its split.
        # The contexts of the next symbol.
        ("features", "i4", FEATURES),
        ("contexts", "i4", CONTEXTS),
        # The path down the tree of decisions, with a row for each depth.
        ("keys", "i4", _LEVELS * CONTEXTS),
        ("buckets", "i4", _LEVELS * CONTEXTS),
        ("hit_masks", "i4", _LEVELS * CONTEXTS),
        ("nodes", "i4", ROWS * CONTEXTS),
        ("node_outcomes", "i4", ROWS * CONTEXTS),
        ("inputs", "f4", ROWS * INPUTS),
        ("weight_sets", "i4", ROWS * MIXERS),
        ("sums", "f4", ROWS * MIXERS),
        ("final_logits", "f4", ROWS),
        ("final_probabilities", "f4", ROWS),
        ("logits", "f4", ROWS * MIXERS),
        ("match_bits", "i4", ROWS * MATCHES),
        ("expert_probabilities", "f8", ROWS * EXPERTS),
        ("joint", "f8", ROWS * EXPERTS),
        ("low", "i8", ROWS),
        ("high", "i8", ROWS),
        ("split", "i8", ROWS),
        ("path", "i8", ROWS),
        ("prior", "f8", EXPERTS),
        ("match_pointers", "i8", MATCHES),
        ("match_lengths", "i8", MATCHES),
        ("match_misses", "i8", MATCHES),
        ("match_orders", "i8", MATCHES),
        ("match_states", "i8", MATCHES),
        ("selector_features", "i8", SELECTORS),
        ("predicted_depth", "i8"),  # Nodes of the path above this depth are predicted.
        ("time", "i8"),
        ("stride", "i8"),
        ("stride_samples", "i8"),
    ]
)
