"""The built-in datasets and where their files come from. Cheap to import, for `list`."""

from dataclasses import dataclass, replace
from typing import Any

GEOM_GCN = "graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f"
GEOM_GCN_FIXED = "graphdml-uiuc-jlu/geom-gcn/1124af17444d7fd09686504ec46caa3f39f4f632"
PLATONOV = "yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318"
LIM = "CUAI/Non-Homophily-Benchmarks/af14a88470d30b1dadd3803d911dfc1064bcf172"
MUSAE = "benedekrozemberczki/MUSAE/5f901232957b6c9985d750aac48cda39a4b24285"
COUNTY_FILES = "000Justin000/gnn-residual-correlation/03608b39b0da2c64293ba685213585de4ff8291f"
MLGNC = "Tianqi-py/MLGNC/e7f609fbc226cff5d4ec2a8eed114a4c2177b51f"
# We have no SHA-256 of these files, so their git blob ids pin them.
BLOB_IDS = {
    f"{PLATONOV}/data/roman_empire.npz": "1f9bae5e95b28e529015269e98acb237b65d8d3b",
    f"{PLATONOV}/data/amazon_ratings.npz": "29647a8b0ff0ef856d73d683a8c3595bd5efbd38",
    f"{PLATONOV}/data/questions.npz": "4c7cb65057dbc9771af00fdfdee64a41b3875079",
}

CITATIONS = "Sen et al. 2008; Yang et al. 2016; splits by Pei et al. 2020"
WEBKB = "CMU WebKB project; prepared by Pei et al. 2020"
ACTOR = "Tang et al. 2009; prepared by Pei et al. 2020"
WIKIPEDIA = "Rozemberczki et al. 2021; prepared by Pei et al. 2020"
FILTERED = "Rozemberczki et al. 2021; filtered by Platonov et al. 2023"
CRITICAL_LOOK = "Platonov et al. 2023"
FACEBOOK100 = "Traud et al. 2012; prepared by Lim et al. 2021"
TWITCH = "Rozemberczki et al. 2021; prepared by Lim et al. 2021"
COUNTIES = "Jia and Benson 2020"
PEOPLE = "de-identified records of people, whose recorded gender the task infers"
COPIED = "its upstream file holds the features and labels of Texas"
SYNTHETIC = "synthetic: a contextual block model"
STRUCTURE = "synthetic: a block model whose features are noise"
PARTNERS = "synthetic: pairs of nodes, in which the partner's features decide the label"
RING = "synthetic: a ring on which the hop of a token decides the label"


@dataclass(frozen=True)
class CatalogEntry:
    format: str  # names its reader
    stem: str
    nodes: int
    edges: int | None
    credit: str
    commit: str = GEOM_GCN
    metric: str = "accuracy"
    stored_once: bool = False
    homophily: float = 0.0
    caveat: str = ""
    task: str = "classification"
    scheme: str = "50/25/25"  # if it has no published splits; these are Lim et al.'s shares

    @property
    def synthetic(self) -> bool:
        return self.format in ("block-model", "ring", "communities", "partners")


def _platonov(stem: str, nodes: int, edges: int, metric: str = "accuracy") -> CatalogEntry:
    return CatalogEntry(
        "npz", stem, nodes, edges, CRITICAL_LOOK, PLATONOV, metric, stored_once=True
    )


def _facebook100(stem: str, nodes: int, edges: int) -> CatalogEntry:
    return CatalogEntry("facebook100", stem, nodes, edges, FACEBOOK100, LIM, caveat=PEOPLE)


def _twitch(stem: str, nodes: int, edges: int) -> CatalogEntry:
    return CatalogEntry("twitch", stem, nodes, edges, TWITCH, LIM, "roc_auc")


def _amounts(*described: Any) -> CatalogEntry:
    """Describe a regression graph, with the shares of Jia and Benson's unpublished splits."""
    return replace(CatalogEntry(*described), metric="r2", task="regression", scheme="60/20/20")


def _synthetic(homophily: float) -> CatalogEntry:
    return CatalogEntry("block-model", "", 300, None, SYNTHETIC, homophily=homophily)


CATALOG = {
    "cora": CatalogEntry("planetoid", "cora", 2708, 5278, CITATIONS),
    "citeseer": CatalogEntry("planetoid", "citeseer", 3327, 4552, CITATIONS),
    "cornell": CatalogEntry("geom-gcn", "cornell", 183, 277, WEBKB, caveat=COPIED),
    "texas": CatalogEntry("geom-gcn", "texas", 183, 279, WEBKB),
    "wisconsin": CatalogEntry("geom-gcn", "wisconsin", 251, 450, WEBKB),
    "actor": CatalogEntry("geom-gcn", "film", 7600, 26659, ACTOR),
    "chameleon": CatalogEntry("npz", "chameleon_directed", 2277, 31371, WIKIPEDIA, PLATONOV),
    "squirrel": CatalogEntry("npz", "squirrel_directed", 5201, 198353, WIKIPEDIA, PLATONOV),
    "cornell-fixed": CatalogEntry("geom-gcn", "cornell", 183, 277, WEBKB, GEOM_GCN_FIXED),
    "chameleon-filtered": CatalogEntry(
        "npz", "chameleon_filtered_directed", 890, 8854, FILTERED, PLATONOV
    ),
    "squirrel-filtered": CatalogEntry(
        "npz", "squirrel_filtered_directed", 2223, 46998, FILTERED, PLATONOV
    ),
    "minesweeper": _platonov("minesweeper", 10000, 39402, "roc_auc"),
    "tolokers": _platonov("tolokers", 11758, 519000, "roc_auc"),
    "roman-empire": _platonov("roman_empire", 22662, 32927),
    "amazon-ratings": _platonov("amazon_ratings", 24492, 93050),
    "questions": _platonov("questions", 48921, 153540, "roc_auc"),
    "amherst41": _facebook100("Amherst41", 2235, 90954),
    "johnshopkins55": _facebook100("Johns Hopkins55", 5180, 186586),
    "cornell5": _facebook100("Cornell5", 18660, 790777),
    "twitch-de": _twitch("DE", 9498, 153138),
    "twitch-engb": _twitch("ENGB", 7126, 35324),
    "twitch-es": _twitch("ES", 4648, 59382),
    "twitch-fr": _twitch("FR", 6549, 112666),
    "facebook-pages": CatalogEntry(
        "pages", "facebook", 22470, 170823, "Rozemberczki et al. 2021", MUSAE
    ),
    "county-election": _amounts("counties", "margin", 3234, 9483, COUNTIES, COUNTY_FILES),
    "county-unemployment": _amounts(
        "counties", "Unemployment_rate_2012", 3234, 9483, COUNTIES, COUNTY_FILES
    ),
    "twitch-ptbr-views": _amounts("views", "PTBR", 1912, 31299, "Rozemberczki et al. 2021", MUSAE),
    "pcg": CatalogEntry(
        "pcg",
        "pcg_removed_isolated_nodes",
        3233,
        37351,
        "Zhao et al. 2023",
        MLGNC,
        "average_precision",
        task="multi-label",
    ),
    "synthetic-heterophilous": _synthetic(0.05),
    "synthetic-mixed": _synthetic(0.4),
    "synthetic-homophilous": _synthetic(0.85),
    "synthetic-hops": CatalogEntry("ring", "", 2500, 2500, RING),
    "synthetic-pairs": CatalogEntry("partners", "", 600, 300, PARTNERS),
    "synthetic-structure": CatalogEntry("communities", "", 900, None, STRUCTURE, homophily=0.9),
}
