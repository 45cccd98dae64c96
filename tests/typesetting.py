import shutil
import subprocess
from pathlib import Path

import pytest

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def typeset(tables, packages="booktabs,graphicx", columns=1):
    """Compile on a page as narrow as ICLR's, or as ICML's two columns, and return the log."""
    layout, width = ("onecolumn", 5.5) if columns == 1 else ("twocolumn", 6.75)
    preamble = rf"\documentclass[{layout}]{{article}}\usepackage{{{packages}}}"
    preamble += rf"\textwidth={width}in\textheight=9in"
    body = "\\clearpage\n".join(tables)
    Path("paper.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return done.stdout
