"""Exceptions of the compilation layer, which is below ``core.errors``."""


class JitDisabledError(RuntimeError):
    """Code that runs only when compiled was called with ``NUMBA_DISABLE_JIT`` set."""
