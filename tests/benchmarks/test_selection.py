"""The table that sets the two selection rules side by side."""

from pathlib import Path

import pytest

from benchmarks.selection import selection_table
from harness.errors import ResultsError
from harness.results.read import load_results
from tests.helpers import scores


@pytest.fixture
def folder(run):
    def make(selection, *options):
        out = Path("_".join([selection, *map(str, options)]))
        run("--selection", selection, "--out", out, *options)
        return load_results(out)

    return make


def test_each_line_is_shared_minus_per_split(folder):
    lines, (total,) = selection_table(folder("shared"), folder("per-split")).groups
    shared, alone = (scores(name).groupby("model").test.mean() for name in ("shared", "per-split"))
    expected = shared - alone
    assert expected.abs().max() > 0.1
    found = {line[1].text: float(line[4].text) for line in lines}
    assert found == pytest.approx(expected.to_dict(), abs=0.01)
    assert float(total[4].text) == pytest.approx(expected.mean(), abs=0.01)


def test_only_the_rule_may_differ(folder):
    shared, alone = folder("shared", "--trials", 1), folder("per-split", "--trials", 2)
    with pytest.raises(ResultsError, match="one budget"):
        selection_table(shared, alone)
    with pytest.raises(ResultsError, match="shared and then a per-split"):
        selection_table(alone, shared)
