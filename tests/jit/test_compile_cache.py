"""``import_and_run`` imports a small package of kernels again, as a new process would."""

import _thread
import importlib
import signal
import sys
import threading
import time

import numba
import pytest
from numba.core import event

import aixi
from aixi.jit import compile_cache
from aixi.jit.progress import is_compiling

CALLER = """
from aixi.cache_trial.callee import step
from aixi.jit.decorators import kernel

@kernel
def twice(number):
    return step(step(number))
"""
CALLEE = (
    "from aixi.jit.decorators import inline\n@inline\ndef step(number):\n    return number + {}\n"
)


def clear_process_caches():
    compile_cache._compute_source_digest.cache_clear()
    compile_cache._resolve_import.cache_clear()
    compile_cache._scans.clear()


@pytest.fixture
def package(tmp_path, monkeypatch):
    directory = tmp_path / "aixi" / "cache_trial"
    directory.mkdir(parents=True)
    (directory / "caller.py").write_text(CALLER)
    (directory / "callee.py").write_text(CALLEE.format(1))
    monkeypatch.setattr(aixi, "__path__", [*aixi.__path__, str(directory.parent)])
    monkeypatch.setattr(compile_cache, "_SOURCE_ROOT", tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield directory
    clear_process_caches()


def import_and_run():
    """Return the kernel's result, and whether it came from the cache."""
    clear_process_caches()
    importlib.invalidate_caches()
    try:
        twice = importlib.import_module("aixi.cache_trial.caller").twice
        return twice(0), bool(twice.stats.cache_hits)
    finally:
        for name in [name for name in sys.modules if name.startswith("aixi.cache_trial")]:
            del sys.modules[name]


def test_cache_recompiles_when_callee_in_another_file_changes(package):
    assert [import_and_run(), import_and_run()] == [(2, False), (2, True)]
    (package / "callee.py").write_text(CALLEE.format(5))
    assert [import_and_run(), import_and_run()] == [(10, False), (10, True)]
    assert len(list(package.rglob("*.kernel"))) == 1


@pytest.mark.parametrize(
    "statement",
    [
        "import aixi.cache_trial.callee\nstep = aixi.cache_trial.callee.step",
        "lazy from aixi.cache_trial.callee import step as lazy_step\nstep = lazy_step",
        "try:\n    from aixi.cache_trial.callee import step\nfinally:\n    pass",
        "def load():\n    from aixi.cache_trial.callee import step\n    return step\nstep = load()",
        "from aixi.cache_trial import callee\nstep = callee.step",
        "from aixi.cache_trial.exports import step",
        "from .callee import step",
    ],
    ids=["import", "lazy", "indented", "function", "submodule", "re-export", "relative"],
)
def test_cache_follows_each_import_form(package, statement):
    (package / "exports").mkdir()
    (package / "exports" / "__init__.py").write_text("from aixi.cache_trial.callee import step")
    source = CALLER.replace("from aixi.cache_trial.callee import step", statement)
    (package / "caller.py").write_text(source)
    assert [import_and_run(), import_and_run()] == [(2, False), (2, True)]
    (package / "callee.py").write_text(CALLEE.format(5))
    assert import_and_run() == (10, False)


@pytest.mark.parametrize("corrupt", [lambda raw: raw[:-99], lambda raw: raw[:-9] + b"?" + raw[-8:]])
def test_cache_replaces_corrupt_entry(package, corrupt):
    import_and_run()
    (entry,) = package.rglob("*.kernel")
    entry.write_bytes(corrupt(entry.read_bytes()))
    assert [import_and_run(), import_and_run()] == [(2, False), (2, True)]


def test_warm_start_parses_no_source(package, monkeypatch):
    import_and_run()
    monkeypatch.delattr(compile_cache, "_parse_imports")
    assert import_and_run() == (2, True)


def test_cache_follows_import_added_after_first_scan(package):
    import_and_run()
    (package / "callee.py").write_text("from aixi.cache_trial.moved import step")
    for increment in (3, 4):
        (package / "moved.py").write_text(CALLEE.format(increment))
        assert import_and_run() == (2 * increment, False)


def test_kernel_runs_without_writable_cache_directory(package, monkeypatch):
    # A file at the directory's path blocks every user, while permissions would not block root.
    (package / "__pycache__").touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(package / "__pycache__"))
    assert import_and_run() == (2, False)
    assert not list(package.parent.rglob("*.kernel"))


def test_kernel_runs_when_disk_is_full(package, monkeypatch):
    def raise_disk_full(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(compile_cache.Path, "write_bytes", raise_disk_full)
    assert [import_and_run(), import_and_run()] == [(2, False), (2, False)]


def test_sigint_does_not_wait_for_compilation(package):
    release_compiler = threading.Event()

    class Interrupter(event.RecordingListener):
        def on_start(self, start_event):
            if not release_compiler.is_set():
                _thread.interrupt_main()
                release_compiler.wait(60)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with event.install_listener("numba:compile", Interrupter()), pytest.raises(KeyboardInterrupt):
        import_and_run()
    signal.signal(signal.SIGINT, previous)
    assert is_compiling()
    release_compiler.set()
    while is_compiling():
        time.sleep(0.01)
    assert import_and_run()[0] == 2


def test_a_new_kernel_links_one_loaded_from_the_cache(package):
    (package / "callee.py").write_text(CALLEE.format(1).replace("inline", "kernel"))
    assert import_and_run() == (2, False)
    (package / "caller.py").write_text(CALLER.replace("step(step(number))", "step(number) * 5"))
    assert import_and_run() == (5, False)
    assert import_and_run() == (5, True)
