"""What differs on a card, or off Linux, shown with stand-ins."""

from pathlib import Path

import pytest
import torch

from harness.fit.execute import execute, preload
from harness.plugins.switches import read_switches, set_switches
from harness.search.problem import FitRequest
from tests.helpers import ROOT, TINY, planned


def task_of(model):
    (cell,) = planned(TINY, [model])
    return cell.task(FitRequest(cell.defaults, 0))


def raising(error):
    def fit(*_):
        raise error

    return fit


def test_cublas_out_of_memory_is_out_of_memory(monkeypatch):
    error = RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`")
    monkeypatch.setattr("harness.fit.training.Trainer.step", raising(error))
    assert execute(task_of("mlp")).out_of_memory


def test_a_model_that_needs_float64_declines_a_device_without_it(monkeypatch):
    error = TypeError(
        "Cannot convert to float64 dtype as the MPS framework doesn't support float64"
    )
    monkeypatch.setattr("harness.fit.training.Trainer.step", raising(error))
    fit = execute(task_of("glognn")).fit
    assert fit.state == "declined" and "float64" in fit.reason


def test_a_fits_memory_is_left_out_where_no_peak_is_kept(monkeypatch):
    task, read = task_of("mlp"), Path.read_text
    absent = {Path("/proc/self/status"): Path("/absent")}
    monkeypatch.setattr(Path, "read_text", lambda path, **_: read(absent.get(path, path)))
    fit = execute(task).fit
    assert (fit.state, fit.own_bytes, fit.peak_bytes) == ("ok", None, 0)


@pytest.fixture
def switches():
    before = read_switches()
    yield
    set_switches(before)


def test_an_own_model_is_imported_with_a_cards_deterministic_kernels_on(cli, monkeypatch, switches):
    code, seen = task_of(f"{ROOT}/examples/my_model.py:MyNet").code, []
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.utils.deterministic, "fill_uninitialized_memory", True)
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    monkeypatch.setattr(
        "harness.fit.execute.checked_code",
        lambda _: seen.append(torch.are_deterministic_algorithms_enabled()),
    )
    preload(code, "cuda")
    assert seen == [True]
