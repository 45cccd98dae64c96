"""A fair, repeatable node-classification benchmark. docs/api.md names the public surface."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.errors import InputError, ResultsError

if TYPE_CHECKING:
    from harness.api import compare, load, predict, run

__all__ = ["InputError", "ResultsError", "compare", "load", "predict", "run"]

# Research code has its own baselines/, reports/ and studies/, so ours are imported and installed
# as subpackages of this one. In a checkout they lie beside it.
if not Path(__file__).with_name("baselines").is_dir():
    __path__.append(str(Path(__file__).parents[1]))


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and the model interface do not wait for Optuna.
    if name in ("compare", "load", "predict", "run"):
        from importlib import import_module

        return getattr(import_module("harness.api"), name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
