"""What a worker process does first. Apart from the pool, so that it happens before torch loads."""

import gc
import os
import threading
import time

import psutil


def begin(parent: int) -> None:
    gc.disable()  # until it is ready: collecting takes a third of the time of the imports
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def _die_with(parent: int) -> None:
    while os.getppid() == parent if os.name == "posix" else psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)
