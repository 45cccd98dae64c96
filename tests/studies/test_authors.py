from pathlib import Path

import pytest

from harness.plugins.find import find_model
from harness.plugins.settings import pin
from harness.plugins.spaces import search_space
from harness.reports.tables.published import published_figures
from harness.studies.suite import load_suite
from tests.helpers import TINY, assert_one_line_error, scores

AUTHORS = load_suite("authors")
CELLS = [(name, d) for name, row in AUTHORS.model.items() for d in {*row.on, *row.only}]


def outside(name, dataset, spaces):
    """The authors' settings that no trial could have."""
    base, pinned = AUTHORS.resolve(name, dataset)
    model = find_model(base)
    space, defaults = search_space(model, {}, True, spaces), pin(model, {}, name)
    return [
        key
        for key, value in pin(model, pinned, name).items()
        if key in pinned and not (value in space[key] if key in space else value == defaults[key])
    ]


def test_the_full_spaces_hold_the_authors_settings():
    left_out = {cell: keys for cell in CELLS if (keys := outside(*cell, "full"))}
    assert left_out == {
        ("polynormer", "tolokers"): ["width"],
        ("difformer", "citeseer"): ["weight_decay"],
    }
    assert sum(bool(outside(*cell, "laptop")) for cell in CELLS) > len(CELLS) / 2 > 50


def test_every_row_names_its_source_and_finds_its_figures():
    known = set(published_figures()[["model", "dataset", "published_as"]].itertuples(index=False))
    assert all(row.settings_from for row in AUTHORS.model.values())
    for name in AUTHORS.models:
        row = AUTHORS.model[name]
        assert {(name, dataset, row.published_as) for dataset in row.only} <= known


@pytest.mark.slow
def test_a_cell_stands_beside_its_figure_with_its_source_and_rule(real, cli):
    options = ["--models", "fsgnn,dir-gnn", "--datasets", real("wisconsin").name, "--splits", 1]
    output = cli("run", "--suite", "authors", *options, "--out", "out", "--no-tracking").out
    assert "FSGNN (3 hops)  88.43 ± 3.22" in output and "8 hops" not in output
    assert "run_classification_3_hop.sh. Trained for at most 1500 epochs" in output
    assert set(scores().model) == {"fsgnn"}


def test_a_rows_stopping_rule_is_its_own_and_outdates_its_cells(run):
    def suite(rule):
        Path("own.toml").write_text(f"{TINY.read_text()}\n[model.gcn]\ntraining = {{ {rule} }}")
        return run("--suite", "own.toml", "--trials", 1)

    suite("max_epochs = 2")
    assert scores().groupby("model").epochs.max().to_dict() == {"gcn": 2, "mlp": 12}
    assert "3 fits computed, 3 reused" in suite("max_epochs = 3").err
    assert_one_line_error(suite("max_epoch = 3"), "'max_epochs'")


@pytest.mark.parametrize(("spaces", "words"), [("laptop", "the default"), ("full", "the full")])
def test_the_caption_names_the_spaces(run, spaces, words):
    run("--models", "sgc", "--spaces", spaces)
    assert f"over {words} spaces" in Path("out/tables/accuracy.md").read_text()
    assert ("log[1e-08" in Path("out/tables/spaces.csv").read_text()) == (spaces == "full")
