import os
import time

import pytest

from aixi.core.workers import open_executor


def test_executor_with_one_worker_runs_in_process():
    with open_executor(1) as pool:
        assert pool.submit(os.getpid).result() == os.getpid()
        assert isinstance(pool.submit(divmod, 1, 0).exception(), ZeroDivisionError)


def test_executor_exit_kills_unfinished_jobs():
    with open_executor(2) as pool:
        worker = pool.submit(lambda: os.getpid()).result()
        sleepers = [pool.submit(time.sleep, 1000) for _ in range(9)]
        sleepers[-1].cancel()
    assert worker != os.getpid()
    assert all(sleeper.exception(timeout=30) for sleeper in sleepers)


@pytest.mark.parametrize("arguments", [(0,), (2, "an address")])
def test_executor_raises_on_invalid_arguments(arguments):
    with pytest.raises(ValueError, match="workers"), open_executor(*arguments):
        pass
