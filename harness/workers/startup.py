"""What a worker process does first, also when loky starts it in place of one that has grown.

Apart from the pool, so that it begins before torch loads.
"""

import gc
import os
import signal
import threading
import time

import psutil
from joblib.externals.loky import process_executor

# loky's own limit of 0.3 GB is less than the freed memory that a worker keeps on purpose, so it
# would be replaced every few fits. Its imports and this still fit a worker's share of 2 GB.
MOST_GROWTH_BYTES = 10**9


def begin(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    process_executor._MAX_MEMORY_LEAK_SIZE = MOST_GROWTH_BYTES  # loky has no option for it
    gc.disable()  # collecting takes a third of the time of the imports
    from harness.fit.execute import prepare_torch

    prepare_torch()
    gc.freeze()
    gc.enable()


def _die_with(parent: int) -> None:
    while os.getppid() == parent if os.name == "posix" else psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)
