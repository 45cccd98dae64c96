"""What is predicted. Each kind is one file here, with a subclass of `Target`."""

import pkgutil
from importlib import import_module

from harness.targets.base import CLASSIFICATION, Target
from harness.targets.metrics import Metric

__all__ = ["CLASSIFICATION", "TARGETS", "Metric", "Target"]

for module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
TARGETS: dict[str, type[Target]] = {kind.task: kind for kind in Target.__subclasses__()}
