"""Numba decorators, the compile cache, SIMD intrinsics and method dispatch."""
