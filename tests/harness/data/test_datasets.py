import hashlib
import socket
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from harness import InputError
from harness.data import audit, download
from harness.data.catalog import BLOB_IDS, CATALOG, PLATONOV
from harness.data.load import load_dataset

# Nodes, features, edges, edge homophily, and the sizes of the first split.
FIGURES = {
    "cora": (2708, 1433, 5278, 0.810, (1192, 796, 497)),
    "citeseer": (3327, 3703, 4552, 0.736, None),
    "cornell": (183, 1703, 277, 0.296, (87, 59, 37)),
    "texas": (183, 1703, 279, 0.061, (87, 59, 37)),
    "wisconsin": (251, 1703, 450, 0.178, (120, 80, 51)),
    "actor": (7600, 932, 26659, 0.217, (3648, 2432, 1520)),
    "chameleon": (2277, 2325, 31371, 0.230, (1092, 729, 456)),
    "squirrel": (5201, 2089, 198353, 0.222, (2496, 1664, 1041)),
    "cornell-fixed": (183, 1703, 277, 0.123, (87, 59, 37)),
    "chameleon-filtered": (890, 2325, 8854, 0.236, None),
    "squirrel-filtered": (2223, 2089, 46998, 0.207, None),
    "minesweeper": (10000, 7, 39402, 0.683, (5000, 2500, 2500)),
    "tolokers": (11758, 10, 519000, 0.595, (5879, 2939, 2940)),
    "amherst41": (2235, 1193, 90954, 0.531, None),
    "johnshopkins55": (5180, 2406, 186586, 0.549, None),
    "cornell5": (18660, 4735, 790777, 0.546, None),
    "twitch-de": (9498, 2514, 153138, 0.632, (4749, 2374, 2375)),
    "twitch-engb": (7126, 2545, 35324, 0.556, None),
    "twitch-es": (4648, 2148, 59382, 0.580, None),
    "twitch-fr": (6549, 2275, 112666, 0.559, None),
    "facebook-pages": (22470, 4714, 170823, 0.885, None),
}
UNLABELLED = {"citeseer": 15, "amherst41": 203, "johnshopkins55": 418, "cornell5": 1838}
PATH, CONTENT = "owner/repo/commit/file.txt", b"0123456789" * 100


@pytest.mark.parametrize("name", FIGURES)
def test_each_real_dataset_loads_with_its_known_figures(real, name):
    data = real(name)
    nodes, features, edges, homophily, sizes = FIGURES[name]
    assert (*data.features.shape, data.num_edges) == (nodes, features, edges)
    assert len(data.splits) == (5 if name == "twitch-de" else 10)
    assert (data.labels < 0).sum() == UNLABELLED.get(name, 0)
    # The known figure counts Citeseer's unlabelled nodes as class 0.
    labelled = replace(data, labels=data.labels.clip(0)) if name == "citeseer" else data
    assert audit.edge_homophily(labelled) == pytest.approx(homophily, abs=5e-4)
    assert sizes in (None, tuple(map(len, data.splits[0])))
    for split in data.splits:
        members = np.concatenate(split)
        assert len(set(members)) == len(members) and (data.labels[members] >= 0).all()
    assert (data.metric == "roc_auc") == name.startswith(("minesweeper", "tolokers", "twitch"))


def test_the_synthetic_graphs_run_from_heterophilous_to_homophilous():
    kinds = ("heterophilous", "mixed", "homophilous")
    found = [audit.edge_homophily(load_dataset(f"synthetic-{kind}")) for kind in kinds]
    assert found == pytest.approx([0.05, 0.4, 0.85], abs=0.04)


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "_checksums", lambda: {PATH: hashlib.sha256(CONTENT).hexdigest()})
    monkeypatch.setattr(download._download.retry, "sleep", lambda seconds: None)
    return tmp_path / "cache" / PATH


@pytest.fixture
def answers(cache, monkeypatch):
    """A mirror on loopback that gives the listed (status, body) answers in turn."""
    queue = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = queue.pop(0) if self.path == f"/{PATH}" else (404, b"")
            self.send_response(status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HARNESS_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        yield queue
        server.shutdown()


def test_a_download_is_retried_and_then_cached(answers):
    answers += [(503, CONTENT), (200, CONTENT[:300]), (200, CONTENT)]
    assert download.fetch(PATH) == download.fetch(PATH) == CONTENT
    assert answers == []


def test_a_corrupt_download_is_never_used_or_kept(answers, cache):
    answers += [(200, CONTENT[::-1])] * 3
    with pytest.raises(InputError, match="checksum"):
        download.fetch(PATH)
    assert not cache.exists()


def test_a_corrupt_cached_file_is_replaced(answers, cache):
    cache.parent.mkdir(parents=True)
    cache.write_bytes(CONTENT[:10])
    answers.append((200, CONTENT))
    assert download.fetch(PATH) == cache.read_bytes() == CONTENT


def test_without_a_network_both_ways_out_are_named(cache, monkeypatch):
    monkeypatch.delenv("HARNESS_MIRROR", raising=False)
    with socket.socket() as silent:  # ours, and not listening
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(InputError, match=r"cannot reach .* HARNESS_MIRROR .* --suite demo"):
            download.fetch(PATH)


def test_a_graph_pinned_by_its_blob_id_loads_from_a_stand_in(cache, monkeypatch, tmp_path):
    file = f"{PLATONOV}/data/roman_empire.npz"
    (path := tmp_path / "mirror" / file).parent.mkdir(parents=True)
    masks = {f"{part}_masks": np.ones((1, 2), bool) for part in ("train", "val", "test")}
    np.savez(path, node_features=np.eye(2), node_labels=[0, 1], edges=[[0, 1]], **masks)
    monkeypatch.setenv("HARNESS_MIRROR", str(tmp_path / "mirror"))
    with pytest.raises(InputError, match="fails its checksum"):
        load_dataset("roman-empire")
    blob_id = subprocess.check_output(["git", "hash-object", path], text=True).strip()
    monkeypatch.setitem(BLOB_IDS, file, blob_id)
    with pytest.raises(InputError, match="2 nodes and 1 edges, not 22662 and 32927"):
        load_dataset("roman-empire")
    monkeypatch.setitem(CATALOG, "roman-empire", replace(CATALOG["roman-empire"], nodes=2, edges=1))
    assert not load_dataset("roman-empire").directed
