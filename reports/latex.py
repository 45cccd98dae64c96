"""Sets a table in LaTeX, for a conference page."""

from dataclasses import replace
from itertools import chain, repeat

from harness import escape
from harness.reports.bibliography import METHODS, SEARCH
from harness.reports.page_fit import DENSE_TABLES, PageFit, lay_out, printed_lines
from harness.reports.table import Entry, Line, Table

# A float cannot break across pages, so a longer table becomes several.
LINES_A_PAGE, DENSE_LINES_A_PAGE = 36, 65
# A subscript's ± has wide margins, which \! takes back.
TIGHT_DEVIATIONS = r"\thinmuskip=2mu\scriptspace=0pt"
PACKAGES = r"% Needs \usepackage{booktabs}. With graphicx, a wide table shrinks to fit the page."


# Lines, after their heading if they have one.
Group = tuple[str, list[Line]]


def to_latex(table: Table) -> str:
    layout = lay_out(table)
    parts = [(block, page) for block in layout.blocks for page in _pages(table, layout)]
    floats = [_float(table, layout, *part, first=part is parts[0]) for part in parts]
    # BibTeX fails on a paper that cites nothing, as one with this table alone would.
    if table.options.cite and not any(r"\cite{" in each for each in floats):
        floats.append(rf"\nocite{{{SEARCH}}}")
    return "\n".join([PACKAGES, *floats]) + "\n"


def appendix_latex(opening: str, tables: list[Table]) -> str:
    first = replace(tables[0], caption=f"{opening} {tables[0].caption}")
    return "".join(map(to_latex, [first, *tables[1:]]))


def _pages(table: Table, layout: PageFit) -> list[list[Group]]:
    is_dense = table.name in DENSE_TABLES
    room = DENSE_LINES_A_PAGE if is_dense else LINES_A_PAGE
    pages: list[list[Group]] = [[]]
    used = 0
    for group, heading in zip(table.groups, chain(table.headings, repeat("")), strict=False):
        heights = [printed_lines(line, layout) for line in group]
        is_whole_only_on_next_page = used + sum(heights) > room >= sum(heights)
        if is_whole_only_on_next_page and not is_dense:
            pages, used = [*pages, []], 0
        pages[-1].append((heading, []))
        for line, height in zip(group, heights, strict=True):
            if used + height > room:
                pages, used = [*pages, [(heading, [])]], 0
            pages[-1][-1][1].append(line)
            used += height
    return [[group for group in page if group[1]] for page in pages]


def _prose(text: str, table: Table) -> str:
    """A caption or a footnote, in which a method's source becomes a citation."""
    text = escape.latex(text)
    for source, key in METHODS.items() if table.options.cite else ():
        text = text.replace(f" ({escape.latex(source)})", rf"~\cite{{{key}}}")
    return text


def _float(
    table: Table, layout: PageFit, columns: list[int], groups: list[Group], first: bool
) -> str:
    blocks, used = [], set()
    for heading, lines in [("", [table.header]), *groups]:
        shown = [[line[k] for k in columns] for line in lines]
        used |= {mark for line in shown for entry in line for mark in entry.marks}
        rows = [" & ".join(map(_entry, line)) for line in shown]
        if heading:
            italic = rf"\textit{{{escape.latex(heading)}}}"
            rows.insert(0, rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{{italic}}}")
        blocks.append("\n".join(rf"{row} \\" for row in rows))
    notes = [
        rf"\textsuperscript{{{mark}}}{_prose(note, table)}\par"
        for note, mark in table.notes.items()
        if mark in used
    ]
    align = "".join(
        f"p{{{layout.wraps[k]:.0f}pt}}" if k in layout.wraps else table.align[k] for k in columns
    )
    label = table.options.label if table.name == "accuracy" else f"tab:{table.name}"
    caption = table.options.caption_latex or _prose(table.caption, table)
    title, density = rf"\caption{{{caption}}}\label{{{label}}}", layout.density
    kind = "table" if layout.is_narrow else "table*"
    spacing = 1 if table.name in DENSE_TABLES else density.spacing
    text = [
        rf"\begin{{{kind}}}[tp]",
        r"\centering",
        r"\ifdefined\citep\let\cite\citep\fi",  # under author-year natbib, \cite has no brackets
        title if first else rf"Table~\ref{{{label}}}, continued.\par",
        rf"\smallskip\{density.size}\setlength{{\tabcolsep}}{{{density.gap}pt}}",
        rf"\renewcommand{{\arraystretch}}{{{spacing}}}",
        rf"\sbox0{{{TIGHT_DEVIATIONS}\begin{{tabular}}{{@{{}}{align}@{{}}}}",
        r"\toprule",
        "\n\\midrule\n".join(blocks),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
        r"\usebox0\par",
        *([r"\smallskip\scriptsize\raggedright", *notes] if notes else []),
        rf"\end{{{kind}}}",
    ]
    return "\n".join(text)


def _entry(item: Entry) -> str:
    text, spread = item.text, ""
    if (parts := text.partition(" ± "))[1] and escape.NUMBER.fullmatch(parts[2]):
        text, spread = parts[0], parts[2]
    text = item.latex or escape.latex(text)
    text += rf"~\cite{{{','.join(item.cites)}}}" if item.cites else ""
    text = rf"\textbf{{{text}}}" if item.bold else text
    text = rf"\underline{{{text}}}" if item.underlined else text
    if not spread:
        return text + (rf"\textsuperscript{{{','.join(item.marks)}}}" if item.marks else "")
    # The marks stand above the deviation, so that they neither widen nor misalign the column.
    marks = rf"^{{\mathrm{{{','.join(item.marks)}}}}}" if item.marks else "^{}"
    return rf"{text}${marks}_{{\!\pm\!{spread}}}$"
