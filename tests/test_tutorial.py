import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.helpers import ROOT
from tests.typesetting import needs_latex

pytestmark = pytest.mark.slow


def without_figures(output):
    """Scores, and so the columns' widths and the advice, depend on the processor."""
    return " ".join(re.findall(r"[A-Za-z]+", re.sub("undecided.*", "", output)))


@needs_latex
@pytest.mark.figures
def test_the_tutorial_prints_what_it_shows_and_ends_in_a_compiled_section(cli):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    printed = ""
    for language, text in blocks:
        if language == "text":
            for part in text.split("...\n"):
                assert without_figures(part) in without_figures(printed)
            continue
        if language != "sh":
            Path({"python": "my_model.py", "latex": "paper.tex"}[language]).write_text(text)
            continue
        for words in map(shlex.split, text.splitlines()):
            if words[0] == "python":
                options = ["--no-tracking"] if words[3] == "run" else []
                result = cli(*words[3:], *options)
                assert result.status == 0
                printed = result.out
            else:
                subprocess.run(words, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    assert "MySage" in Path("results/first/tables/accuracy.tex").read_text()
    assert Path("paper.pdf").exists() and "undefined" not in Path("paper.log").read_text()


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "docs/results/README.md"]:
        for link in re.findall(r"\]\(([^)]+)\)", page.read_text()):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), (page.name, link)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
                ]
                assert anchor in anchors, (page.name, link)
