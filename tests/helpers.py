import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import torch

from harness.planning.plan import plan_request
from harness.plugins.find import find_model
from harness.plugins.settings import build, pin
from harness.study.protocol import STOPPING
from harness.study.request import request_for

NODES = torch.tensor([38, 3, 30, 5, 11, 17, 0])
ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
TINY = FIXTURES / "tiny.toml"
WITHOUT_FIGURES = ("-m", "tests.without_figures")


def start(*arguments, **options):
    """Start Python in a real process that imports this checkout."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        # A shell starts background jobs, such as CI, with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        env=os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"},
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
    )


def finish(process, status=0):
    out, err = process.communicate(timeout=600)
    assert process.returncode == status, err
    return out + err


def wait_for_fits(process, folder, count):
    """Return the run's other processes once `count` fits are on disk."""
    deadline = time.monotonic() + 300
    while len(list(Path(folder).glob("records/fits/*.json"))) < count:
        assert process.poll() is None and time.monotonic() < deadline, finish(process)
        time.sleep(0.003)
    return psutil.Process(process.pid).children(recursive=True)


def scores(folder="out"):
    """results.csv, less the one column that may differ between runs."""
    return pd.read_csv(Path(folder) / "results.csv").drop(columns="seconds")


def assert_one_line_error(result, *words):
    assert result.status == 2
    assert result.err.startswith("error: ") and result.err.count("\n") == 1
    for word in words:
        assert word in result.err


def make(name, graph, **settings):
    """A model in evaluation mode, with every weight moved off its tidy starting value."""
    model_class = find_model(name)
    model = build(model_class, graph, pin(model_class, settings, name))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return model.eval()


def assert_same_function(fast, plain, inputs, tolerance=1e-4):
    """Equal outputs, and equal gradients for `inputs` under a random loss."""
    torch.testing.assert_close(fast, plain, atol=tolerance, rtol=tolerance)
    inputs, weights = [x for x in inputs if x.requires_grad], torch.randn_like(fast)
    gradients = [
        torch.autograd.grad(output, inputs, weights, retain_graph=True, materialize_grads=True)
        for output in (fast, plain)
    ]
    assert any(gradient.abs().max() > 0 for gradient in gradients[0])
    torch.testing.assert_close(*gradients, atol=10 * tolerance, rtol=10 * tolerance)


def dense_links(graph):
    return torch.tensor(graph.links.toarray())


def normalised(links, self_loops=True):
    """D^-1/2 A D^-1/2, with D the row sums."""
    links = links + self_loops * torch.eye(len(links))
    scale = links.sum(1).clamp(min=1).rsqrt()
    return scale[:, None] * links * scale


def affine(linear, x):
    """What `harness.model.Linear` should compute."""
    return x @ linear.weight + (0 if linear.bias is None else linear.bias)


def breadth_first_distances(links):
    """Distances from each row's node, or -1 where there is no path."""
    size = len(links)
    distances = torch.full((size, size), -1)
    for start in range(size):
        distances[start, start], queue = 0, [start]
        for node in queue:
            for other in links[node].nonzero().flatten().tolist():
                if distances[start, other] < 0:
                    distances[start, other] = distances[start, node] + 1
                    queue.append(other)
    return distances


def softmax_attention(query, key, value, heads, bias=0.0):
    query, key, value = (x.unflatten(1, (heads, -1)).transpose(0, 1) for x in (query, key, value))
    weights = (query @ key.mT / query.shape[-1] ** 0.5 + bias).softmax(-1)
    return (weights @ value).transpose(0, 1).flatten(1)


def flat(text):
    return " ".join(text.split())


def requested(suite, models=None, datasets=None, **options):
    """The stopping rule, which has no flags, may be among the options."""
    rule = {key: options.pop(key) for key in STOPPING if key in options}
    request = request_for(suite=suite, models=models, datasets=datasets, **options)
    return request.updated({"study": request.study.updated(rule)})


def planned(*arguments, **options):
    return plan_request(requested(*arguments, **options)).cells
