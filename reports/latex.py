"""Sets a table in LaTeX, for a conference page."""

import re
from dataclasses import replace
from itertools import accumulate, chain, repeat

from harness import escape
from harness.reports.bibliography import METHODS, SEARCH
from harness.reports.page_fit import DENSE_TABLES, PageFit, lay_out, printed_lines
from harness.reports.table import Entry, Line, Table
from harness.study.table import TableOptions

# A float cannot break across pages, so a longer table becomes several.
LINES_A_PAGE, DENSE_LINES_A_PAGE = 36, 65
HEADING_LINES = 1.5  # with the rule above it
# A subscript's ± has wide margins, which \! takes back.
TIGHT_DEVIATIONS = r"\thinmuskip=2mu\scriptspace=0pt"
CAPTION_WORDS = 45
# Under author-year natbib, \cite has no brackets.
BRACKETED_CITES = r"\ifdefined\citep\let\cite\citep\fi"
# Prints box 0, at most as wide as the line.
SHRUNK = (
    r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
    r"\usebox0\par"
)
PACKAGES = r"% Needs \usepackage{booktabs}. With graphicx, a wide table shrinks to fit the page."


# Lines, after their heading if they have one.
Group = tuple[str, list[Line]]


def to_latex(table: Table, paper: str = "") -> str:
    """Typeset a table. `paper` goes into its label, to tell several folders' tables apart."""
    layout = lay_out(table)
    parts = [(block, page) for block in layout.blocks for page in _pages(table, layout)]
    floats = [_float(table, layout, *part, paper, first=part is parts[0]) for part in parts]
    # BibTeX fails on a paper that cites nothing, as one with this table alone would.
    if table.options.cite and not any(r"\cite{" in each for each in floats):
        floats.append(rf"\nocite{{{SEARCH}}}")
    return "\n".join([PACKAGES, *floats]) + "\n"


def appendix_latex(opening: str, tables: list[Table], paper: str) -> str:
    first = replace(tables[0], caption=f"{opening} {tables[0].caption}")
    return "".join(to_latex(table, paper) for table in [first, *tables[1:]])


def figure_latex(name: str, caption: str, paper: str) -> str:
    lines = [
        r"\begin{figure*}[tp]\centering",
        rf"\sbox0{{\includegraphics{{\harnessfolder figures/{name}.pdf}}}}{SHRUNK}",
        rf"\caption{{{escape.latex(caption)}}}\label{{{label_of(name, paper, 'fig')}}}",
        r"\end{figure*}",
    ]
    return "\n".join(lines) + "\n"


def label_of(name: str, paper: str, kind: str = "tab") -> str:
    return ":".join([kind, re.sub(r"[^A-Za-z0-9.-]+", "-", paper) or "results", name])


def prose(text: str, options: TableOptions) -> str:
    """Escape a caption or a paragraph, and turn each method's source into a citation."""
    text = re.sub(r"(?<=[ \[(])-(?=\d)", "\0", escape.one_line(text))
    text = "$-$".join(map(escape.latex, text.split("\0")))
    for source, key in METHODS.items() if options.cite else ():
        text = text.replace(f" ({escape.latex(source)})", rf"~\cite{{{key}}}")
    return text


def _caption_and_rest(table: Table) -> tuple[str, str]:
    """Keep the sentences that fit a short caption. The others go under the table."""
    if table.name == "accuracy" and table.options.caption:
        return table.caption, ""
    sentences = re.split(r"(?<=\.) (?=[A-Z])", table.caption)
    lengths = accumulate(len(each.split()) for each in sentences)
    kept = max(sum(words <= CAPTION_WORDS for words in lengths), 1)
    return " ".join(sentences[:kept]), " ".join(sentences[kept:])


def _labels(table: Table, paper: str) -> str:
    """The short label goes to the paper's first such table, so that it is never defined twice."""
    short = table.options.label if table.name == "accuracy" else f"tab:{table.name}"
    seen = rf"csname harness:{short}\endcsname"
    once = rf"\if{seen}\else\expandafter\gdef\{seen}{{}}\label{{{short}}}\fi"
    own = label_of(table.name, paper)
    return rf"\label{{{own}}}" + ("" if own == short else once)


def _pages(table: Table, layout: PageFit) -> list[list[Group]]:
    is_dense = table.name in DENSE_TABLES
    room = DENSE_LINES_A_PAGE if is_dense else LINES_A_PAGE
    pages: list[list[Group]] = [[]]
    used = 0.0
    for group, heading in zip(table.groups, chain(table.headings, repeat("")), strict=False):
        heights = [printed_lines(line, layout) for line in group]
        is_whole_only_on_next_page = used + sum(heights) > room >= sum(heights)
        if is_whole_only_on_next_page and not is_dense:
            pages, used = [*pages, []], 0
        pages[-1].append((heading, []))
        used += HEADING_LINES if heading and is_dense else 0
        for line, height in zip(group, heights, strict=True):
            if used + height > room:
                pages, used = [*pages, [(heading, [])]], 0
            pages[-1][-1][1].append(line)
            used += height
    return [[group for group in page if group[1]] for page in pages]


def _float(
    table: Table, layout: PageFit, columns: list[int], groups: list[Group], paper: str, first: bool
) -> str:
    blocks, used = [], set()
    for heading, lines in [("", [table.header]), *groups]:
        shown = [[line[k] for k in columns] for line in lines]
        used |= {mark for line in shown for entry in line for mark in entry.marks}
        widths = [layout.wraps.get(k) for k in columns]
        rows = [" & ".join(map(_cell, line, widths)) for line in shown]
        if heading:
            italic = rf"\textit{{{escape.latex(heading)}}}"
            rows.insert(0, rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{{italic}}}")
        blocks.append("\n".join(rf"{row} \\" for row in rows))
    notes = [
        rf"\textsuperscript{{{mark}}}{prose(note, table.options)}\par"
        for note, mark in table.notes.items()
        if mark in used
    ]
    align = "".join(table.align[k] for k in columns)
    caption, rest = _caption_and_rest(table)
    if table.options.caption_latex:
        caption, rest = table.options.caption_latex, ""
    else:
        caption = prose(caption, table.options)
    if remark := f"{rest} {table.remark}".strip() if first else "":
        notes.insert(0, rf"{prose(remark, table.options)}\par")
    title, density = rf"\caption{{{caption}}}{_labels(table, paper)}", layout.density
    kind = "table" if layout.is_narrow else "table*"
    spacing = 1 if table.name in DENSE_TABLES else density.spacing
    text = [
        rf"\begin{{{kind}}}[tp]",
        r"\centering",
        *([BRACKETED_CITES] if table.options.cite else []),
        title if first else rf"Table~\ref{{{label_of(table.name, paper)}}}, continued.\par",
        rf"\smallskip\{density.size}\setlength{{\tabcolsep}}{{{density.gap}pt}}",
        rf"\renewcommand{{\arraystretch}}{{{spacing}}}",
        rf"\sbox0{{{TIGHT_DEVIATIONS}\begin{{tabular}}{{@{{}}{align}@{{}}}}",
        r"\toprule",
        "\n\\midrule\n".join(blocks),
        r"\bottomrule",
        r"\end{tabular}}",
        SHRUNK,
        *([r"\smallskip\scriptsize\raggedright", *notes] if notes else []),
        rf"\end{{{kind}}}",
    ]
    return "\n".join(text)


def _cell(item: Entry, width: float | None) -> str:
    text = _entry(item)
    return rf"\parbox[t]{{{width:.0f}pt}}{{\raggedright {text}\strut}}" if width else text


def _entry(item: Entry) -> str:
    text, spread = item.text, ""
    if (parts := text.partition(" ± "))[1] and escape.NUMBER.fullmatch(parts[2]):
        text, spread = parts[0], parts[2]
    is_a_figure = re.fullmatch(r"[-+\d.,\[\] ]+", text)
    text = item.latex or escape.latex(text)
    text = text.replace("-", "$-$") if is_a_figure and not item.latex else text
    text += rf"~\cite{{{','.join(item.cites)}}}" if item.cites else ""
    text = rf"\textbf{{{text}}}" if item.bold else text
    text = rf"\underline{{{text}}}" if item.underlined else text
    if not spread:
        return text + (rf"\textsuperscript{{{','.join(item.marks)}}}" if item.marks else "")
    # The marks stand above the deviation, so that they neither widen nor misalign the column.
    marks = rf"^{{\mathrm{{{','.join(item.marks)}}}}}" if item.marks else "^{}"
    return rf"{text}${marks}_{{\!\pm\!{spread}}}$"
