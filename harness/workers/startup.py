"""What a worker process does first, also when loky starts it in place of one that has grown.

Apart from the pool, so that it begins before torch loads.
"""

import gc
import os
import signal
import threading
import time

import psutil


def begin(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    gc.disable()  # collecting takes a third of the time of the imports
    from harness.fit.execute import prepare_torch

    prepare_torch()
    gc.freeze()
    gc.enable()


def _die_with(parent: int) -> None:
    while os.getppid() == parent if os.name == "posix" else psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)
