"""Tables that need no hand edits."""

import re
from pathlib import Path

from harness.plugins.builtin import builtin_modules
from harness.reports.names import MODELS
from tests.helpers import ROOT, TINY, assert_one_line_error
from tests.typesetting import needs_latex, typeset

BIBTEX = '@article{me2026,\n  title = {A {GNN} for M{\\"u}ller},\n  year = {2026},\n}'


def latex():
    return Path("out/tables/accuracy.tex").read_text()


def test_models_have_their_names_and_citations_a_users_own_too(run):
    assert set(MODELS) == set(builtin_modules())
    own = (ROOT / "examples" / "fast_model.py").read_text()
    members = f"display_name = 'R&D net'\n    family = 'Ours'\n    citation = {BIBTEX!r}"
    Path("own.py").write_text(f"{own}\n    {members}\n")
    run("--models", "sage,own.py:Smoothed", "--trials", 1)
    assert r"GraphSAGE~\cite{hamilton2017}" in latex() and r"R\&D net~\cite{me2026}" in latex()
    assert BIBTEX in Path("out/tables/references.bib").read_text()
    assert "\nSmoothed," in Path("out/tables/accuracy.csv").read_text()


@needs_latex
def test_options_from_the_suite_and_from_report(run, cli):
    options = "caption = '50% of $x$'\nlabel = 'tab:main'\ndecimals = 1\nnames.gcn = 'G_1'"
    Path("own.toml").write_text(f"{TINY.read_text()}\n[table]\n{options}")
    run("--suite", "own.toml", "--trials", 1)
    assert r"\caption{50\% of \$x\$}" in latex() and "3 splits" in latex()
    assert r"\label{tab:main}" in latex()
    assert latex().index("MLP") < latex().index(r"G\_1") and not re.search(r"\d\.\d\d", latex())
    raw = ["--caption-latex", "$x^2$", "--name-latex", r"mlp=\textsc{Mlp}", "--no-cite"]
    cli("report", "out", *raw, "--order", "gcn", "--group", "Ours & co=gcn", "--footnotes", "none")
    assert r"\caption{$x^2$}" in latex() and "cite" not in latex() and "superscript" not in latex()
    places = [latex().index(text) for text in (r"Ours \& co", r"G\_1", "Classic", r"\textsc{Mlp}")]
    assert places == sorted(places)
    typeset([latex()])
    assert_one_line_error(cli("report", "out", "--order", "gnc"), "'gcn'")
    assert_one_line_error(cli("report", "out", "--label", "a}b"), "label")
