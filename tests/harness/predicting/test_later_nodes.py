"""Nodes that training never saw, and the models that are kept to score them."""

import runpy
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.data.load import load_dataset
from harness.data.schemes import temporal_splits
from harness.plugins.builtin import builtin_modules
from harness.results.read import load_results
from harness.results.weights import load_weights
from harness.study.columns import Columns
from tests.helpers import FIXTURES, ROOT, TINY, assert_one_line_error, scores

FRAUD = ROOT / "examples" / "fraud"
SIZE = 90
CANNOT = {"link", "linkx", "glognn", "correct-and-smooth"}
pytestmark = pytest.mark.usefixtures("cli")


def tables(size=SIZE):
    random = np.random.default_rng(0)
    labels = np.arange(size) % 2
    nodes = pd.DataFrame({"id": range(size), "label": labels, "day": np.arange(size) // 3})
    nodes["income"] = np.where(np.arange(size) % 7, random.lognormal(9 + labels), np.nan)
    nodes["city"] = random.choice(["Rome", "Oslo", "Lima"], size)
    return nodes, pd.DataFrame(
        random.integers(size, size=(4 * size, 2)), columns=["source", "target"]
    )


def save(name, nodes, edges):
    Path(name).mkdir(parents=True, exist_ok=True)
    nodes.to_csv(f"{name}/nodes.csv", index=False)
    edges.to_csv(f"{name}/edges.csv", index=False)
    return name


def train(models, graph="g", out="out", **options):
    options = {"trials": 1, "splits": 1, "columns": {"time": "day"}} | options
    return harness.run(
        models, graph, suite=options.pop("suite", TINY), out=out, track=False, quiet=True, **options
    )


def probabilities(frame):
    return frame.filter(like="p_").to_numpy()


def test_temporal_splits_go_forward_in_time_and_share_their_test_nodes(run):
    data = load_dataset(save("g", *tables()), Columns(time="day"))
    splits = temporal_splits(data)
    assert len(splits) == 5 == len({len(split.train) for split in splits})
    for split in splits:
        train_, val, test = (data.times[part] for part in split)
        assert train_.max() < val.min() and val.max() < test.min() and len(test) == 18
    assert len(temporal_splits(replace(data, times=data.times // 10))) == 1
    assert_one_line_error(run("--datasets", "g", "--split-scheme", "temporal"), "--time-column")


@pytest.mark.parametrize("model", ["sage", "gps", "boosted-trees"])
def test_a_hidden_node_changes_no_trained_weight(model):
    Path("last.toml").write_text("[training]\nmax_epochs = 4\nkeep = 'last'")

    def weights(changed_from, inductive=True):
        nodes, edges = tables()
        nodes.loc[changed_from:, ["income", "city"]] = [1e12, "Quito"]
        edges = pd.concat([edges, pd.DataFrame({"source": range(changed_from, SIZE), "target": 0})])
        out = f"out-{changed_from}-{inductive}"
        options = {"split_scheme": "temporal", "inductive": inductive, "encodings": "laplacian"}
        frame = train(model, save("g", nodes, edges), out, suite="last.toml", **options)
        (path,) = Path(out).glob("records/weights/*")
        found = load_weights(path)
        return repr(({k: v.tobytes() for k, v in found.arrays.items()}, found.others)), frame.val[0]

    usual = weights(SIZE)
    assert weights(72) == usual  # the test nodes, which validation does not see either
    assert weights(54)[0] == usual[0]  # the validation nodes too
    assert weights(72, inductive=False)[0] != weights(SIZE, inductive=False)[0]


@pytest.mark.filterwarnings("ignore:.* declined")
@pytest.mark.slow
def test_every_model_scores_unseen_nodes_with_its_kept_weights_or_declines():
    Path("short.toml").write_text(
        "[training]\nmax_epochs = 2\n[model.polynormer.settings]\nwarmup = 1"
    )
    models = [
        *builtin_modules(),
        f"{ROOT}/examples/uses_labels.py:LabelReuse",
        f"{ROOT}/examples/my_model.py:MyNet",
    ]
    frame = train(
        models, save("g", *tables()), suite="short.toml", inductive=True, keep_weights=True
    )
    assert set(frame.model[frame.state != "complete"]) == CANNOT and "failed" not in set(
        frame.state
    )
    assert "inductive (no validation or test node" in Path("out/tables/accuracy.md").read_text()
    for model in (model for model in models if model not in CANNOT):
        stored, again = (harness.predict("out", model, "g", x, split=0) for x in (None, "g"))
        np.testing.assert_allclose(
            probabilities(again), probabilities(stored), atol=1e-5, err_msg=model
        )


@pytest.mark.parametrize("encoding", ["llpe", "signnet", "heterpos"])
def test_a_learned_encoding_is_kept_with_its_backbone(encoding):
    train("mpformer", save("g", *tables()), encodings=encoding, inductive=True)
    stored, again = (
        harness.predict("out", "mpformer", "g", graph, encoding=encoding, split=0)
        for graph in (None, "g")
    )
    np.testing.assert_allclose(probabilities(again), probabilities(stored), atol=1e-5)


def test_a_new_graph_gets_the_old_encoding_of_its_columns(cli):
    nodes, edges = tables()
    train(["mlp", "link"], save("g", nodes, edges))
    shutil.rmtree("g")
    stored = probabilities(harness.predict("out", "mlp", "g", split=0))
    new = pd.DataFrame({"id": [100, 101], "income": [1e15, np.nan], "city": ["Quito", None]})
    some = pd.concat([nodes[nodes.city == "Oslo"], new]).drop(columns=["label", "day"])
    some = some.assign(name=some.id.map("n{}".format)).rename(columns=str.upper)
    found = probabilities(harness.predict("out", "mlp", "g", save("new", some, edges[:0])))
    np.testing.assert_allclose(found[:-2], stored[nodes.city == "Oslo"], atol=1e-6)
    assert np.isfinite(found).all()

    def predict(model, nodes, edges=edges):
        return cli(
            "predict",
            "out",
            "--model",
            model,
            "--dataset",
            "g",
            "--graph",
            save("new", nodes, edges),
        )

    assert_one_line_error(predict("mlp", nodes.assign(income=None)), "only 0 of 90")
    assert_one_line_error(predict("mlp", nodes.drop(columns="city")), "no column 'city'")
    assert_one_line_error(predict("mlp", nodes.assign(income=nodes.city)), "holds text")
    assert_one_line_error(predict("link", *tables(SIZE + 3)), "each node")
    assert_one_line_error(
        predict("link", nodes.assign(id=nodes.id + 100), edges + 100), "each node"
    )


def test_a_path_to_another_graph_is_not_taken_for_the_old_one(cli):
    nodes, edges = tables()
    train("mlp", save("g", nodes, edges))
    options = ["predict", "out", "--model", "mlp", "--dataset"]
    assert cli(*options, "./g").status == 0
    assert_one_line_error(
        cli(*options, save("later/g", nodes.assign(income=1.5), edges)), "--graph"
    )
    assert_one_line_error(cli(*options, "nowhere/g"), "no file or folder")


def test_a_folder_without_weights_gets_them_by_refitting(run):
    run("--models", "gcn", "--trials", 2, "--splits", 2)
    assert not Path("out/records/weights").exists()
    data = harness.load("synthetic-mixed")
    with pytest.warns(UserWarning, match="Refitting 2 of 2") as said:
        found = harness.predict("out", "gcn", "synthetic-mixed", data)
    assert len(said) == 1 and len(found) == data.num_nodes
    for split in (0, 1):
        again = harness.predict("out", "gcn", "synthetic-mixed", data, split=split)
        stored = harness.predict("out", split=split)
        np.testing.assert_allclose(probabilities(again), probabilities(stored), atol=1e-5)
    data.x = data.x[:, 1:]
    with pytest.raises(harness.InputError, match="31 feature columns"):
        harness.predict("out", "gcn", "synthetic-mixed", data)


def test_a_released_folder_gets_its_weights(cli):
    folder, graph = (
        shutil.copytree(FIXTURES / "revision-1", "released"),
        ROOT / "examples" / "graph",
    )
    options = ["predict", folder, "--model", "gcn", "--graph", graph, "--dataset"]
    assert_one_line_error(cli(*options, "graph"), "path of the files")
    assert cli(*options, graph).status == 0 and cli(*options, "graph").status == 0


def test_weights_that_would_run_code_are_not_loaded_and_changed_code_is_refused(cli):
    shutil.copy(ROOT / "examples" / "fast_model.py", "own.py")
    train("own.py:Smoothed", save("g", *tables()))
    options = ["predict", "out", "--dataset", "g", "--graph", "g", "--model"]
    assert_one_line_error(cli(*options, "Smoothed"), "--model own.py:Smoothed")
    Path("own.py").write_text(Path("own.py").read_text() + "EDITED = True")
    assert_one_line_error(cli(*options, "own.py:Smoothed"), "has changed")
    (path,) = Path("out/records/weights").iterdir()
    np.savez(path, header=np.array([print], dtype=object))
    assert load_weights(path) is None


@pytest.mark.slow
def test_the_fraud_example_goes_from_two_tables_to_next_weeks_scores(cli):
    made = runpy.run_path(str(FRAUD / "make_data.py"))
    _, columns, script = (FRAUD / "commands.sh").read_text().split('"')
    commands = (
        script.replace("$COLUMNS_ARE", columns).replace("\\\n", "").split("python -m harness")[1:]
    )
    assert len(commands) == 3
    for words in map(shlex.split, commands):
        assert (
            cli(
                *words,
                *(
                    ["--no-tracking", "--splits", 2, "--models", "mlp,sage"]
                    if words[0] == "run"
                    else []
                ),
            ).status
            == 0
        )
    assert set(scores("results/fraud").state) == {"complete"}
    assert (
        "temporal"
        in load_results(Path("results/fraud")).manifest.datasets["this-week"].split_scheme
    )
    new = pd.read_csv("scores.csv")[made["KNOWN"] :]
    flagged = new.p_fraud.nlargest(15).index
    assert len(new) == made["NEW"] and made["is_fraud"][flagged].mean() > 0.6
