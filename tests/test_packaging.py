"""The installed package works in a user's own repository. Nothing here needs a package index."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, TINY

pytestmark = pytest.mark.slow

INSIDE_HARNESS = ("baselines", "reports", "studies")
PACKAGES = ("harness", "heterpos", *INSIDE_HARNESS)
THEIR_MODEL = """
from baselines.gcn import WIDTH
from harness.model import Linear, Model
from reports import NAME
from studies.suite import DEPTH

class Theirs(Model):
    def __init__(self, graph):
        super().__init__(graph)
        assert (WIDTH, NAME, DEPTH) == (1, 2, 3)
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return self.linear(self.graph.x)[nodes]
"""
# A folder without __init__.py loses to any installed package of its name, and one with it wins.
THEIR_FILES = {
    "baselines/gcn.py": "WIDTH = 1",
    "reports/__init__.py": "NAME = 2",
    "studies/__init__.py": "",
    "studies/suite.py": "DEPTH = 3",
    "theirs.py": THEIR_MODEL,
}


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """Two folders that stand for site-packages: one filled from a wheel, one from a git URL."""
    folder = tmp_path_factory.mktemp("installed")
    source = folder / "source"
    for package in PACKAGES:
        skipped = shutil.ignore_patterns("__pycache__", *INSIDE_HARNESS)  # `make lint` links them
        shutil.copytree(ROOT / package, source / package, ignore=skipped)
    shutil.copytree(ROOT / "docs" / "results", source / "docs" / "results")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
        call(*git, *step)
    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    call(*pip, "wheel", *offline, "--wheel-dir", folder, source)
    (wheel,) = folder.glob("*.whl")
    for kind, origin in {"wheel": wheel, "git": f"git+{source.as_uri()}"}.items():
        call(*pip, "install", *offline, "--no-compile", "--target", folder / kind, origin)
    shutil.rmtree(source)
    return folder / "wheel", folder / "git"


def installed_files(site):
    return {
        path.relative_to(site): path.read_bytes()
        for path in site.rglob("*")
        if path.is_file() and path.parent.suffix != ".dist-info" and "__pycache__" not in path.parts
    }


def test_a_git_url_installs_the_same_files_as_a_wheel(sites):
    from_wheel, from_git = map(installed_files, sites)
    assert from_wheel and from_git == from_wheel


def test_our_folders_and_a_users_of_the_same_names_both_work(sites, tmp_path):
    site = sites[0]
    assert {p.name for p in site.iterdir() if "." not in p.name} == {"harness", "heterpos"}
    for package in PACKAGES:
        parent = site / "harness" if package in INSIDE_HARNESS else site
        for path in (ROOT / package).rglob("*.*"):
            assert "__pycache__" in path.parts or (parent / path.relative_to(ROOT)).exists()
    theirs = tmp_path / "research"
    for name, text in THEIR_FILES.items():
        (theirs / name).parent.mkdir(parents=True, exist_ok=True)
        (theirs / name).write_text(text)
    away = {"cwd": theirs, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = "import harness.reports, baselines.gcn; print(harness.reports, baselines.gcn.WIDTH)"
    assert str(site) in call(sys.executable, "-c", where, **away)
    options = ["--models", "mpformer,gcn,theirs.py:Theirs", "--jobs", 1, "--no-tracking"]
    output = call(sys.executable, "-m", "harness", "run", "--suite", TINY, *options, **away)
    assert output.count("±") == 4  # the caption and three rows
    compared = call(sys.executable, "-m", "harness", "compare", "heterophily", "gcn", "mlp", **away)
    assert "gcn is better" in compared
