"""The command line in a real process, less the figures that take a third of a tiny run."""

import gc
import runpy

gc.set_threshold(100_000)  # as the command line has it, but before the import below

from harness.reports import build  # noqa: E402

build._figures_and_page = lambda *_: {}
runpy.run_module("harness", run_name="__main__")
