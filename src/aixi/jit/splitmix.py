"""Integer hashing for compiled kernels."""

import numpy as np

from aixi.jit.decorators import inline

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
"""2⁶⁴ / φ, the increment of SplitMix64."""


@inline
def mix_hash(word: np.uint64) -> np.uint64:
    """Apply the output function of SplitMix64, a bijection on 64-bit words."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
