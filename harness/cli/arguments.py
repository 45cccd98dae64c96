"""The command line's arguments. Heavy imports wait until a command needs them."""

import argparse
import re
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from harness.cli import commands
from harness.cli.table_flags import add_table_options, comma_list

BAD_INPUT = 2


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"error: {message}; see `{self.prog} --help`\n")


def _seconds(text: str) -> float:
    found = re.fullmatch(r"(?:([\d.]+)h)?(?:([\d.]+)m(?:in)?)?(?:([\d.]+)s)?", text.lower())
    with suppress(ValueError):
        parts = zip(found.groups() if found else (), (3600, 60, 1), strict=True)
        if seconds := sum(float(number or 0) * unit for number, unit in parts):
            return seconds
    raise argparse.ArgumentTypeError(f"{text!r} is not a time with a unit, as in 90s, 30m or 2h")


def build_parser() -> Parser:
    parser = Parser(prog="python -m harness", description="A fair node-classification benchmark.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: commands.Command, folder: bool = False) -> Parser:
        subparser = subparsers.add_parser(name, help=action.__doc__, description=action.__doc__)
        subparser.set_defaults(action=action)
        if folder:
            subparser.add_argument("folder", type=Path, metavar="DIR", help="a results folder")
        return subparser

    def reading_graphs(subparser: Parser) -> Parser:
        add = subparser.add_argument_group("the columns of your own graph").add_argument
        add("--id-column", metavar="C", help="default: id")
        add("--label-column", metavar="C", help="default: label or class")
        add("--ignore-columns", type=comma_list, metavar="a,b", help="those that are no features")
        add("--categorical-columns", type=comma_list, metavar="a,b", help="codes, not quantities")
        add("--split-column", metavar="C", help="holds train, val and test")
        add("--time-column", metavar="C", help="each node's date or time, for temporal splits")
        add("--source-column", metavar="C", help="of the edges; default: source")
        add("--target-column", metavar="C", help="of the edges; default: target")
        add("--weight-column", metavar="C", help="of the edges; default: weight")
        add("--unlabelled", type=comma_list, metavar="a,b", help="the labels that are no class")
        add("--positive-class", metavar="CLASS", help="for average precision; default: the rarer")
        return subparser

    add = reading_graphs(command("run", commands.run)).add_argument
    add("--suite", metavar="NAME|FILE.toml", help="default: demo")
    add("--from", dest="from_results", type=Path, metavar="DIR", help="repeat or join its results")
    add(
        "--models", type=comma_list, metavar="a,b", help="names, all, FILE.py:Class or module:Class"
    )
    add("--encodings", type=comma_list, metavar="a,b", help="likewise; each model gets each")
    add("--datasets", type=comma_list, metavar="a,b", help="names, paths or FILE.py:function")
    add("--trials", type=int, metavar="N", help="trials for each model; 1 runs its defaults only")
    add("--splits", type=int, metavar="N", help="use the first N splits")
    add("--selection", choices=["per-split", "shared"], help="tune each split alone, or all as one")
    add("--repeats", type=int, metavar="N", help="repeat each search with independent seeds")
    add(
        "--starts",
        type=comma_list,
        default=[],
        metavar="DIR,DIR",
        help="open with their winners; or none",
    )
    add("--spaces", metavar="laptop|full", help="full ones hold the authors' settings, at a cost")
    add(
        "--metric",
        metavar="M",
        help="accuracy, balanced-accuracy, macro-f1, roc-auc or average-precision",
    )
    add("--split-scheme", metavar="S", help="own, temporal, 20-per-class, or as in 60/20/20")
    add("--max-parameters", type=int, metavar="N", help="keep every trial of every model under N")
    add("--inductive", action="store_const", const=True, help="hide later nodes from training")
    add("--keep-weights", action="store_true", help="store every selected fit's, however large")
    add("--jobs", type=int, metavar="N", help="processes; default: what cores and memory allow")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--device", default="cpu", metavar="D", help="cpu, the default, cuda, or cuda:0,cuda:1")
    add("--out", type=Path, metavar="DIR", help="default: results/SUITE")
    add("--dry-run", action="store_true", help="estimate time and memory from a short probe")
    add("--max-time", type=_seconds, metavar="T", help="stop after 90s, 30m or 1h30m; resumable")
    add(
        "--max-fit-time",
        type=_seconds,
        metavar="T",
        help="fail the cell of a fit that takes longer",
    )
    add("--rerun", type=comma_list, default=[], metavar="a,b", help="make these models' fits again")
    add("--scheduler", metavar="tcp://HOST:PORT", help="run the fits on this Dask cluster")
    add("--no-tracking", action="store_true", help="skip MLflow; `ui` can fill it in later")

    report = command("report", commands.report, folder=True)
    add_table_options(report)
    add = report.add_argument
    add("--published", action="store_true", help="also set published figures beside ours")
    add("--models", type=comma_list, metavar="a,b", help="report these only, in DIR/subset")
    add("--datasets", type=comma_list, metavar="a,b", help="report these only, in DIR/subset")
    add("--share", type=Path, metavar="DEST", help="write what is worth publishing to DEST only")
    add("--with-code", action="store_true", help="also share your suite, models and encodings")

    add = command("compare", commands.compare, folder=True).add_argument
    add("first", metavar="A", help="a model")
    add("second", metavar="B", help="another model")

    add = command("explain", commands.explain, folder=True).add_argument
    add("first", metavar="A", help="a model")
    add("second", metavar="B", help="another model")
    add("--datasets", type=comma_list, metavar="a,b", help="default: all that both have finished")

    merge = command("merge", commands.merge)
    add = merge.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR", help="results folders or snapshots")
    add = merge.add_mutually_exclusive_group(required=True).add_argument
    add("--out", type=Path, metavar="DIR", help="a new results folder")
    add("--share", type=Path, metavar="DEST", help="a snapshot, which may be one of the sources")

    add = command("ui", commands.ui, folder=True).add_argument
    add("--port", type=int, metavar="P", help="default: 5000, or a free one if that is taken")

    command("list", commands.list_names)

    add = command("check", commands.check).add_argument
    add("model", metavar="MODEL", help="a model or encoding: a name, FILE.py:Class or module:Class")

    add = reading_graphs(command("predict", commands.predict, folder=True)).add_argument
    add("--model", required=True, metavar="M")
    add("--encoding", metavar="E", help="if the row names one")
    add("--dataset", required=True, metavar="D", help="the graph that it was trained on")
    add("--graph", metavar="NEW", help="another graph with the same columns, to score instead")
    add("--split", type=int, metavar="K", help="use this split's model; default: average them all")
    add("--out", type=Path, metavar="FILE", help="default: DIR/predictions/M-D.csv")

    add = reading_graphs(command("audit", commands.audit)).add_argument
    add("datasets", nargs="+", metavar="DATASET", help="names, graph files or folders of tables")
    return parser
