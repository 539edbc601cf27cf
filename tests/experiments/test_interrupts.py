import signal

import pytest

from aixi.experiments.interrupts import defer_interrupts, get_interrupt_status, handle_signals


@pytest.mark.parametrize(
    ("names", "expected_count"),
    [
        (["SIGTERM"], 1),
        (["SIGTERM", "SIGTERM"], 2),
        (["SIGTERM", "SIGINT"], 1),
        (["SIGINT"] * 2, 1),
    ],
)
def test_signal_is_deferred_until_a_second_request(names, expected_count):
    deferred = []
    with handle_signals():
        with pytest.raises(KeyboardInterrupt), defer_interrupts():
            for name in names:
                signal.raise_signal(getattr(signal, name))
                deferred.append(name)
        assert get_interrupt_status() == 128 + getattr(signal, names[-1])
    assert len(deferred) == expected_count
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_ignored_signal_stays_ignored():
    previous_handler = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        with handle_signals():
            assert signal.getsignal(signal.SIGTERM) is signal.SIG_IGN
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
