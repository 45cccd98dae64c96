"""Sets a table in LaTeX, for a conference page."""

from harness import escape
from harness.reports.table import Entry, Line, Table

# A float cannot break across pages, so a longer table becomes several.
LINES_A_PAGE = 36
# By the fewest columns: the type, the gap in points and the line spacing that fit 5.5 inches.
DENSITIES = {0: ("small", 4, 1.1), 8: ("scriptsize", 3, 1.3), 10: ("scriptsize", 1.5, 1.3)}
# A subscript's ± has wide margins, which \! takes back.
TIGHT_DEVIATIONS = r"\thinmuskip=2mu\scriptspace=0pt"
PACKAGES = r"% Needs \usepackage{booktabs}. With graphicx, a wide table shrinks to fit the page."


def to_latex(table: Table) -> str:
    pages = _pages(table.groups)
    floats = [_float(table, groups, first=groups is pages[0]) for groups in pages]
    return "\n".join([PACKAGES, *floats]) + "\n"


def _pages(groups: list[list[Line]]) -> list[list[list[Line]]]:
    pages: list[list[list[Line]]] = [[]]
    for group in groups:
        for start in range(0, len(group), LINES_A_PAGE):
            part = group[start : start + LINES_A_PAGE]
            if sum(map(len, pages[-1])) + len(part) > LINES_A_PAGE:
                pages.append([])
            pages[-1].append(part)
    return pages


def _float(table: Table, groups: list[list[Line]], first: bool) -> str:
    blocks = [
        "\n".join(" & ".join(map(_entry, line)) + r" \\" for line in group)
        for group in [[table.header], *groups]
    ]
    used = {
        m for group in [[table.header], *groups] for line in group for e in line for m in e.marks
    }
    notes = [
        rf"\textsuperscript{{{mark}}}{escape.latex(note)}\par"
        for note, mark in table.notes.items()
        if mark in used
    ]
    size, gap, spacing = DENSITIES[max(least for least in DENSITIES if least <= len(table.align))]
    caption = rf"\caption{{{escape.latex(table.caption)}}}\label{{tab:{table.name}}}"
    lines = [
        r"\begin{table*}[tp]",
        r"\centering",
        caption if first else rf"Table~\ref{{tab:{table.name}}}, continued.\par",
        rf"\smallskip\{size}\setlength{{\tabcolsep}}{{{gap}pt}}",
        rf"\renewcommand{{\arraystretch}}{{{spacing}}}",
        rf"\sbox0{{{TIGHT_DEVIATIONS}\begin{{tabular}}{{@{{}}{table.align}@{{}}}}",
        r"\toprule",
        "\n\\midrule\n".join(blocks),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
        r"\usebox0\par",
        *([r"\smallskip\scriptsize\raggedright", *notes] if notes else []),
        r"\end{table*}",
    ]
    return "\n".join(lines)


def _entry(item: Entry) -> str:
    text, spread = item.text, ""
    if (parts := text.partition(" ± "))[1] and escape.NUMBER.fullmatch(parts[2]):
        text, spread = parts[0], parts[2]
    text = escape.latex(text)
    text = rf"\textbf{{{text}}}" if item.bold else text
    text = rf"\underline{{{text}}}" if item.underlined else text
    if not spread:
        return text + (rf"\textsuperscript{{{','.join(item.marks)}}}" if item.marks else "")
    # The marks stand above the deviation, so that they neither widen nor misalign the column.
    marks = rf"^{{\mathrm{{{','.join(item.marks)}}}}}" if item.marks else "^{}"
    return rf"{text}${marks}_{{\!\pm\!{spread}}}$"
