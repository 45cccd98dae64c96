"""The installed package works away from the checkout. Nothing here needs a package index."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, TINY

PACKAGES = ("harness", "baselines", "heterpos", "studies", "reports")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_the_command_works_once_installed(tmp_path, kind):
    source, site = tmp_path / "source", tmp_path / "site-packages"
    for package in PACKAGES:
        shutil.copytree(
            ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    if kind == "wheel":
        call(*pip, "wheel", *offline, "--wheel-dir", tmp_path, source)
        (origin,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
            call(*git, *step)
        origin = f"git+{source.as_uri()}"
    call(*pip, "install", *offline, "--target", site, origin)
    shutil.rmtree(source)

    for package in PACKAGES:
        for path in (ROOT / package).rglob("*.*"):
            assert "__pycache__" in path.parts or (site / path.relative_to(ROOT)).exists()
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in call(sys.executable, "-c", "import harness; print(harness)", **away)
    options = ["--suite", TINY, "--models", "mpformer,gcn", "--jobs", 1, "--no-tracking"]
    assert "±" in call(sys.executable, "-m", "harness", "run", *options, **away)
