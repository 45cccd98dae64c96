"""Times a whole column of `transformers` on a CUDA card, and then on two CPU cores."""

import argparse
import time

import torch

import harness


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--dataset", default="amherst41")
    parser.add_argument("--splits", type=int, default=2)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.exit(2, "error: torch finds no CUDA card; install a CUDA build of torch\n")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    study = {"suite": "transformers", "splits": options.splits}
    for device, jobs in (("cuda", None), ("cpu", 2)):
        started = time.perf_counter()
        fits = harness.run(options.models, options.dataset, device=device, jobs=jobs, **study)
        seconds = time.perf_counter() - started
        print(f"{device}: {fits.test.count()} searches in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
