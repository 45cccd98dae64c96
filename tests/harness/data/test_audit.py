from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from harness.data import audit
from harness.data.audit_report import audit_report
from harness.data.dataset import Dataset
from harness.data.load import load_dataset
from harness.ops.links import binary_links
from tests.helpers import ROOT


def report(real, *names):
    """Under other names, so that a finding can only come from the data."""
    return audit_report([replace(real(name), name=f"graph{k}") for k, name in enumerate(names)])


def test_measures_against_values_worked_by_hand():
    # The path a - a - b - b: its six edge ends pair as aa, aa, ab, ba, bb, bb.
    links = binary_links(np.arange(3), np.arange(1, 4), 4)
    path = Dataset("path", sparse.csr_array(np.eye(4)), links, np.array([0, 0, 1, 1]), [])
    assert audit.edge_homophily(path) == pytest.approx(2 / 3)
    assert audit.adjusted_homophily(path) == pytest.approx(1 / 3)
    joint = 2 / 3 * np.log(3) + 1 / 3 * np.log(6)
    assert audit.label_informativeness(path) == pytest.approx(2 - joint / np.log(2))


@pytest.mark.parametrize(("name", "published"), [("minesweeper", 0.01), ("tolokers", 0.09)])
def test_adjusted_homophily_matches_platonov_et_al(real, name, published):
    assert round(audit.adjusted_homophily(real(name)), 2) == published


def test_the_known_faults_are_found_by_computation(real):
    assert "identical to those of graph1, and so are its labels" in report(real, "cornell", "texas")
    assert "short splits: 4 and 5" in report(real, "citeseer")
    assert report(real, "chameleon", "squirrel").count("duplicate a training node") == 2


def test_their_mended_versions_are_clean(real):
    names = ("cornell-fixed", "texas", "cora", "chameleon-filtered", "squirrel-filtered")
    assert "SERIOUS" not in report(real, *names)


def test_serious_findings_become_footnotes(real, run):
    names = [real(name).name for name in ("cornell", "texas", "chameleon")]
    output = run("--datasets", ",".join(names), "--models", "mlp", "--trials", 1).out
    assert "Cornell and Texas have identical node features" in output
    assert "Chameleon: 59% of test nodes duplicate" in output


def test_an_own_graph_can_be_audited(cli):
    output = cli("audit", ROOT / "examples" / "graph").out
    assert "45 (3 unlabelled)" in output and "bakery (14), café (14), shop (14)" in output


def test_cornell_alone_is_footnoted(real, run):
    output = run("--datasets", real("cornell").name, "--models", "sgc", "--trials", 1).out
    assert "Cornell: its upstream file holds the features and labels of Texas" in output


@pytest.mark.parametrize(
    "reveal", [lambda y: 7 - y, lambda y: y == 1, lambda y: y + np.linspace(0, 0.5, 300)]
)
def test_a_feature_that_gives_the_label_away_is_flagged(reveal):
    data = load_dataset("synthetic-mixed")
    assert audit.serious_findings(data) == []
    features = data.features.toarray()
    features[:, 9] = reveal(data.labels)
    (finding,) = audit.serious_findings(replace(data, features=sparse.csr_array(features)))
    assert finding.startswith("feature 9 ")


def test_a_large_majority_is_noted_unless_the_metric_allows_for_it():
    data = replace(load_dataset("synthetic-mixed"), labels=(np.arange(300) < 10).astype(int))
    assert "alone would score 96.67" in audit.serious_findings(data)[0]
    assert audit.serious_findings(replace(data, metric="macro_f1")) == []
