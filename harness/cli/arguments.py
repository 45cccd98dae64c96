"""The command line's arguments. Heavy imports wait until a command needs them."""

import argparse
from pathlib import Path
from typing import NoReturn

from harness.cli import commands
from harness.cli.flags import add_flags, comma_list
from harness.study.columns import Columns
from harness.study.request import Request
from harness.study.study import Study
from harness.study.table import TableOptions

BAD_INPUT = 2


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"error: {message}; see `{self.prog} --help`\n")


def build_parser() -> Parser:
    parser = Parser(prog="python -m harness", description="A fair benchmark for node prediction.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: commands.Command, folder: bool = False) -> Parser:
        subparser = subparsers.add_parser(name, help=action.__doc__, description=action.__doc__)
        subparser.set_defaults(action=action)
        if folder:
            subparser.add_argument("folder", type=Path, metavar="DIR", help="a results folder")
        return subparser

    def reading_graphs(subparser: Parser) -> Parser:
        add_flags(subparser, Columns, "the columns of your own graph")
        return subparser

    def of_two_models(subparser: Parser) -> Parser:
        subparser.add_argument("first", metavar="A", help="a model")
        subparser.add_argument("second", metavar="B", help="another model")
        return subparser

    run = command("run", commands.run)
    run.add_argument("--dry-run", action="store_true", help="estimate time and memory instead")
    add_flags(run, Study, "the study, in place of what the suite says")
    add_flags(run, Request, "the run")
    reading_graphs(run)

    report = command("report", commands.report, folder=True)
    add_flags(report, TableOptions, "the main table")
    add = report.add_argument
    add("--published", action="store_true", help="also set published figures beside ours")
    add("--published-from", type=Path, metavar="FILE", help="a CSV file of further figures")
    add("--models", type=comma_list, metavar="a,b", help="report these only, in DIR/subset")
    add("--datasets", type=comma_list, metavar="a,b", help="report these only, in DIR/subset")
    add("--share", type=Path, metavar="DEST", help="write what is worth publishing to DEST only")
    add("--with-code", action="store_true", help="also share your suite, models and encodings")

    of_two_models(command("compare", commands.compare, folder=True))

    add = of_two_models(command("explain", commands.explain, folder=True)).add_argument
    add("--datasets", type=comma_list, metavar="a,b", help="default: all that both have finished")

    merge = command("merge", commands.merge)
    add = merge.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR", help="results folders or snapshots")
    add = merge.add_mutually_exclusive_group(required=True).add_argument
    add("--out", type=Path, metavar="DIR", help="a new results folder")
    add("--share", type=Path, metavar="DEST", help="a snapshot, which may be one of the sources")

    add = command("ui", commands.ui, folder=True).add_argument
    add("--port", type=int, metavar="P", help="default: 5000, or a free one if that is taken")

    add = command("scale", commands.scale).add_argument
    add("models", type=comma_list, metavar="a,b", help="named as for `run`")
    add("--nodes", type=int, nargs="+", default=[1000, 4000, 16_000, 64_000], metavar="N")
    add("--suite", metavar="FILE.toml", help="for rows with pinned settings")
    add("--out", type=Path, default=Path("results/scale"), metavar="DIR")

    command("list", commands.list_names)

    add = command("check", commands.check).add_argument
    add("model", metavar="MODEL", help="a model or encoding: a name, FILE.py:Class or module:Class")

    add = reading_graphs(command("predict", commands.predict, folder=True)).add_argument
    add("--model", metavar="M", help="default: the best on validation")
    add("--encoding", metavar="E", help="if the row names one")
    add("--dataset", metavar="D", help="the graph that it was trained on, if there are several")
    add("--graph", metavar="NEW", help="another graph with the same columns, to score instead")
    add("--split", type=int, metavar="K", help="use this split's model alone")
    add("--out", type=Path, metavar="FILE", help="default: DIR/predictions/M-D.csv")

    add = reading_graphs(command("audit", commands.audit)).add_argument
    add("datasets", nargs="+", metavar="DATASET", help="names, graph files or folders of tables")
    return parser
