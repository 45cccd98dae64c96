import platform

import pytest

from tests.helpers import finish, start

# In a new process, whose heaps hold no holes that other tests have left.
ON_A_THREAD = """
from threading import Thread
from harness.fit.memory import keep_freed_memory, peak_bytes, settled_bytes

def measure():
    for _ in range(3):
        before = settled_bytes()
        ballast = [b"x" * 1_000_000 for _ in range(50)]
        print((peak_bytes() - before) / 1e6)
        del ballast

keep_freed_memory()
Thread(target=measure).start()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is made to keep memory")
def test_a_peak_on_a_thread_does_not_hide_in_memory_that_was_freed_before():
    megabytes = [float(line) for line in finish(start("-c", ON_A_THREAD)).split()]
    assert megabytes == pytest.approx([50, 50, 50], abs=3)
