import signal

import pytest

from slxc.guest.enroot.termination import RaisingOnTerm, Terminated


@pytest.fixture(autouse=True)
def pytests_own_handler():
    previous = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, previous)


def test_second_signal_does_not_cut_the_clean_up_short():
    def work():
        try:
            signal.raise_signal(signal.SIGTERM)
            done.append("work")
        finally:
            signal.raise_signal(signal.SIGTERM)
            done.append("clean-up")

    done = []
    with pytest.raises(Terminated), RaisingOnTerm():
        work()
    assert done == ["clean-up"]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_signal_that_lands_in_a_finalizer_is_not_lost():
    class Finalized:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(Terminated), RaisingOnTerm():
        Finalized()
