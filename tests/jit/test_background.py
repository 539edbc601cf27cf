import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from aixi.jit import background
from aixi.jit.compiler import trace_kernel_calls
from aixi.jit.decorators import kernel
from aixi.jit.progress import compile_notice


@pytest.fixture
def workers(monkeypatch):
    started, start_process = [], subprocess.Popen

    def record_process(*arguments, **keywords):
        started.append(start_process(*arguments, **keywords))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", record_process)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    return started


def test_traced_kernels_compile_for_the_outermost_calls_alone():
    inner = kernel(lambda value: value + 1)
    outer = kernel(lambda values: inner(values[0]))
    with trace_kernel_calls() as calls:
        assert outer(np.arange(2)) == 1
    assert [dispatcher for dispatcher, _ in calls] == [outer]
    assert not outer.signatures

    other = kernel(lambda values: values[1])
    other._cache.disable()
    background.compile_in_reverse(other, (np.zeros(2),))
    signatures = other.signatures
    assert other(np.ones(2)) == 1
    assert other.signatures == signatures != []


def test_a_worker_starts_once_and_only_after_a_cache_miss(workers, tmp_path):
    with background.compile_in_background(Path.touch, tmp_path / "called"):
        compile_notice.report_compile(is_cached=False)
        assert not workers
        compile_notice.report_compile(is_cached=True)
        compile_notice.report_compile(is_cached=True)
        assert [worker.wait(60) for worker in workers] == [0]
    assert (tmp_path / "called").exists()


def test_the_worker_ends_with_the_block(workers):
    with pytest.raises(KeyboardInterrupt), background.compile_in_background(time.sleep, 600):
        compile_notice.report_compile(is_cached=True)
        raise KeyboardInterrupt
    assert workers[0].returncode not in (None, 0)
    assert compile_notice.on_cache_miss is None


@pytest.mark.parametrize("name", ["tiger", "bearing"])
def test_the_tiny_run_works_as_plain_python(name):
    code = (
        "import aixi, aixi.agents.default.precompile as p, aixi.jit.compiler as c\n"
        f"env = aixi.make_env({name!r})\n"
        "with c.trace_kernel_calls() as calls:\n"
        "    p.run_random_percepts(env.observation_space, env.action_space)\n"
        "print(*[dispatcher.__name__ for dispatcher, _ in calls])"
    )
    assert "iterate_values" in subprocess.check_output([sys.executable, "-c", code], text=True)
