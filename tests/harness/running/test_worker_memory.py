import os
import time

import pytest

from harness.workers.pool import Sandbox

HELD = []


def hold(megabytes):
    HELD.append(b"x" * megabytes * 10**6)
    time.sleep(1.1)  # loky looks at a worker's size at most once a second
    return os.getpid()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:A worker stopped")
def test_a_worker_is_replaced_only_once_it_has_grown_by_a_gigabyte():
    sandbox = Sandbox()
    try:
        workers = [sandbox.call(120, int, hold, megabytes) for megabytes in (0, 600, 600, 0)]
    finally:
        sandbox.close()
    assert workers[0] == workers[1] == workers[2] != workers[3]
