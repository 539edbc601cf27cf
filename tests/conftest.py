import gc
import os
import signal

# Test processes share the cores, so a second BLAS or OpenMP thread in each only busy-waits.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")
gc.set_threshold(50_000)  # As in the CLI: imports and compilation make little garbage.

# A shell starts background jobs with Ctrl-C ignored, so tests that send it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):  # Likewise under nohup.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
