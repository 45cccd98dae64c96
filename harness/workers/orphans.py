"""Ends a worker whose parent was killed. Apart from the pool, so that it starts before torch."""

import os
import threading
import time

import psutil


def die_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent if os.name == "posix" else psutil.pid_exists(parent):
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
