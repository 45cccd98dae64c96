"""The flags of `report` that stand for a suite's table options."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from harness.errors import unknown

if TYPE_CHECKING:
    from harness.results.read import Results


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the main table").add_argument
    add("--caption", metavar="TEXT")
    add("--caption-latex", metavar="LATEX", help="a caption that is not escaped")
    add("--label", metavar="L", help="default: tab:accuracy")
    add(
        "--name", dest="names", type=_pair, action="append", metavar="ID=TEXT", help="what to print"
    )
    add("--name-latex", dest="names_latex", type=_pair, action="append", metavar="ID=LATEX")
    add("--no-cite", dest="cite", action="store_const", const=False, help="leave out \\cite")
    add("--order", type=comma_list, metavar="a,b", help="models and datasets to put first")
    add("--group", dest="groups", type=_pair, action="append", metavar="HEADING=a,b")
    add("--headings", action="store_const", const=True, help="name each group of rows")
    add("--decimals", type=int, metavar="N", help="default: 2")
    add("--against", metavar="ENCODING", help="what encodings are paired with; default: none")
    kinds = "none, or any of ties, approximations, datasets, sources, protocol and other"
    add("--footnotes", type=comma_list, metavar="a,b", help=kinds)


def with_table_options(results: "Results", flags: argparse.Namespace) -> "Results":
    from harness.table_options import TableOptions

    manifest, kept = results.manifest, results.manifest.table
    given = {key: v for key in TableOptions.model_fields if (v := getattr(flags, key)) is not None}
    given |= {key: dict(given[key]) for key in given.keys() & {"names", "names_latex"}}
    if "groups" in given:
        given["groups"] = {heading: comma_list(rows) for heading, rows in given["groups"]}
    if given.get("footnotes") == ["none"]:
        given["footnotes"] = []
    TableOptions().updated(given).require_known({*manifest.rows, *manifest.datasets})
    given |= {
        key: getattr(kept, key) | given[key] for key in given.keys() & {"names", "names_latex"}
    }
    encodings = {row.encoding.name for row in manifest.rows.values() if row.encoding}
    if "against" in given and given["against"] not in encodings:
        raise unknown("encoding", given["against"], encodings, " in these results")
    if "caption" in given:
        given.setdefault("caption_latex", "")
    return replace(results, manifest=manifest.model_copy(update={"table": kept.updated(given)}))


def comma_list(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _pair(text: str) -> list[str]:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"{text!r} has no =, as gcn=GCN has")
    return text.split("=", 1)
