"""Tracebacks that begin in the model's code."""

import importlib
import traceback
from pathlib import Path

import torch

from harness.errors import InterfaceError
from harness.plugins.builtin import ROOT

_RELAYS = (
    str(ROOT / "harness"),
    "<frozen",
    *(str(Path(str(module.__file__)).parent) for module in (torch, importlib)),
)


def own_traceback(error: BaseException) -> str:
    if isinstance(error, InterfaceError):
        return " ".join([f"{error}.", *getattr(error, "__notes__", ())])
    summary = traceback.TracebackException.from_exception(error)
    frames = list(summary.stack)
    while frames and frames[0].filename.startswith(_RELAYS):
        frames.pop(0)
    if frames or isinstance(error, SyntaxError):
        summary.stack = traceback.StackSummary.from_list(frames)
    return "".join(summary.format()).rstrip()
