import gc
import sys

from harness.cli.main import main

# Imports leave a million lasting objects. Searching those for garbage, as they are made and again
# at the exit, would take longer than a small run.
gc.set_threshold(100_000)
status = main()
gc.freeze()
sys.exit(status)
