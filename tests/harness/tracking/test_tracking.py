import os
import shutil
import signal
import socket
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
import pandas as pd
import psutil
import pytest
import requests

from harness.results.read import load_results
from harness.results.records import Fit
from harness.tracking.mlflow_store import experiment_id, uri
from harness.tracking.runs import runs_of, thinned
from harness.tracking.tracker import ENVIRONMENT
from harness.tracking.ui import bring_up_to_date
from tests.browser import chromium, click, find, needs_chromium, wait
from tests.helpers import (
    FIXTURES,
    TINY,
    WITHOUT_FIGURES,
    assert_one_line_error,
    finish,
    scores,
    start,
)
from tests.own_graphs import noise, save

pytestmark = pytest.mark.slow

os.environ.update(ENVIRONMENT)
# Whether the element is what a click near its left edge would hit.
IS_IN_VIEW = """const box = arguments[0].getBoundingClientRect();
return arguments[0].contains(document.elementFromPoint(box.left + 20, box.top + box.height / 2))"""
IS_WHOLE = """const text = document.createRange(); text.selectNodeContents(arguments[0]);
const cell = arguments[0].closest("[col-id]").getBoundingClientRect();
return text.getBoundingClientRect().right <= cell.right"""
EDGES = "const box = arguments[0].getBoundingClientRect(); return [box.left, box.right]"
WAITING = """
import pathlib, time
from harness.baselines.mlp import MLP

class Failing(MLP):
    def forward(self, nodes):
        raise RuntimeError("no")

class Waiting(MLP):
    def forward(self, nodes):
        while self.graph.num_nodes > 100 and not pathlib.Path("go").exists():
            time.sleep(0.1)
        return super().forward(nodes)
"""


def run_in(folder):
    return finish(start("-m", "harness", "run", "--suite", TINY, "--jobs", 1, "--out", folder))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original") / "out"
    assert "warning" not in run_in(folder)
    # Moved at once, so that no test can pass by reading the first location.
    return folder.rename(folder.with_name("kept"))


@pytest.fixture
def moved(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved 100% #é")


@pytest.fixture
def resume(cli, moved):
    return lambda: cli("run", "--suite", TINY, "--out", moved).err


def client(folder):
    from mlflow import MlflowClient

    return MlflowClient(uri(folder / "mlflow.db"))


def runs(folder, search):
    return client(folder).search_runs(["1"], search)


def test_each_cell_is_a_parent_run_with_a_child_for_each_splits_winner(original):
    assert len(runs(original, "tags.kind = 'result'")) == 2
    (parent,) = runs(original, "tags.kind = 'result' and tags.model = 'gcn'")
    fits = scores(original).query("model == 'gcn'")
    assert parent.data.metrics["test_mean"] == pytest.approx(fits.test.mean())
    assert parent.data.metrics["test_std"] == pytest.approx(fits.test.std())
    assert {"lr", "width", "seed"} <= set(parent.data.params)
    assert parent.data.tags["data_hash"] and parent.data.tags["version.torch"]
    children = f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
    assert len(runs(original, children)) == 3
    (final,) = runs(original, f"{children} and params.split = '0'")
    curve = client(original).get_metric_history(final.info.run_id, "curve/val")
    assert len(curve) == fits.epochs.iloc[0]
    assert max(point.value for point in curve) == pytest.approx(fits.val.iloc[0])
    assert final.info.end_time - final.info.start_time == round(
        1000 * final.data.metrics["seconds"]
    )
    tried = client(original).get_metric_history(final.info.run_id, "curve/val_by_trial")
    assert len(tried) == 3 and float(final.data.params["lr"]) > 0
    rates = [float(run.data.params["lr"]) for run in runs(original, children)]
    assert parent.data.params["lr"].startswith(f"{sorted(rates)[1]:g}")


def test_a_shared_search_has_a_child_for_each_trial_and_an_encoding_is_named(run):
    run("--models", "mpformer", "--encodings", "degree", "--selection", "shared")
    results = load_results(Path("out"))
    parent, children = runs_of(results.manifest, results.complete()[0])
    assert (parent.parameters["model"], parent.parameters["encoding"]) == ("mpformer", "degree")
    trials = [child for child in children if child.tags["kind"] == "trial"]
    (winner,) = (trial for trial in trials if trial.tags["winner"] == "True")
    assert len(trials) == 3 and winner.name.endswith("(winner)")
    assert f"{winner.parameters['lr']:g}" == parent.parameters["lr"]


def test_a_copied_cell_is_one_run_with_its_mean(original, cli):
    cli("report", original, "--share", "shared")
    cli("run", "--from", "shared", "--models", "gcn", "--out", "new")
    folder = Path("new").resolve()
    (copied,) = runs(folder, "tags.origin = 'copied'")
    model = copied.data.tags["model"]
    theirs = scores(original).query("model == @model")
    assert copied.data.metrics["test_mean"] == pytest.approx(theirs.test.mean())
    assert len(runs(folder, f"tags.model = '{model}'")) == 1
    assert len(runs(folder, "tags.model = 'gcn' and tags.kind = 'final'")) == len(theirs)


def test_a_cell_that_the_tables_no_longer_count_leaves_the_store(cli, moved, monkeypatch):
    monkeypatch.delenv("DO_NOT_TRACK")
    cli("run", "--suite", TINY, "--models", "mlp", "--trials", 1, "--out", moved)
    assert [run.data.tags["model"] for run in runs(moved, "tags.kind = 'result'")] == ["mlp"]
    assert "DO_NOT_TRACK" not in os.environ


def test_a_thinned_curve_holds_the_kept_epoch():
    curve = list(range(1, 451))
    for kept in (1, 222, 223):
        points = thinned(Fit(split=0, seed=0, epochs=450, best_epoch=kept, curves={"val": curve}))
        assert points["val"][kept] == kept and len(points["val"]) <= 101


@pytest.mark.parametrize("fault", ["deleted", "corrupt", "truncated", "other schema", "locked"])
def test_a_faulty_store_is_reported_and_rebuilt(original, moved, resume, fault):
    store = moved / "mlflow.db"
    if fault == "deleted":
        store.unlink()
    elif fault == "corrupt":
        store.write_bytes(b"not a database" * 1000)
    elif fault == "truncated":
        os.truncate(store, store.stat().st_size // 2)
    elif fault == "other schema":
        with closing(sqlite3.connect(store)) as database, database:
            database.execute("UPDATE alembic_version SET version_num = 'later'")
    if fault == "locked":
        with closing(sqlite3.connect(store)) as holder:
            holder.execute("BEGIN EXCLUSIVE")
            assert "database is locked. No result is lost" in resume()
    else:
        assert "rebuilding it from the records" in resume()
    pd.testing.assert_frame_equal(scores(moved), scores(original))
    assert len(runs(moved, "")) == len(runs(original, ""))


def test_a_folder_moved_while_python_lives_gets_its_artifacts(cli, moved):
    cli("run", "--suite", TINY, "--out", moved)
    again = moved.rename(moved.with_name("again"))
    assert "warning" not in cli("run", "--suite", TINY, "--out", again, "--trials", 1).err
    (logged,) = again.glob("artifacts/*/artifacts/results.csv")
    assert not moved.exists() and logged.read_text() == (again / "results.csv").read_text()


@contextmanager
def served(folder, port=0):
    process = start("-m", "harness", "ui", folder, "--port", port)
    link = process.stdout.readline().strip()
    assert link.startswith("http://127.0.0.1:"), finish(process)
    family = psutil.Process(process.pid).children(recursive=True)
    try:
        listening = [c for p in family for c in p.net_connections() if c.status == "LISTEN"]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        yield link
    finally:
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in finish(process)
    assert not [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def get(link, route, **parameters):
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        return session.get(link.partition("#")[0] + route, params=parameters, timeout=60)


def test_a_moved_folder_resumes_with_no_new_run(original, moved, resume):
    assert "0 fits computed" in resume()
    assert len(runs(moved, "")) == len(runs(original, ""))


@needs_chromium
def test_a_browser_shows_every_cell_of_a_large_store_and_opens_its_fits(cli, moved):
    cli("run", "--suite", TINY, "--models", "link,sgc", "--trials", 3, "--out", moved)
    for number in range(100):  # newer than every cell, so that they would fill the first page
        client(moved).create_run("1", tags={"kind": "trial"}, run_name=f"filler {number}")
    assert len(runs(moved, "")) > 100
    fits = pd.read_csv(moved / "results.csv").groupby("model").test
    cells = fits.agg(["mean", "std"]).sort_values("mean", ascending=False)
    again = moved.rename(moved.with_name("moved again"))
    with served(again) as link, chromium() as browser:
        (tables,) = runs(again, "tags.kind = 'tables'")
        answer = get(link, "get-artifact", run_uuid=tables.info.run_id, path="tables/accuracy.tex")
        assert answer.content == (again / "tables" / "accuracy.tex").read_bytes()

        def shows_every_score():
            for model, (mean, std) in cells.iterrows():
                link_of_row = f"//a[.='{model} on synthetic-mixed']/ancestor::div[@row-index]"
                place = int(find(browser, link_of_row).get_attribute("row-index"))
                assert cells["mean"].iloc[place] == pytest.approx(mean)  # ties come in any order
                row = f"//div[@row-index='{place}']"
                for name, value in (("test_mean", mean), ("test_std", std)):
                    shown = find(browser, f"{row}/div[contains(@col-id, '{name}')]")
                    assert float(shown.get_attribute("textContent")) == pytest.approx(value)
                    assert browser.execute_script(IS_IN_VIEW, shown)

        browser.get(link)
        shows_every_score()
        browser.refresh()
        shows_every_score()
        click(browser, "//a[starts-with(., 'gcn on')]")
        find(browser, "//a[contains(., 'final, split 0')]")
        browser.back()
        shows_every_score()

        click(browser, "//a[.='tables']")
        click(browser, "//*[@role='tab'][contains(., 'Artifacts')]")
        for name in ("tables", "accuracy.md"):
            click(browser, f"//*[@data-testid='artifact-tree-node'][contains(., '{name}')]")
        find(browser, f"//*[starts-with(text(), '{cells['mean'].iloc[0]:.2f} ±')]")

        browser.get(link)
        search = find(browser, "//input[@data-testid='search-box']")
        search.send_keys(" and params.model = 'gcn'\n")
        wait(browser, lambda: not browser.find_elements("xpath", "//div[@row-index='1']"))
        click(browser, "//a[starts-with(., 'gcn on')]")
        click(browser, "//a[contains(., 'final, split 0')]")
        find(browser, "//*[.='weight_decay']")
        click(browser, "//a[contains(., 'curve/val_loss')]")
        assert find(browser, "//*[@class='js-line']").get_attribute("d").count("L") >= 2


@needs_chromium
def test_the_breadcrumb_leads_to_the_runs_and_another_folder_forgets_the_filter(cli, moved):
    cli("run", "--suite", TINY, "--models", "sgc", "--trials", 1, "--out", "second-folder")
    with chromium() as browser:
        with served(moved) as link:
            browser.get(link)
            click(browser, "//a[starts-with(., 'gcn on')]")
            click(browser, "//a[.='harness'][contains(@href, '/experiments/1')]")
            search = find(browser, "//input[@data-testid='search-box']")
            find(browser, "//a[starts-with(., 'mlp on')]")
            search.send_keys(" and params.model = 'gcn'\n")
            wait(browser, lambda: not browser.find_elements("xpath", "//div[@row-index='1']"))
        browser.get("about:blank")
        with served(Path("second-folder"), urlparse(link).port) as link:
            browser.get(link)
            find(browser, "//a[starts-with(., 'sgc on')]")
            find(browser, "//body//*[contains(text(), 'second-folder')]")


@needs_chromium
def test_the_first_view_has_whole_names_the_metric_and_the_lowest_error_first(cli):
    random = np.random.default_rng(0)
    x = noise(random, 80, 2)
    graph = save("a-graph-with-a-rather-long-name", x | {"label": x["f0"] + x["f1"] + 0.5})
    Path("nets.py").write_text(WAITING)
    models = "mlp,link,correct-and-smooth,nets.py:Failing"
    options = ["--models", models, "--datasets", graph, "--metric", "mae", "--trials", 2]
    cli("run", "--suite", TINY, *options, "--splits", 1, "--jobs", 1, "--out", "out")
    states = {
        x.data.tags["model"]: x.info.status for x in runs(Path("out"), "tags.kind = 'result'")
    }
    assert (states["correct-and-smooth"], states["Failing"]) == ("KILLED", "FAILED")
    best = scores().set_index("model").test.idxmin()
    with served(Path("out")) as link, chromium() as browser:
        browser.get(link)
        name = find(browser, f"//div[@row-index='0']//a[starts-with(., '{best} on')]")
        longest = find(browser, "//a[starts-with(., 'correct-and-smooth on')]")
        assert browser.execute_script(IS_WHOLE, longest)
        for column, text in (("metric", "mae"), ("state", "declined"), ("state", "failed")):
            cell = find(browser, f"//div[contains(@col-id, '{column}')][contains(., '{text}')]")
            assert browser.execute_script(IS_IN_VIEW, cell)
        name.click()
        click(browser, "//a[contains(., 'final, split 0')]")
        find(browser, "//th[.='lr']")


def test_ui_serves_a_live_run_with_its_failed_cells_and_its_encodings(tmp_path):
    (tmp_path / "nets.py").write_text(WAITING)
    models = f"mlp,{tmp_path}/nets.py:Failing,{tmp_path}/nets.py:Waiting"
    options = ["--models", models, "--encodings", "degree", "--trials", 1, "--jobs", 1]
    out = tmp_path / "out"
    process = start(*WITHOUT_FIGURES, "run", "--suite", TINY, *options, "--out", out, cwd=tmp_path)

    def states(link):
        query = {
            "experiment_ids": ["1"],
            "filter": "params.encoding = 'degree' and tags.kind = 'result'",
        }
        address = link.partition("#")[0] + "api/2.0/mlflow/runs/search"
        with requests.Session() as session:
            session.trust_env = False  # no proxy
            found = session.post(address, json=query, timeout=60).json().get("runs", [])
        return {run["info"]["run_name"].partition("+")[0]: run["info"]["status"] for run in found}

    try:
        while not (experiment_id(out) and len(runs(out, "tags.content LIKE '%'")) == 2):
            assert process.poll() is None, finish(process)
            time.sleep(0.5)
        with served(out) as link:
            assert states(link) == {"mlp": "FINISHED", "Failing": "FAILED"}
            (tmp_path / "go").touch()
            finish(process, status=1)
            assert states(link)["Waiting"] == "FINISHED"
    finally:
        process.kill()


@needs_chromium
def test_the_report_page_shows_its_figures_with_no_other_file(original, tmp_path):
    page = Path(shutil.copy(original / "report.html", tmp_path))
    with chromium() as browser:
        browser.get(page.as_uri())
        widths = browser.execute_script("return [...document.images].map(x => x.naturalWidth)")
        assert len(widths) == len(list(original.glob("figures/*.png"))) and min(widths) > 100
        assert "±" in find(browser, "//td/b").text


@needs_chromium
def test_the_report_page_opens_with_its_verdict_and_reads_on_a_phone(original):
    with chromium() as browser:
        phone = {"width": 300, "height": 844, "deviceScaleFactor": 3, "mobile": True}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        browser.get((original / "report.html").as_uri())

        def each(selector, value):
            query = f"[...document.querySelectorAll('{selector}')].map(x => {value})"
            return browser.execute_script(f"return {query}")

        headings = each("h2", "x.textContent")
        assert headings[:2] == ["Every split", "Scores"] and len(set(headings)) == len(headings)
        assert 1 <= len(each("h1 + ul li", "1")) <= 3
        assert each("html", "x.scrollWidth") == [300]
        assert min(each("img", "x.width / x.naturalWidth")) > 0.59
        table = find(browser, "//div[contains(@class, 'wide')][.//th[.='Set-up']]")
        browser.execute_script(
            "arguments[0].scrollIntoView(); arguments[0].scrollLeft = 130", table
        )
        name, *figures = table.find_elements("xpath", ".//tr[td[.='GCN']]/td")
        left, right = browser.execute_script(EDGES, name)
        assert table.get_property("scrollLeft") > 0 and 0 <= left < 20
        for start_of_cell, end in (browser.execute_script(EDGES, x) for x in figures):
            assert end <= right + 1 or start_of_cell >= right - 1  # none is half hidden
        assert {"references.bib", "cost.tex", "scores.pdf"} <= set(each("a", "x.download"))
        assert set(each("a", "x.protocol")) == {"data:"}


def test_a_folder_of_format_1_gets_a_store_for_the_ui(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1", tmp_path / "released")
    assert bring_up_to_date(folder, pytest.fail) == "1"
    (run,) = runs(folder, "tags.kind = 'result' and tags.model = 'gcn'")
    assert "test_mean" in run.data.metrics


def test_a_taken_port_is_named(cli):
    folder = shutil.copytree(FIXTURES / "format-1", Path("released"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_one_line_error(cli("ui", folder, "--port", taken.getsockname()[1]), "--port")
