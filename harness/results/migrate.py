"""All that is known of earlier releases. It only reads: their files stay as they are."""

from statistics import mode
from typing import Any

from harness.errors import ResultsError
from harness.study.protocol import STOPPING, Protocol

Stored = dict[str, Any]

# Since this format, a shared folder has had a list of the files that are ours.
FIRST_WITH_A_FILE_LIST = 4
_NOW_IN_THE_STUDY = ("reference", "sweeps", "published", "table")
_VARIANTS = [
    ("label_shares", "label_share", float),
    ("edge_noise", "edge_noise", float),
    ("budgets", "budget", int),
]
_SEARCHES = {
    "race": "TPE with early dropping",
    "staged": "the staged search",
    "joint": "the joint search with Optuna (Akiba et al. 2019)",
}
_GROWING = (
    "{} and then Optuna's TPE (Akiba et al. 2019), over {}, where trials may stop early and the "
    "winner may train on with 4-fold patience"
)
_SPACES = {
    "first": "the first release's spaces",
    "laptop": "laptop-sized spaces",
    "full": "the full spaces",
}
_STALLED = (
    "of its final fits stalled far below the others on validation, and started again from another "
    "seed"
)
_HAD_STARTS = (
    "Its search began with its winners on other graphs, which unmarked models did not have."
)
# With these settings, a model computes what it did before it had them.
_BEFORE_A_SETTING: dict[str, Stored] = {
    "sage": {"self_loops": False},
    "boosted-trees": {"extremes": False},
    "graphormer": {"neighbours": False, "far_penalty": 0.0},
    "random-walk": {"encoding.probes": 2**31},
}
# The revisions whose weights the next one can use, and whether they ignored edge weights in an
# input that now has them.
_IGNORED_EDGE_WEIGHTS = {
    **dict.fromkeys(["sage@1", "boosted-trees@1", "graphormer@1", "polyformer@1"], False),
    **dict.fromkeys(["transformer@1", "exphormer@1"], False),
    **dict.fromkeys(["boosted-trees@2", "column-trees@1", "polyformer@2"], False),
    **dict.fromkeys(["gt@2", "gps@2", "nagphormer@2", "laplacian@1", "llpe@1", "signnet@1"], True),
    **dict.fromkeys(["random-walk@1", "degree@1"], True),
}


def manifest(stored: Stored) -> Stored:
    """A retired search is known only by the words that a caption has for it."""
    return _before_format_5(stored) if stored["format"] < 5 else _of_format_5(stored)


def _of_format_5(stored: Stored) -> Stored:
    def protocol(old: Stored) -> Stored:
        starts = [name.rpartition("@")[0] for name in old.get("starts", [])]
        opening = "a covering design" if starts == [""] else "settings from other graphs"
        opening += f" (first those of {', '.join(starts)})" if any(starts) else ""
        words = _GROWING.format(opening, _SPACES[old.get("spaces", "laptop")])
        if (name := old.get("search", "growing-2")) != "growing-2":  # a folder that joined older
            words = name
        return {key: value for key, value in old.items() if key != "starts"} | {"search": words}

    for row in stored["rows"].values():
        row["stopping"] = {name: protocol(rule) for name, rule in row.get("stopping", {}).items()}
    return stored | {"study": protocol(stored["study"])}


def _before_format_5(stored: Stored) -> Stored:
    def protocol(old: Stored) -> Stored:
        search, spaces = old.get("search", "race"), old.get("spaces", "first")
        if stored["format"] < 3:  # there was one search then, and one set of spaces
            search, spaces = "race", "first"
        words = f"{_SEARCHES[search]} over {_SPACES[spaces]}"
        known = {key: value for key, value in old.items() if key in Protocol.model_fields}
        return known | {
            "search": words,
            "spaces": "full" if spaces == "full" else "laptop",
        }

    rules, rows, datasets = protocol(stored["protocol"]), stored["rows"], stored["datasets"]
    study = rules | {key: stored[key] for key in _NOW_IN_THE_STUDY if key in stored}
    study |= {"name": stored["suite"], "trials": mode(data["trials"] for data in datasets.values())}
    study["model"] = {row.get("backbone") or name: _in_suite(row) for name, row in rows.items()}
    variants = [data["variant"] for data in datasets.values() if data.get("variant")]
    for key, kind, number in _VARIANTS:
        study[key] = [number(each["amount"]) for each in variants if each["kind"] == kind]
    for row in rows.values():
        row["stopping"] = {name: protocol(rule) for name, rule in row.get("stopping", {}).items()}
        encoding = (row.get("encoding") or {}).get("name", "none")
        row["reads_edges"] = row["model"] != "mlp" or encoding not in ("none", "random")
    for data in datasets.values():
        data |= {"metric_identity": data["metric"], "inductive": rules.get("inductive", False)}
        data["constant_score"] = data.get("majority_score")
        # Labels were always classes, and edges always kept their direction.
        own = {"task": "classification", "directed": True} | (data.get("columns") or {})
        data["columns"] = {} if data["citation"] else own
    return stored | {"study": study}


def _in_suite(row: Stored) -> Stored:
    """All that was stored of it. Its pinned settings were not."""
    rules = {
        name: {key: rule[key] for key in STOPPING} for name, rule in row.get("stopping", {}).items()
    }
    said = {key: row[key] for key in ("only", "settings_from", "published_as") if key in row}
    return said | {"base": row["model"], "training_on": rules}


def cell(stored: Stored) -> Stored:
    """What a retired search did to a cell lives on as the cell's footnotes."""
    if stored["format"] == 5:
        return stored
    searches = stored.get("studies", [])
    stalled, still = (
        sum(len(search.get(key, [])) for search in searches) for key in ("stalled", "still_stalled")
    )
    notes = [_HAD_STARTS] if stored.get("starts") else []
    if stalled:
        notes.append(f"{stalled} {_STALLED}" + (f"; {still} stayed there." if still else "."))
    if any(search.get("shared_with") for search in searches):
        notes.append("It also tried the winning settings of its model's other rows in its run.")
    return stored | {"notes": notes}


def settings(model: str, encoding: str, stored: Stored, approximation: str | None) -> Stored:
    """A fit's settings, such that today's model computes what that fit did."""
    if model == "mpformer" and stored.get("encoding", "none") not in ("heterpos", "none"):
        raise ResultsError(
            f"mpformer no longer has its own encoding {stored['encoding']!r}, so that row cannot "
            "be trained or loaded again; name other models, or run it anew with --encodings"
        )
    before = _BEFORE_A_SETTING.get(model, {}) | _BEFORE_A_SETTING.get(encoding, {})
    was_in_blocks = stored.get("attention") == "auto" and "blocks" in (approximation or "")
    return before | stored | ({"attention": "blocks"} if was_in_blocks else {})


def identity(stored: str, uses_edge_weights: bool) -> str:
    """The identity of the latest code that can use the weights of a built-in plug-in."""
    if stored not in _IGNORED_EDGE_WEIGHTS or (_IGNORED_EDGE_WEIGHTS[stored] and uses_edge_weights):
        return stored
    name, revision = stored.split("@")
    return identity(f"{name}@{int(revision) + 1}", uses_edge_weights)
